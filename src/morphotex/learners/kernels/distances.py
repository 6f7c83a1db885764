"""Squared distances from rows to kernel centres, a block of columns at a time, and the kernel on them."""

from typing import Any

import numpy as np

#: Rows handled at once, so that working memory does not grow with the data.
CHUNK_ROWS = 1000
#: Distances are kept for the next kernel width only up to this size.
KEPT_BYTES = 64 << 20
_STRIP_ROWS = 500
_LARGEST_GAMMA = float(np.finfo(np.float32).max)  # Infinity times a distance of 0 would be NaN.


def squared_distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return (rows, centres) squared distances. Equal rows get exactly 0, not rounding noise."""
    just_under_one = 1 - 1e-12
    squared = (-2 * rows) @ centres.T
    squared += just_under_one * np.einsum("ij,ij->i", rows, rows)[:, None]
    squared += just_under_one * np.einsum("ij,ij->i", centres, centres)
    return np.maximum(squared, 0, out=squared)


def _as_slice(columns: np.ndarray) -> np.ndarray | slice:
    """Spell adjacent columns as a slice; gathering them would cost more than one row's distances."""
    return slice(columns[0], columns[-1] + 1) if (np.diff(columns) == 1).all() else columns


class Distances:
    """The distances from the rows of ``X`` to ``centres``, which are measured from ``origin``.

    They are computed in float64, since the products cancel, and given as ``dtype``. With ``keep``, a small
    set is computed only once.
    """

    def __init__(
        self,
        X: np.ndarray,
        origin: np.ndarray,
        centres: np.ndarray,
        blocks: list[np.ndarray],
        dtype: Any = np.float32,
        keep: bool = True,
    ) -> None:
        self.X, self.origin, self.centres, self.blocks, self.dtype = X, origin, centres, blocks, dtype
        self._keep = keep and len(blocks) * len(X) * len(centres) * np.dtype(dtype).itemsize <= KEPT_BYTES
        self._kept: dict[tuple[int, int], np.ndarray] = {}

    def squared(self, block: int, start: int = 0) -> np.ndarray:
        """Return one block's squared distances for the chunk of rows that begins at ``start``."""
        if (block, start) in self._kept:
            return self._kept[block, start]
        members = _as_slice(self.blocks[block])
        rows = self.X[start : start + CHUNK_ROWS, members] - self.origin[members]
        centres = self.centres[:, members].astype(np.float64, order="C")
        with np.errstate(over="ignore"):
            squared = squared_distances(rows, centres).astype(self.dtype, copy=False)
        if self._keep:
            self._kept[block, start] = squared
        return squared

    def kernel(self, gammas: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return a new (rows, centres) matrix: the sum over blocks of ``weight * exp(-gamma * d²)``."""
        matrix = np.empty((len(self.X), len(self.centres)), self.dtype)
        for start in range(0, len(matrix), CHUNK_ROWS):
            total = matrix[start : start + CHUNK_ROWS]
            for place, block in enumerate(np.flatnonzero(weights).tolist()):
                gamma = min(float(gammas[block]), _LARGEST_GAMMA)
                with np.errstate(over="ignore"):
                    part = np.multiply(self.squared(block, start), -gamma, None if place else total)
                np.exp(part, out=part)
                if weights[block] != 1:
                    part *= float(weights[block])
                if place:
                    total += part
        return matrix


class TrainingDistances(Distances):
    """The distances from the rows of ``X`` to some of them, the ``centre_rows``."""

    def __init__(
        self, X: np.ndarray, origin: np.ndarray, centre_rows: np.ndarray, blocks: list[np.ndarray]
    ) -> None:
        centres = np.empty((len(centre_rows), X.shape[1]), np.float32)
        super().__init__(X, origin, np.subtract(X[centre_rows], origin, out=centres), blocks)
        self._centre_rows = centre_rows

    def kernel(self, gammas: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of a kernel too large to keep, work out each pair of centres once."""
        if self._keep:
            return super().kernel(gammas, weights)

        def strip(rows: np.ndarray, first_centre: int) -> np.ndarray:
            centres = self.centres[first_centre:]
            return Distances(self.X[rows], self.origin, centres, self.blocks, keep=False).kernel(
                gammas, weights
            )

        own, matrix = self._centre_rows, np.empty((len(self.X), len(self.centres)), self.dtype)
        for start in range(0, len(own), _STRIP_ROWS):
            stop = start + _STRIP_ROWS
            matrix[own[start:stop], start:] = part = strip(own[start:stop], start)
            matrix[own[start:], start:stop] = part.T
        others = np.setdiff1d(np.arange(len(matrix)), own)
        for start in range(0, len(others), CHUNK_ROWS):
            matrix[others[start : start + CHUNK_ROWS]] = strip(others[start : start + CHUNK_ROWS], 0)
        return matrix
