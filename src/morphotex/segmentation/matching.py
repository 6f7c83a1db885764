"""Pair found objects with true ones by their overlap, and score the pairing."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from morphotex.errors import InputError


@dataclass(frozen=True, eq=False)
class Matches:
    """The objects of two label images, and the pairs of them whose intersection over union is over a half.

    Attributes
    ----------
    found, true : ndarray
        The ids of the objects that count, in rising order.
    pairs : ndarray of shape (pairs, 2)
        A found id and a true id. No object is in two pairs.
    ious : ndarray of shape (pairs,)
    """

    found: np.ndarray
    true: np.ndarray
    pairs: np.ndarray
    ious: np.ndarray

    def tally(self) -> np.ndarray:
        """Return the numbers of pairs, found objects and true objects, and the sum of the IoUs."""
        return np.array([len(self.pairs), len(self.found), len(self.true), self.ious.sum()])


def match(found: np.ndarray, true: np.ndarray) -> Matches:
    """Pair the objects of two label images, in which 0 is the ground and any positive id is an object.

    Pixels that are negative in ``true`` are ignored, and so is an unpaired found object that lies mostly
    on them (Kirillov et al. 2019).
    """
    if found.shape != true.shape:
        raise InputError(f"Label images of shapes {found.shape} and {true.shape} cannot be compared.")
    in_found, in_true, lengths = _runs(found.ravel(), true.ravel())
    (found_ids, rows), (true_ids, columns) = (
        np.unique(ids, return_inverse=True) for ids in (in_found, in_true)
    )
    found_areas = np.bincount(rows, lengths * (in_true >= 0))
    true_areas = np.bincount(columns, lengths)
    both = (in_found > 0) & (in_true > 0)
    cells, inverse = np.unique(rows[both] * len(true_ids) + columns[both], return_inverse=True)
    shared, (row, column) = np.bincount(inverse, lengths[both]), np.divmod(cells, len(true_ids))
    ious = shared / (found_areas[row] + true_areas[column] - shared)
    paired = ious > 0.5
    counted = (found_ids > 0) & (2 * found_areas >= np.bincount(rows, lengths))
    counted[row[paired]] = True
    pairs = np.column_stack([found_ids[row[paired]], true_ids[column[paired]]])
    return Matches(found_ids[counted], true_ids[true_ids > 0], pairs, ious[paired])


def _runs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Run-length encode two sequences together, which leaves far fewer values to sort."""
    changes = np.ones(len(first), bool)
    changes[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts = np.flatnonzero(changes)
    return first[starts].astype(np.int64), second[starts].astype(np.int64), np.diff(starts, append=len(first))


def f1(tallies: Iterable[np.ndarray]) -> float:
    """Return the F1 score of the objects of all these `Matches.tally`; 1 if none is found or true."""
    pairs, found, true, _ = sum(tallies, np.zeros(4))
    return float(2 * pairs / (found + true)) if found + true else 1.0


def panoptic_quality(tallies: Iterable[np.ndarray]) -> float:
    """Return `f1` times the mean IoU of the pairs."""
    _, found, true, ious = sum(tallies, np.zeros(4))
    return float(2 * ious / (found + true)) if found + true else 1.0
