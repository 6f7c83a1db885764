"""Second-order pooling: many local measurements become one vector that Euclidean distance suits.

The matrix logarithm of a covariance gives weak patterns the same voice as strong ones, as a Fisher vector
does, but needs no vocabulary, so it can be cached.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from morphotex.descriptors.standard.eigen import eigh
from morphotex.jit import kernel

#: Variances far below this are noise, and the logarithm must not magnify them.
_MAP_FLOOR = 1e-3
#: How much the means count beside the covariances.
_MEAN_WEIGHT = 0.5
#: Over more places, the ``float32`` rounding of a flat, vivid colour's squares would add up.
_SHORT_SUM = 1024
#: Lets sums be added in any order, so that they vectorise.
ANY_ORDER = {"reassoc", "contract", "nsz"}

Four = tuple[float, float, float, float]


@kernel(fastmath=ANY_ORDER, forceinline=True)
def _plus_products(sums: Four, value: float, others: Four) -> Four:
    (a, b, c, d), (w, x, y, z) = sums, others
    return a + value * w, b + value * x, c + value * y, d + value * z


@kernel(forceinline=True)
def _four_rows(table: np.ndarray, first: int, place: int) -> Four:
    last = len(table) - 1
    a, b = np.uint64(first), np.uint64(min(first + 1, last))
    c, d = np.uint64(min(first + 2, last)), np.uint64(min(first + 3, last))
    return table[a, place], table[b, place], table[c, place], table[d, place]


@kernel(fastmath=ANY_ORDER)
def add_products(table: np.ndarray, weight: float, out: np.ndarray) -> None:
    """Add ``weight * table @ table.T`` to ``out``.

    BLAS spends most of its time on so few rows in copying them. Here 4 x 4 sums stay in registers.
    """
    count, zero = len(table), np.float32(0)
    for top in range(0, count, 4):
        for left in range(top, count, 4):
            a = b = c = d = (zero, zero, zero, zero)
            for place in range(table.shape[1]):
                own, others = _four_rows(table, top, place), _four_rows(table, left, place)
                a, b = _plus_products(a, own[0], others), _plus_products(b, own[1], others)
                c, d = _plus_products(c, own[2], others), _plus_products(d, own[3], others)
            sums = a + b + c + d
            for row in range(top, min(top + 4, count)):
                for column in range(max(left, row), min(left + 4, count)):
                    out[row, column] += weight * sums[4 * (row - top) + column - left]
                    out[column, row] = out[row, column]


@kernel(fastmath=ANY_ORDER)
def add_level(table: np.ndarray, means: np.ndarray, products: np.ndarray) -> None:
    """Add the means and the mean products of a (measurements, places) table to those of other levels."""
    for row in range(len(table)):
        total = np.float32(0)
        for place in range(table.shape[1]):
            total += table[row, place]
        means[row] += total / table.shape[1]
    add_products(table, 1 / table.shape[1], products)


@kernel
def pooled(means: np.ndarray, products: np.ndarray, levels: int) -> np.ndarray:
    """Return the covariance of all that `add_level` was given, each level counting alike.

    Zooming an image moves its patterns along the levels, and so changes the pool little. A trace of the
    mean is left in, so that it is not lost.
    """
    for row in range(len(means)):
        for column in range(len(means)):
            products[row, column] = (
                products[row, column] - 0.9 * means[row] * means[column] / levels
            ) / levels
    return products


@kernel
def log_vector(covariance: np.ndarray, floor: float) -> np.ndarray:
    """Return the matrix logarithm's upper triangle, scaled so that distances are Frobenius distances."""
    (variances, axes), size = eigh(covariance), len(covariance)
    for axis in range(size):
        # Dividing by the floor makes a measurement that never varies give zeros.
        root = np.sqrt(np.log1p(max(variances[axis], 0.0) / floor))
        for row in range(size):
            axes[axis, row] *= root
    logarithm, out, entry = axes.T @ axes, np.empty(size * (size + 1) // 2), 0
    for row in range(size):
        for column in range(row, size):
            out[entry] = logarithm[row, column] * (1.0 if row == column else np.sqrt(2))
            entry += 1
    return out


def gaussian_vector(maps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the `log_vector` of a covariance that a constant map has extended to hold the means too."""
    return log_vector(_extended_covariance(maps.reshape(len(maps), -1), weights.ravel()), _MAP_FLOOR)


@kernel(fastmath=ANY_ORDER)
def _extended_covariance(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    (count, places), total = table.shape, 0.0
    roots, centres = np.empty(places, np.float32), np.empty(count, np.float32)
    for place in range(places):
        total += weights[place]
        roots[place] = np.sqrt(weights[place])
    means, matrix = np.empty(count + 1), np.empty((count + 1, count + 1))
    for row in range(count):
        weighted = 0.0
        for place in range(places):
            weighted += table[row, place] * weights[place]
        centres[row], means[row] = weighted / total, _MEAN_WEIGHT * weighted / total
    means[count] = 1
    for row in range(count + 1):
        for column in range(count + 1):
            matrix[row, column] = means[row] * means[column]
    for start in range(0, places, _SHORT_SUM):
        centred = np.empty((count, min(places - start, _SHORT_SUM)), np.float32)
        for row in range(count):
            values, centre, own_roots = table[row, start:], centres[row], roots[start:]
            for place in range(centred.shape[1]):
                centred[row, place] = (values[place] - centre) * own_roots[place]
        add_products(centred, 1 / total, matrix)
    return matrix


@kernel(fastmath=ANY_ORDER)
def mean_and_deviation(plane: np.ndarray) -> tuple[float, float]:
    """Return the mean and the standard deviation of all values."""
    values, total, squares = plane.reshape(-1), 0.0, 0.0
    for i in range(len(values)):
        total += values[i]
    mean = total / len(values)
    for i in range(len(values)):
        squares += (values[i] - mean) * (values[i] - mean)
    return mean, np.sqrt(squares / len(values))


def pair_names(measurements: Sequence[str]) -> list[str]:
    """Name the entries of `log_vector`."""
    pairs = combinations_with_replacement(measurements, 2)
    return [f"{first}.spread" if first == second else f"{first}.with.{second}" for first, second in pairs]


def gaussian_names(maps: Sequence[str]) -> list[str]:
    """Name the entries of `gaussian_vector`."""
    return [name.replace(".with.constant", ".mean") for name in pair_names([*maps, "constant"])]
