"""Nyström features (Williams and Seeger 2001): a kernel on a sample of centres as a linear problem."""

import numpy as np

from morphotex.learners.kernels.cholesky import inverse_root
from morphotex.learners.kernels.distances import CHUNK_ROWS

_JITTER = 1e-5
_PANEL = 384


class Nystroem:
    """Turns a float32 (rows, centres) kernel, in place, into ``features`` whose products approximate it."""

    def __init__(self, kernel: np.ndarray, centre_rows: np.ndarray) -> None:
        self._root = inverse_root(lambda: kernel[centre_rows].astype(np.float64), _JITTER).astype(np.float32)
        for start in range(0, len(kernel), CHUNK_ROWS):
            rows = kernel[start : start + CHUNK_ROWS]
            # The root is triangular, so a panel of features reads only the centres up to its own.
            for first in reversed(range(0, len(self._root), _PANEL)):
                stop = first + _PANEL
                rows[:, first:stop] = rows[:, :stop] @ self._root[first:stop, :stop].T
        self.features = kernel

    def dual(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the weights of the centres that score as ``coefficients`` of the features do."""
        return self._root.T @ coefficients
