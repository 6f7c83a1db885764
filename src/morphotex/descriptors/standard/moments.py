"""Second-order pooling: many local measurements become one vector that Euclidean distance suits.

The matrix logarithm of a covariance gives weak patterns the same voice as strong ones, as a Fisher vector
does, but needs no vocabulary, so it can be cached.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

#: Variances far below this are noise, and the logarithm must not magnify them.
_MAP_FLOOR = 1e-3
#: How much the means count beside the covariances.
_MEAN_WEIGHT = 0.5


def mean_and_covariance(
    values: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the moments of ``values``, whose first axis is the measurements and whose others are places."""
    table = values.reshape(len(values), -1)
    shares = np.ones(table.shape[1], table.dtype) if weights is None else weights.ravel()
    shares = shares / shares.sum()
    mean = table @ shares
    centred = table - mean[:, None]
    centred *= np.sqrt(shares)
    return mean.astype(np.float64), (centred @ centred.T).astype(np.float64)


def pooled_over_scales(levels: Iterable[np.ndarray]) -> np.ndarray:
    """Return the covariance of all levels' measurements together, each level counting alike.

    Zooming an image moves its patterns along the levels, and so changes the pool little. A trace of the
    mean is left in, so that it is not lost.
    """
    means, squares = [], []
    for table in levels:
        means.append(table @ np.full(table.shape[1], 1 / table.shape[1], table.dtype))
        squares.append(table @ table.T / table.shape[1])
    mean, products = np.mean(means, axis=0, dtype=np.float64), np.mean(squares, axis=0, dtype=np.float64)
    return products - 0.9 * np.outer(mean, mean)


@cache
def upper_triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the entries that `log_vector` keeps."""
    rows, columns = np.triu_indices(size)
    return rows, columns


def log_vector(covariance: np.ndarray, floor: float) -> np.ndarray:
    """Return the matrix logarithm's upper triangle, scaled so that distances are Frobenius distances."""
    variances, axes = np.linalg.eigh(covariance)
    # Dividing by the floor makes a measurement that never varies give zeros.
    logarithm = (axes * np.log1p(np.maximum(variances, 0) / floor)) @ axes.T
    rows, columns = upper_triangle(len(covariance))
    return logarithm[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def gaussian_vector(maps: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the `log_vector` of a covariance that a constant map has extended to hold the means too."""
    mean, covariance = mean_and_covariance(maps, weights)
    extended = np.append(_MEAN_WEIGHT * mean, 1)
    matrix = np.outer(extended, extended)
    matrix[:-1, :-1] += covariance
    return log_vector(matrix, _MAP_FLOOR)


def pair_names(measurements: Sequence[str]) -> list[str]:
    """Name the entries of `log_vector`."""
    pairs = combinations_with_replacement(measurements, 2)
    return [f"{first}.spread" if first == second else f"{first}.with.{second}" for first, second in pairs]


def gaussian_names(maps: Sequence[str]) -> list[str]:
    """Name the entries of `gaussian_vector`."""
    return [name.replace(".with.constant", ".mean") for name in pair_names([*maps, "constant"])]
