"""Tell a number that was handed out, such as an accession number, from one that was measured.

Either may separate the classes. But handed-out numbers never collide, fill their ranges evenly up to sharp
ends, and say nothing of the other columns.
"""

from collections.abc import Sequence

import numpy as np

from morphotex.columns import Columns

_FEWEST_ROWS = 20
_LEAST_AGREEMENT = 0.3
#: Measurements that lie so often one apart would also coincide about half as often.
_SUCCESSORS = 12
#: Numbers of six digits or more that differ by less than this share a prefix, such as the year.
_LONG, _PREFIXED = 100_000, 0.02


def accession_numbers(values: np.ndarray, columns: Columns, labels: Sequence[str]) -> list[int]:
    """Return the columns of handed-out numbers whose range goes with the class."""
    y, found = np.unique(labels, return_inverse=True)[1], []
    for index in (index for index, column in enumerate(columns) if column.kind == "numeric"):
        rows = np.flatnonzero(~np.isnan(values[:, index]))
        if len(rows) < max(_FEWEST_ROWS, 0.9 * len(y)) or (values[rows, index] % 1).any():
            continue
        rows = rows[np.argsort(values[rows, index], kind="stable")]
        numbers, own = values[rows, index], y[rows]
        chance = np.square(np.bincount(own) / len(own)).sum()
        sorts_classes = (own[1:] == own[:-1]).mean() - chance > _LEAST_AGREEMENT * (1 - chance)
        if (
            numbers[0] >= 0
            and sorts_classes
            and _is_handed_out(numbers, own, np.delete(values[rows], index, 1))
        ):
            found.append(index)
    return found


def _is_handed_out(numbers: np.ndarray, y: np.ndarray, others: np.ndarray) -> bool:
    """``numbers`` are sorted."""
    steps = np.diff(numbers)
    collisions = (steps == 0).sum()
    if collisions > 0.02 * len(numbers):
        return False
    if (steps == 1).sum() >= _SUCCESSORS * (collisions + 1):
        return True
    classes = [own for label in np.unique(y) if (own := y == label).sum() >= 5]
    is_prefixed = all(
        numbers[own][0] >= _LONG and np.ptp(numbers[own]) < _PREFIXED * numbers[own][0] for own in classes
    )
    is_even = sum(_evenness(numbers[own]) for own in classes) > 2
    return bool(classes) and (is_prefixed or is_even) and not _goes_with(others, classes)


def _evenness(numbers: np.ndarray) -> float:
    """Return the log of the likelihood ratio of a uniform distribution to a normal or log-normal one."""
    size, logs = len(numbers), np.log1p(numbers)
    spread = min(numbers.std(), logs.std() * np.exp(logs.mean()))
    width = np.ptp(numbers) * (size + 1) / (size - 1)
    return float(size * np.log(np.sqrt(2 * np.pi * np.e) * max(spread, 1e-9) / max(width, 1)))


def _goes_with(others: np.ndarray, classes: list[np.ndarray]) -> bool:
    """Say whether any column rises or falls clearly with the rows' order, within the classes."""
    from scipy.stats import rankdata

    def centred(values: np.ndarray) -> np.ndarray:
        ranks = rankdata(values, axis=0, nan_policy="omit")
        return np.nan_to_num(ranks - ((~np.isnan(ranks)).sum(axis=0) + 1) / 2) / len(values)

    order = np.concatenate([centred(np.arange(own.sum(), dtype=float)) for own in classes])
    ranks = np.vstack([centred(others[own]) for own in classes])
    correlations = order @ ranks / np.maximum(np.linalg.norm(order) * np.linalg.norm(ranks, axis=0), 1e-9)
    return bool(np.abs(correlations).max(initial=0) > max(0.3, 4 / np.sqrt(len(order))))
