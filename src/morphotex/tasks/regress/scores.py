"""Regression metrics as functions of sample weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from morphotex.study.intervals import Extremes, estimates, mean_bounds
from morphotex.study.metric import Metric, Scores

#: An error has no limit, so a pseudo-group's is this many times the worst group's. Chosen by simulation.
_UNSEEN_ERROR, _UNSEEN_SQUARED = 1.5, 4.0
#: A model's coverage strays further from that of its folds than samples alone would make it.
_COVERAGE_PSEUDO = 4
#: Fewer groups say nothing of how large an error can be, and so give no interval.
_FEWEST_GROUPS = 5


def interval_bounds(
    truth: np.ndarray, low: np.ndarray, high: np.ndarray, weights: np.ndarray, pseudo: np.ndarray
) -> Extremes:
    """Return the share of true values that lie within their prediction intervals."""
    within = ((low <= truth) & (truth <= high)).astype(float)
    return {"coverage": mean_bounds(within, weights, _COVERAGE_PSEUDO * pseudo)}


def worst_group(values: np.ndarray, groups: pd.Series) -> float:
    """Return the largest mean of a group's values."""
    group_of = pd.factorize(groups)[0]
    return float((np.bincount(group_of, values) / np.bincount(group_of)).max())


def constant_error(truth: np.ndarray) -> float:
    """Return the least mean absolute error of any one answer for all, which is the median."""
    return float(np.abs(truth - np.median(truth)).mean())


class NumberScores(Scores):
    """Scored by the mean absolute error. Each baseline is that of the best constant for these samples."""

    higher_is_better = False
    also_compared = ("r2",)

    def __init__(self, outcomes: pd.DataFrame, positive: str | None = None) -> None:
        super().__init__(outcomes, positive)
        self.truth, self.predicted = (outcomes[name].to_numpy(float) for name in ("label", "predicted"))
        self.errors = np.abs(self.predicted - self.truth)

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.errors / weights.sum(axis=1)

    def measure(self, name: str, weights: np.ndarray) -> np.ndarray:
        return self.bounds(weights, np.zeros((len(weights), 1)))[name][0]

    def metrics(self) -> dict[str, Metric]:
        groups = self.outcomes["group"].to_numpy()
        return estimates(self.bounds, np.zeros(len(groups)), groups, self.chance(), ("mae", "rmse"))

    def chance(self) -> dict[str, float]:
        return {"mae": constant_error(self.truth), "r2": 0, "rmse": self.truth.std()}

    def supported(self) -> dict[str, Metric]:
        if self.outcomes["group"].nunique() >= _FEWEST_GROUPS:
            return self.metrics()
        return {"mae": replace(self.main(), low=np.nan, high=np.nan)}

    def bounds(self, weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
        """Return each metric with a pseudo-group that is far off, and one that is exactly right."""
        centred, groups = self.truth - self.truth.mean(), self.outcomes["group"]
        absolute, squared, furthest = (
            worst_group(values, groups) for values in (self.errors, self.errors**2, centred**2)
        )
        least, most = mean_bounds(self.errors**2, weights, pseudo, most=_UNSEEN_SQUARED * squared)
        total, extra = weights.sum(axis=1), pseudo[:, 0]
        squares = weights @ centred**2 - (weights @ centred) ** 2 / total
        squares = squares if np.ptp(self.truth) else squares * np.nan
        # The one that is far off has a true value as far from the mean; the other has the furthest seen.
        narrow, wide = ((squares + extra * reach) / (total + extra) for reach in (squared, furthest))
        low, high = (self.outcomes[name].to_numpy(float) for name in ("low", "high"))
        return {
            "mae": mean_bounds(self.errors, weights, pseudo, most=_UNSEEN_ERROR * absolute),
            "r2": (1 - most / narrow, 1 - least / wide),
            "rmse": (np.sqrt(least), np.sqrt(most)),
        } | interval_bounds(self.truth, low, high, weights, pseudo)
