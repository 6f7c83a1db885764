"""One model's metric minus another's on the same samples, with its interval and p-value."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from morphotex.errors import count
from morphotex.folds import group_counts
from morphotex.study.intervals import paired_differences
from morphotex.study.metric import Scores
from morphotex.study.task import Task
from morphotex.writing import decimals

_FEWEST_GROUPS = 6


@dataclass(frozen=True)
class Difference:
    """The first minus the second, whichever way is better. ``draws`` come from a bootstrap of groups."""

    value: float
    samples: int
    groups: int
    #: With fewer groups than this, the draws are too alike to show any doubt.
    groups_needed: int
    draws: np.ndarray = field(repr=False)
    #: The degrees of freedom of the draws' variance, which a rare class decides.
    freedom: float
    #: What one more group in each class would add, if one model got it right and the other wrong.
    grain: float

    @classmethod
    def of(cls, first: Scores, second: Scores, metric: str | None = None) -> Self:
        """Compare outcomes whose rows are the same samples, in the groups of the first."""
        own, other = (partial(each.measure, metric) if metric else each.weighted for each in (first, second))
        groups, needed = first.outcomes["group"].to_numpy(), max(_FEWEST_GROUPS, 2 * first.strata)
        evenly = np.ones((1, len(groups)))
        with np.errstate(divide="ignore", invalid="ignore"):
            value = float((own(evenly) - other(evenly))[0])
            is_same = first.outcomes.equals(second.outcomes)
            grain = 0 if is_same else max(first.grain(metric), second.grain(metric))
        draws = paired_differences(own, other, groups)
        return cls(value, len(groups), len(set(groups)), needed, draws, _freedom(first), grain)

    @classmethod
    def between(
        cls, task: Task, first: pd.DataFrame, second: pd.DataFrame, metric: str | None = None
    ) -> Self:
        """Pair two tables of outcomes by sample. The second must hold every sample of the first."""
        second = second.set_index("sample").loc[first["sample"]].reset_index()
        own, other = (task.scores(each, task.positive) for each in (first.reset_index(drop=True), second))
        return cls.of(own, other, metric)

    @property
    def _is_judged(self) -> bool:
        return bool(len(self.draws) and self.groups >= self.groups_needed and np.isfinite(self.value))

    def bounds(self, risk: float) -> tuple[float, float]:
        """Return the lower and the upper bound, each wrong with this chance; NaN with too few groups."""
        if not self._is_judged:
            return np.nan, np.nan
        low, high = np.quantile(self.draws, [risk, 1 - risk])
        # The draws alone are too narrow for few groups, and cannot resolve a very small risk.
        reach = -stdtrit(self.groups - 1, risk) * self.draws.std()
        return float(min(low, self.value - reach)), float(max(high, self.value + reach))

    def summary(self) -> dict[str, float]:
        """Return the ``value``, the ``low`` and ``high`` ends of its 95% interval, and the two-sided ``p``.

        `bounds` are for a decision. This is for a report, and also allows for a rare class, and for
        disagreements that few samples did not happen to show.
        """
        if not self._is_judged:
            return {"value": self.value} | dict.fromkeys(("low", "high", "p"), np.nan)
        error = np.sqrt(self.draws.var() * (1 + 1 / self.freedom) + self.grain**2)
        reach, (low, high) = stdtrit(self.freedom, 0.975) * error, self.bounds(0.025)
        beyond = np.mean(np.sign(self.value) * self.draws <= 0)
        student = stdtr(self.freedom, -abs(self.value) / max(error, 1e-12))
        return {
            "value": self.value,
            "low": float(min(low, self.value - reach)),
            "high": float(max(high, self.value + reach)),
            # Even if every group favours one side, that happens by luck this often.
            "p": float(min(1, 2 * max(beyond, student, 0.5**self.groups))),
        }

    def spelled(self, risk: float) -> str:
        low, high = self.bounds(risk)
        form = f"+.{decimals(self.value, low, high)}f"
        bounds = f", with one-sided {100 * (1 - risk):.4g}% bounds {low:{form}} and {high:{form}}"
        return f"{self.value:{form}} on {count(self.samples, 'sample')}{'' if np.isnan(low) else bounds}"


def _freedom(scores: Scores) -> float:
    """Return Satterthwaite's degrees of freedom for a score to which each class adds alike."""
    groups = scores.outcomes["group"]
    most = max(groups.nunique() - 1, 1)
    if scores.strata == 1 or (labels := scores.outcomes["label"]).nunique() != scores.strata:
        return float(most)
    sizes = np.count_nonzero(group_counts(labels, groups)[1], axis=0)
    freedom = np.sum(1 / sizes) ** 2 / np.sum(1 / (sizes**2 * np.maximum(sizes - 1, 1)))
    # For a class rarer than that, the grain holds the doubt.
    return float(min(max(freedom, _FEWEST_GROUPS - 1), most))
