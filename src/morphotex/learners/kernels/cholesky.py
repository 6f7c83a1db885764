"""The inverse Cholesky factor, from matrix products.

SciPy's LAPACK wrappers hold the GIL, which would make folds on threads take turns, and NumPy has no
triangular inverse. NumPy's products release the GIL, so only the smallest blocks go to LAPACK.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

_SMALLEST_BLOCK = 96


def _invert(matrix: np.ndarray) -> bool:
    """Overwrite ``matrix`` with its inverse factor; return whether it was positive definite."""
    if len(matrix) <= _SMALLEST_BLOCK:
        factor, failed = lapack.dpotrf(matrix, lower=True)
        matrix[:] = lapack.dtrtri(factor, lower=True)[0]
        return not failed
    half = len(matrix) // 2
    first, below, second = matrix[:half, :half], matrix[half:, :half], matrix[half:, half:]
    if not _invert(first):
        return False
    coupling = below @ first.T
    second -= coupling @ coupling.T
    if not _invert(second):
        return False
    np.matmul(second, coupling @ -first, out=below)
    matrix[:half, half:] = 0
    return True


def inverse_root(build: Callable[[], np.ndarray], penalty: float | np.ndarray) -> np.ndarray:
    """Return the lower triangle ``R`` for which ``R.T @ R`` inverts ``build() + diag(penalty)``.

    ``build`` makes a new, finite, positive semi-definite float64 matrix, which is overwritten. A penalty too
    small to outweigh its rounding is raised until it does.
    """
    while np.isfinite(penalty).all():
        matrix = build()
        matrix.flat[:: len(matrix) + 1] += penalty
        if _invert(matrix):
            return matrix
        penalty = np.maximum(10 * penalty, 1e-9)
    raise np.linalg.LinAlgError("The kernel matrix is not finite.")
