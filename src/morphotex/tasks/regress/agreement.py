"""How far two sets of numbers for the same samples agree."""

import numpy as np
from numpy.typing import ArrayLike

from morphotex.study.intervals import Extremes, estimates
from morphotex.study.metric import Metric


def intraclass_correlation(first: np.ndarray, second: np.ndarray, groups: ArrayLike) -> Metric:
    """Return ICC(2,1) of Shrout and Fleiss (1979), for absolute agreement, so that a constant offset counts.

    For its interval, a pseudo-group has the largest difference seen, and then the furthest sum.
    """
    n, sums, differences = len(first), first + second - np.mean(first + second), first - second

    def icc(weights: np.ndarray, apart: np.ndarray | float, together: np.ndarray | float) -> np.ndarray:
        total = weights.sum(axis=1)
        between, within = (
            (weights @ values**2 - (weights @ values) ** 2 / total + extra * np.square(values).max()) / total
            for values, extra in ((sums, together), (differences, apart))
        )
        offset = (weights @ differences / total) ** 2
        return (between - within) / (between + within + 2 * (offset * (n - 1) - within) / n)

    def bounds(weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
        return {"icc": (icc(weights, pseudo[:, 0], 0), icc(weights, 0, pseudo[:, 0]))}

    return estimates(bounds, np.zeros(n), groups, {"icc": 0})["icc"]
