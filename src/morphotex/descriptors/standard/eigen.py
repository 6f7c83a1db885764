"""Eigenvalues and eigenvectors of small symmetric matrices, by Householder reduction and implicit QL.

At these sizes LAPACK takes over twice as long, which was a third of all the time for a small image.
"""

import math

import numpy as np

from morphotex.jit import kernel

_EPSILON = 2.0**-52


@kernel
def eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues, in no order, and the eigenvectors as rows, padded with zeros."""
    size, norm = len(matrix), 0.0
    # Whole vector registers leave no remainders to the loops, which are short.
    width = (size + 7) // 8 * 8
    both = np.zeros((size, 2 * width))
    for row in range(size):
        for column in range(size):
            both[row, column] = matrix[row, column]
            norm += matrix[row, column] * matrix[row, column]
        both[row, width + row] = 1
    negligible = _EPSILON * math.sqrt(norm)
    beside = _tridiagonalise(both, negligible)
    values, axes = np.empty(size), np.empty((size, width))
    for row in range(size):
        values[row] = both[row, row]
        for column in range(width):
            axes[row, column] = both[row, width + column]
    _diagonalise(values, beside, axes, negligible)
    return values, axes


@kernel(fastmath={"contract"})
def _tridiagonalise(both: np.ndarray, negligible: float) -> np.ndarray:
    """Reflect a matrix from both sides, and the basis to its right from one. Return the off-diagonal."""
    size, length = both.shape
    beside, normal, update = np.zeros(size), np.zeros(length), np.zeros(length)
    for step in range(size - 1):
        first, squares, normal[step] = both[step, step + 1], 0.0, 0.0
        for i in range(step + 1, size):
            squares += both[step, i] * both[step, i]
        norm = math.sqrt(squares)
        if norm <= negligible:
            continue
        beside[step] = -np.copysign(norm, first)
        both[step, step + 1] -= beside[step]
        scale = 1 / math.sqrt(squares + norm * abs(first))
        for i in range(length):
            update[i] = 0
        for row in range(step + 1, size):
            normal[row] = weight = both[step, row] * scale
            for i in range(length):
                update[i] += weight * both[row, i]
        half = 0.0
        for i in range(step + 1, size):
            half += 0.5 * normal[i] * update[i]
        for i in range(step + 1, size):
            update[i] -= half * normal[i]
        for row in range(step + 1, size):
            own, other = normal[row], update[row]
            for i in range(length):
                both[row, i] -= own * update[i] + other * normal[i]
    return beside


@kernel(fastmath={"contract"})
def _diagonalise(values: np.ndarray, beside: np.ndarray, axes: np.ndarray, negligible: float) -> None:
    """Rotate a tridiagonal matrix, and the ``axes``, until only its diagonal ``values`` are left."""
    for top in range(len(values)):
        while abs(beside[top]) > negligible:
            end = top
            while abs(beside[end]) > negligible:
                end += 1
            # Wilkinson's shift.
            gap = (values[top + 1] - values[top]) / (2 * beside[top])
            pivot = (
                values[end] - values[top] + beside[top] / (gap + np.copysign(math.sqrt(gap * gap + 1), gap))
            )
            sine, cosine, moved = 1.0, 1.0, 0.0
            for row in range(end - 1, top - 1, -1):
                bulge, kept = sine * beside[row], cosine * beside[row]
                beside[row + 1] = radius = math.sqrt(bulge * bulge + pivot * pivot)
                sine, cosine = (bulge / radius, pivot / radius) if radius else (0.0, 1.0)
                lower = values[row + 1] - moved
                turned = (values[row] - lower) * sine + 2 * cosine * kept
                moved, pivot = sine * turned, cosine * turned - kept
                values[row + 1] = lower + moved
                upper_row, lower_row = np.uint64(row), np.uint64(row + 1)
                for i in range(axes.shape[1]):
                    a, b = axes[upper_row, i], axes[lower_row, i]
                    axes[upper_row, i], axes[lower_row, i] = cosine * a - sine * b, sine * a + cosine * b
            values[top] -= moved
            beside[top], beside[end] = pivot, 0.0
