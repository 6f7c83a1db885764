"""Metrics of ordered grades as functions of sample weights."""

import numpy as np
import pandas as pd

from morphotex.study.intervals import Extremes, estimates, mean_bounds
from morphotex.study.metric import Metric, Scores
from morphotex.tasks.regress.scores import constant_error, interval_bounds, worst_group

#: The columns that hold the places on the scale, from 0, of the grades in those of the same name.
PLACES = ("label_place", "predicted_place", "low_place", "high_place")


def disagreements(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the weighted sum of squared differences, and that if the two were paired at random."""
    by_chance = weights @ (first**2 + second**2) - 2 * (weights @ first) * (weights @ second) / weights.sum(
        axis=1
    )
    return weights @ (first - second) ** 2, np.where(by_chance > 1e-9, by_chance, np.nan)


def quadratic_kappa(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return Cohen's (1968) kappa with quadratic weights, for each row of sample weights."""
    observed, by_chance = disagreements(first, second, weights)
    return 1 - observed / by_chance


class GradeScores(Scores):
    """Scored by quadratic kappa, which is undefined where all samples have one grade."""

    for_subgroups = "mae"

    def __init__(self, outcomes: pd.DataFrame, positive: str | None = None) -> None:
        super().__init__(outcomes, positive)
        self.truth, self.predicted, self.low, self.high = outcomes[list(PLACES)].to_numpy(float).T
        self.errors = np.abs(self.predicted - self.truth)
        self.strata = 2 if np.ptp(self.truth) else 1

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        kappa = quadratic_kappa(self.truth, self.predicted, weights)
        return kappa if self.strata > 1 else kappa * np.nan

    def measure(self, name: str, weights: np.ndarray) -> np.ndarray:
        return self.bounds(weights, np.zeros((len(weights), 1)))[name][0]

    def metrics(self) -> dict[str, Metric]:
        groups = self.outcomes["group"].to_numpy()
        return estimates(self.bounds, np.zeros(len(groups)), groups, self.chance(), ("mae",))

    def chance(self) -> dict[str, float]:
        commonest = np.bincount(self.truth.astype(int)).max() / len(self.truth)
        return {"kappa": 0, "accuracy": commonest, "mae": constant_error(self.truth)}

    def key_metrics(self) -> list[str]:
        return ["accuracy", "mae"]

    def bounds(self, weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
        """Return each metric with a pseudo-group worse than chance and the worst group, and a right one."""
        observed, by_chance = disagreements(self.truth, self.predicted, weights)
        by_chance = by_chance if self.strata > 1 else by_chance * np.nan
        groups, extra, usual = self.outcomes["group"], pseudo[:, 0], by_chance / weights.sum(axis=1)
        squared, furthest = (
            worst_group(np.square(values), groups) for values in (self.errors, self.truth - self.truth.mean())
        )
        worst = 1 - (observed + extra * (usual + squared)) / (by_chance + extra * usual)
        return {
            "kappa": (np.maximum(worst, -1), 1 - observed / (by_chance + 2 * extra * furthest)),
            "accuracy": mean_bounds((self.errors == 0).astype(float), weights, pseudo),
            "mae": mean_bounds(self.errors, weights, pseudo, most=worst_group(self.errors, groups) + 1),
        } | interval_bounds(self.truth, self.low, self.high, weights, pseudo)
