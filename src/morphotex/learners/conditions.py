"""The conditions of which rules are made, and how they read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from morphotex.columns import Column
from morphotex.learners.binning import MISSING


class Condition(NamedTuple):
    """``low < value <= high``; or that the value is missing, if ``low > high``.

    A category's code is the one whole number between the bounds.
    """

    feature: int
    low: float
    high: float

    def covers(self, other: "Condition") -> bool:
        """Say whether every value that meets ``other``, an interval, meets this too."""
        return self.feature == other.feature and self.low <= other.low and other.high <= self.high


def bins_condition(feature: int, first: int, last: int, cuts: np.ndarray, nominal: bool) -> Condition:
    """Return the condition that a feature lies in the bins from ``first`` to ``last``."""
    if first == MISSING:
        return Condition(feature, np.inf, -np.inf)
    if nominal:
        return Condition(feature, first - 0.5, last + 0.5)
    edges = [-np.inf, *cuts.tolist(), np.inf]
    return Condition(feature, edges[first], edges[last + 1])


def conditions_met(X: np.ndarray, conditions: np.ndarray, *, closed_below: bool) -> np.ndarray:
    """Return which of the (conditions, 3) each row meets. ``closed_below`` means ``low <= value < high``."""
    features, low, high = conditions.T
    values = X[:, features.astype(np.intp)]
    inside = (low <= values) & (values < high) if closed_below else (low < values) & (values <= high)
    return np.where(low > high, np.isnan(values), inside)


def describe(bounds: Sequence[float], column: Column, *, closed_below: bool) -> str:
    """Word a condition, such as ``1.2 < creatinine <= 3``."""
    low, high = bounds
    if low > high:
        return f"{column.name} is missing"
    if column.categories:
        return f"{column.name} = {column.categories[round(low + 0.5)]}"
    lower, upper = (repr(float(bound)).removesuffix(".0") for bound in bounds)
    from_sign, to_sign = ("<=", "<") if closed_below else ("<", "<=")
    if np.isinf(low):
        return f"{column.name} is present" if np.isinf(high) else f"{column.name} {to_sign} {upper}"
    if np.isinf(high):
        return f"{column.name} {from_sign.replace('<', '>')} {lower}"
    return f"{lower} {from_sign} {column.name} {to_sign} {upper}"


def row_set(chosen: np.ndarray) -> int:
    """Pack a mask of rows into an integer, on which ``&`` and ``bit_count`` are fast."""
    return int.from_bytes(np.packbits(chosen).tobytes())
