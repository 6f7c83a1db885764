"""Cholesky factors and their inverses, from matrix products.

SciPy's LAPACK wrappers hold the GIL, which would make folds on threads take turns, and NumPy has no
triangular inverse. NumPy's products release the GIL, so only the smallest blocks go to LAPACK.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

_SMALLEST_BLOCK = 96
_PANEL = 192

#: Makes a new, finite, positive semi-definite float64 matrix, which will be overwritten.
Build = Callable[[], np.ndarray]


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


def _factor(matrix: np.ndarray) -> bool:
    """Overwrite the lower triangle with the factor, whose diagonal blocks are left inverted."""
    for start in range(0, len(matrix), _PANEL):
        panel, below = slice(start, start + _PANEL), slice(start + _PANEL, None)
        matrix[start:, panel] -= matrix[start:, :start] @ matrix[panel, :start].T
        if not _invert(matrix[panel, panel]):
            return False
        matrix[below, panel] = matrix[below, panel] @ matrix[panel, panel].T
    return True


def _penalised(
    build: Build, penalty: float | np.ndarray, overwrite: Callable[[np.ndarray], bool]
) -> np.ndarray:
    while np.isfinite(penalty).all():
        matrix = build()
        matrix.flat[:: len(matrix) + 1] += penalty
        if overwrite(matrix):
            return matrix
        penalty = np.maximum(10 * penalty, 1e-9)
    raise np.linalg.LinAlgError("The kernel matrix is not finite.")


def inverse_root(build: Build, penalty: float | np.ndarray) -> np.ndarray:
    """Return the lower triangle ``R`` for which ``R.T @ R`` inverts ``build() + diag(penalty)``.

    A penalty too small to outweigh the matrix's rounding is raised until it does.
    """
    return _penalised(build, penalty, _invert)


def solve(build: Build, penalty: float, targets: np.ndarray) -> np.ndarray:
    """Apply that same inverse to ``targets``, for a third of the work of forming it."""
    factor, found = _penalised(build, penalty, _factor), targets.copy()
    panels = [slice(start, start + _PANEL) for start in range(0, len(factor), _PANEL)]
    for panel in panels:
        before = slice(panel.start)
        found[panel] = factor[panel, panel] @ (found[panel] - factor[panel, before] @ found[before])
    for panel in reversed(panels):
        after = slice(panel.stop, None)
        found[panel] = factor[panel, panel].T @ (found[panel] - factor[after, panel].T @ found[after])
    return found
