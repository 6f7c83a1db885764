"""The arithmetic of promotion. Ties go to the champion."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.errors import ConfigError, suggest
from morphotex.study.intervals import Estimate, paired_differences
from morphotex.study.tasks.base import Task

_TIE = 1e-6
_FEWEST_GROUPS = 6
_LOWER_IS_BETTER = ("log_loss", "brier", "lr_negative", "false_alarms")


@dataclass(frozen=True)
class Check:
    """One condition of the gate, and a sentence on how it came out."""

    name: str
    passed: bool
    reason: str


@dataclass(frozen=True)
class Difference:
    """One model's main metric minus another's, on the same samples."""

    value: float
    groups: int
    #: With fewer groups than this, the draws are too alike to show any doubt.
    groups_needed: int
    draws: np.ndarray = field(repr=False)

    @classmethod
    def between(cls, task: Task, first: pd.DataFrame, second: pd.DataFrame) -> Self:
        """Pair two tables of outcomes by sample."""
        second = second.set_index("sample").loc[first["sample"]].reset_index()
        scorers, everyone = (task.scorer(first), task.scorer(second)), np.ones((1, len(first)))
        value = float(scorers[0](everyone)[0] - scorers[1](everyone)[0])
        groups, classes = first["group"].to_numpy(), first["label"].nunique() if task.labelled else 1
        needed = max(_FEWEST_GROUPS, 2 * classes)
        return cls(value, len(set(groups)), needed, paired_differences(*scorers, groups))

    def quantile(self, share: float) -> float:
        return (
            float(np.quantile(self.draws, share))
            if len(self.draws) and self.groups >= self.groups_needed
            else np.nan
        )


@dataclass
class Gate:
    """What a challenger must show.

    Attributes
    ----------
    confidence : float
        Of the one-sided bound on its gain over the champion.
    floors : dict
        The least value of each named metric, such as ``sensitivity.malignant``.
    """

    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.9
    floors: dict[str, float] = field(default_factory=dict)

    def above_chance(self, score: Estimate, where: str = "Its score") -> Check:
        passed = score.low > score.chance
        outcome = "is above" if passed else "is not enough evidence of signal: the interval reaches"
        return Check("above_chance", passed, f"{where}, {score}, {outcome} chance ({score.chance:.3f}).")

    def no_shortcut(self, shortcuts: list[str]) -> Check:
        reason = (
            f"The audit found a shortcut. {shortcuts[0]}" if shortcuts else "The audit found no shortcut."
        )
        return Check("no_shortcut", not shortcuts, reason)

    def floors_met(self, metrics: Mapping[str, Estimate]) -> list[Check]:
        checks = []
        for name, floor in self.floors.items():
            if name not in metrics:
                raise ConfigError(
                    f"promotion.floors names '{name}', which is no metric. {suggest(name, metrics)}"
                )
            if name.startswith(_LOWER_IS_BETTER):
                raise ConfigError(f"promotion.floors cannot hold '{name}', for which lower is better.")
            passed = metrics[name].value >= floor
            outcome = "reaches" if passed else "is below"
            checks.append(
                Check(
                    "floor", passed, f"Its {name}, {metrics[name].value:.3f}, {outcome} the floor of {floor}."
                )
            )
        return checks

    def better(self, gain: Difference) -> Check:
        if gain.groups < gain.groups_needed:
            reason = (
                f"There is not enough evidence that it beats the champion: the samples lie in {gain.groups} "
                f"groups, and a comparison needs {gain.groups_needed}."
            )
            return Check("better", False, reason)
        low, high = gain.quantile(1 - self.confidence), gain.quantile(self.confidence)
        evidence = (
            f"{gain.value:+.3f}, with one-sided {self.confidence:.0%} bounds {low:+.3f} and {high:+.3f}"
        )
        if low > _TIE:
            return Check("better", True, f"It is better than the champion: {evidence}.")
        if high < -_TIE:
            return Check("better", False, f"It is worse than the champion: {evidence}.")
        return Check("better", False, f"There is not enough evidence that it beats the champion: {evidence}.")

    def holds_up(self, score: Estimate, champion: Estimate) -> Check:
        """Judge the champion's own recipe, trained on other data."""
        passed = score.high >= champion.value
        outcome = "and is not clearly below" if passed else "but is worse: it lies wholly below"
        reason = (
            f"It is the champion's recipe on other data; it scores {score}, "
            f"{outcome} the champion's {champion.value:.3f}."
        )
        return Check("same_recipe", passed, reason)
