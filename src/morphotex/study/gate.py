"""The arithmetic of promotion. Ties go to the champion."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.data.findings import Finding
from morphotex.errors import ConfigError, suggest
from morphotex.study.intervals import paired_differences
from morphotex.study.metric import Metric
from morphotex.study.task import Task
from morphotex.study.verdict import DO_NOT_RELY, doubts

_TIE = 1e-6
_FEWEST_GROUPS = 6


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
    higher_is_better: bool

    @classmethod
    def between(cls, task: Task, first: pd.DataFrame, second: pd.DataFrame) -> Self:
        """Pair two tables of outcomes by sample."""
        second = second.set_index("sample").loc[first["sample"]].reset_index()
        own, other, groups = task.scores(first), task.scores(second), first["group"].to_numpy()
        draws, needed = (
            paired_differences(own.weighted, other.weighted, groups),
            max(_FEWEST_GROUPS, 2 * own.strata),
        )
        return cls(own.value() - other.value(), len(set(groups)), needed, draws, own.higher_is_better)

    def quantile(self, share: float) -> float:
        enough = len(self.draws) and self.groups >= self.groups_needed
        return float(np.quantile(self.draws, share)) if enough else np.nan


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

    def above_chance(self, score: Metric, where: str = "Its score") -> Check:
        passed = score.beats_chance
        outcome = "is better than" if passed else "is not enough evidence of signal: the interval reaches"
        return Check("above_chance", passed, f"{where}, {score}, {outcome} chance ({score.chance:.3f}).")

    def reliable(self, findings: Iterable[Finding]) -> Check:
        if found := doubts(findings):
            return Check("reliable", False, f"{DO_NOT_RELY} ({found[0].kind}). {found[0].message}")
        return Check("reliable", True, "The audit found no reason to doubt the score.")

    def floors_met(self, metrics: Mapping[str, Metric]) -> list[Check]:
        checks = []
        for name, floor in self.floors.items():
            if name not in metrics:
                raise ConfigError(
                    f"promotion.floors names '{name}', which is no metric. {suggest(name, metrics)}"
                )
            if not metrics[name].higher_is_better:
                raise ConfigError(f"promotion.floors cannot hold '{name}', for which lower is better.")
            passed = metrics[name].value >= floor
            outcome = "reaches" if passed else "is below"
            reason = f"Its {name}, {metrics[name].value:.3f}, {outcome} the floor of {floor}."
            checks.append(Check("floor", passed, reason))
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
        least_gain, most_gain = (low, high) if gain.higher_is_better else (-high, -low)
        if least_gain > _TIE:
            return Check("better", True, f"It is better than the champion: {evidence}.")
        if most_gain < -_TIE:
            return Check("better", False, f"It is worse than the champion: {evidence}.")
        return Check("better", False, f"There is not enough evidence that it beats the champion: {evidence}.")

    def holds_up(self, score: Metric, champion: Metric) -> Check:
        """Judge the champion's own recipe, trained on other data."""
        passed = not score.falls_short_of(champion.value)
        outcome = "and is not clearly worse than" if passed else "but is clearly worse than"
        reason = (
            f"It is the champion's recipe on other data; it scores {score}, "
            f"{outcome} the champion's {champion.value:.3f}."
        )
        return Check("same_recipe", passed, reason)
