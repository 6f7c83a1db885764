"""Score every candidate column at once, in float32. The scores only choose a shortlist."""

import numpy as np

from morphotex.jit import kernel
from morphotex.learners.rvm.posterior import REORDER

_STRIP_ROWS = 256
#: A row whose residual is below this is classified with confidence, and adds nothing to any score.
_NEGLIGIBLE = 1e-3


@kernel(fastmath=REORDER)
def scan(basis: np.ndarray, design: np.ndarray, fit: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Return ``q² / s`` of every column of ``basis``; adding one raises the evidence if that exceeds 1."""
    size, (samples, candidates) = len(design), basis.shape
    whitened = np.dot(root, design)
    sums = np.zeros((size + 2, candidates), np.float32)
    quality, length = sums[size], sums[size + 1]
    rows, count = np.empty(samples, np.int64), 0
    for k in range(samples):
        rows[count] = k
        count += abs(fit[0, k]) > _NEGLIGIBLE
    for start in range(0, count, _STRIP_ROWS):
        height = min(_STRIP_ROWS, count - start)
        left, right = np.empty((size, height), np.float32), np.empty((height, candidates), np.float32)
        for place in range(height):
            k = rows[start + place]
            residual, curvature = np.float32(fit[0, k]), np.float32(fit[1, k] * fit[1, k])
            for i in range(size):
                left[i, place] = whitened[i, k] * curvature
            for j in range(candidates):
                value = basis[k, j]
                right[place, j] = value
                quality[j] += residual * value
                length[j] += curvature * value * value
        products = np.dot(left, right)
        for i in range(size):
            for j in range(candidates):
                sums[i, j] += products[i, j]
    ratios = np.zeros(candidates)
    for i in range(size):
        for j in range(candidates):
            ratios[j] += sums[i, j] * sums[i, j]
    for j in range(candidates):
        sparsity = max(length[j] - ratios[j], 1e-6 * length[j] + 1e-12)  # Less than that is rounding.
        ratios[j] = quality[j] * quality[j] / sparsity
    return ratios
