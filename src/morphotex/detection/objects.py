"""The objects of one image as outlines, boxes or points, and which objects of two such sets are the same."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from morphotex.detection.boxes import NESTED, overlaps, sides
from morphotex.detection.scoring import HIT_OVERLAP
from morphotex.masks.numbered import boxes_of
from morphotex.segmentation.matching import match

#: A point that misses an outline by no more pixels than this still means its object.
_SLIP = 3
#: A box is compared with so many of the nearest others.
_NEAREST = 8


@dataclass(frozen=True, eq=False)
class Objects:
    """Objects in the pixels of an image's file.

    Attributes
    ----------
    boxes : ndarray of shape (objects, 4)
        Top, left, bottom and right. A point is a box of no size.
    labels : ndarray or None
        Their outlines as a label image, in which the first has the number 1. Negative pixels are ignored.
    doubt : str or None
        Why whatever found them does not trust the result.
    margins : ndarray or None
        From detectors, by how much each box's score exceeds the threshold; negative if it falls short.
    """

    boxes: np.ndarray
    labels: np.ndarray | None = None
    doubt: str | None = None
    margins: np.ndarray | None = None

    @classmethod
    def outlined(cls, labels: np.ndarray, doubt: str | None = None) -> Self:
        """Wrap a label image that is numbered without gaps."""
        return cls(boxes_of(labels), labels, doubt)

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def centres(self) -> np.ndarray:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def are_points(self) -> bool:
        return len(self) > 0 and not sides(self.boxes).any()

    def only(self, kept: np.ndarray) -> Self:
        """Return the outlines or boxes that are ``kept``, numbered afresh."""
        if kept.all():
            return self
        numbers = np.r_[0, kept.cumsum() * kept].astype(np.int32)
        return type(self)(self.boxes[kept], None if self.labels is None else numbers[self.labels], self.doubt)

    def shifted(self, shape: tuple[int, ...]) -> Self:
        """Move the objects by half of an image of this shape, wrapping round its edges."""
        down, across = shape[0] // 2, shape[1] // 2
        moves = (self.centres + np.array([down, across])) % shape[:2] - self.centres
        labels = None if self.labels is None else np.roll(self.labels, (down, across), (0, 1))
        return type(self)(self.boxes + np.tile(moves, 2), labels)


class Pairs(NamedTuple):
    """The places of the objects that are the same in two sets. Only outlines have ``ious``.

    ``counted`` says which found objects are scored: all but those on ignored pixels.
    """

    found: np.ndarray
    true: np.ndarray
    counted: np.ndarray
    ious: np.ndarray | None = None


def paired(found: Objects, true: Objects) -> Pairs:
    """Pair objects one to one: outlines or boxes by an IoU of a half, a point with the object under it."""
    if found.labels is not None and true.labels is not None:
        matches = match(found.labels, true.labels)
        counted = np.isin(np.arange(1, len(found) + 1), matches.found)
        return Pairs(matches.pairs[:, 0] - 1, matches.pairs[:, 1] - 1, counted, matches.ious)
    owners = owners_of(true, found)
    places, firsts = np.unique(owners, return_index=True)
    return Pairs(places[places >= 0], firsts[places >= 0], np.ones(len(found), bool))


def owners_of(marks: Objects, objects: Objects) -> np.ndarray:
    """Return the place of the object that each box or point marks, or -1. Several may mark one object."""
    from scipy.spatial import KDTree

    owners = np.full(len(marks), -1)
    if not (len(marks) and len(objects)):
        return owners
    if (are_points := marks.are_points) and objects.labels is not None:
        return np.array([_number_at(objects.labels, *point) - 1 for point in marks.centres.astype(int)])
    ranks = np.arange(1, min(_NEAREST, len(objects)) + 1)
    for place, near in enumerate(KDTree(objects.centres).query(marks.centres, ranks)[1]):
        mark, boxes = marks.boxes[[place]], objects.boxes[near]
        if are_points:
            fits = ((boxes[:, :2] <= mark[:, :2]) & (mark[:, 2:] <= boxes[:, 2:])).all(axis=1)
        else:
            fits = overlaps(mark, boxes)[0]
        if fits.max() >= HIT_OVERLAP:
            owners[place] = near[fits.argmax()]
    return owners


def repeated(boxes: np.ndarray, classes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Say which boxes repeat a better one: they overlap by half, or are of one class and nested."""
    ious, areas = overlaps(boxes, boxes), sides(boxes).prod(axis=1)
    shared = ious * np.add.outer(areas, areas) / (1 + ious)
    nested = (shared > NESTED * np.minimum.outer(areas, areas)) & np.equal.outer(classes, classes)
    same, dropped = (ious >= HIT_OVERLAP) | nested.astype(bool), np.zeros(len(boxes), bool)
    for box in np.argsort(-scores, kind="stable"):
        if not dropped[box]:
            dropped |= same[box]
            dropped[box] = False
    return dropped


def _number_at(labels: np.ndarray, row: int, column: int) -> int:
    top, left = max(row - _SLIP, 0), max(column - _SLIP, 0)
    window = labels[top : row + _SLIP + 1, left : column + _SLIP + 1]
    rows, columns = np.nonzero(window > 0)
    if not len(rows):
        return 0
    nearest = np.hypot(rows + top - row, columns + left - column).argmin()
    return int(window[rows[nearest], columns[nearest]])
