"""Numbered objects as runs of pixels, so that work on them grows with their area and not with their boxes."""

from typing import NamedTuple, Self

import numpy as np

from morphotex.jit import kernel


class Runs(NamedTuple):
    """The run-length code of a label image. Object ``i`` has the runs ``first[i]:first[i + 1]``.

    Objects are in the order of their ``numbers``, and the runs of each in reading order. ``stops`` are
    exclusive.
    """

    numbers: np.ndarray
    first: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        """Encode the positive values of an array that `as_labels` gave."""
        found = _scan(labels)
        values, rows, starts, stops = np.ascontiguousarray(found[np.argsort(found[:, 0], kind="stable")].T)
        first = np.flatnonzero(np.diff(values, prepend=0, append=0))
        return cls(values[first[:-1]], first if len(values) else np.zeros(1, np.int64), rows, starts, stops)

    def parts(self, *, diagonal: bool) -> np.ndarray:
        """Give each run the first run of its connected part. With ``diagonal``, corners connect too."""
        return _join(self.first, self.rows, self.starts, self.stops, int(diagonal))


def as_labels(labels: np.ndarray) -> np.ndarray:
    """Return a label image or a binary mask in the one form for which the kernels are compiled."""
    return np.require(labels, np.int32, ["C", "W"])


@kernel
def runs_of_mask(labels: np.ndarray) -> Runs:
    """Do as `Runs.of` does for labels of 0 and 1, which need no sorting. There must be a 1."""
    found = _scan(labels)
    columns, first = np.empty((4, len(found)), np.int64), np.zeros(2, np.int64)
    for run in range(len(found)):
        for column in range(4):
            columns[column, run] = found[run, column]
    first[1] = len(found)
    return Runs(columns[0, :1], first, columns[1], columns[2], columns[3])


@kernel
def _scan(labels: np.ndarray) -> np.ndarray:
    found = np.empty((0, 4), np.int64)
    # The first pass only counts.
    for filling in (False, True):
        count = 0
        for row in range(len(labels)):
            line, start = labels[row], 0
            for column in range(1, len(line) + 1):
                if column < len(line) and line[column] == line[start]:
                    continue
                if line[start] > 0:
                    if filling:
                        found[count, 0], found[count, 1] = line[start], row
                        found[count, 2], found[count, 3] = start, column
                    count += 1
                start = column
        if not filling:
            found = np.empty((count, 4), np.int64)
    return found


@kernel
def _join(first: np.ndarray, rows: np.ndarray, starts: np.ndarray, stops: np.ndarray, gap: int) -> np.ndarray:
    parents = np.arange(len(rows))
    for index in range(len(first) - 1):
        earliest = first[index]
        for run in range(first[index], first[index + 1]):
            while rows[earliest] < rows[run] - 1 or (
                rows[earliest] < rows[run] and stops[earliest] + gap <= starts[run]
            ):
                earliest += 1
            above = earliest
            while rows[above] < rows[run] and starts[above] < stops[run] + gap:
                one, other = _root(parents, above), _root(parents, run)
                parents[max(one, other)] = min(one, other)
                above += 1
    for run in range(len(rows)):
        parents[run] = parents[parents[run]]
    return parents


@kernel
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run
