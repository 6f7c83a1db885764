"""The arithmetic of promotion. Ties go to the champion."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import stdtrit

from morphotex.data.findings import Finding
from morphotex.errors import ConfigError, count, suggest
from morphotex.study.intervals import paired_differences
from morphotex.study.metric import Metric
from morphotex.study.pairing import Changes, Pairing
from morphotex.study.task import Task
from morphotex.study.verdict import DO_NOT_RELY, doubts

_TIE = 1e-6
_FEWEST_GROUPS = 6
#: Most challengers come alone, so the first try may spend most of the risk.
_FIRST_TRY = 0.75
_UNPROVEN = "There is not enough evidence that it beats the champion"


@dataclass(frozen=True)
class Check:
    """One condition of the gate, and a sentence on how it came out."""

    name: str
    passed: bool
    reason: str
    #: The version of the test data that it was made on, if any.
    test: str | None = None


@dataclass(frozen=True)
class Difference:
    """One model's main metric minus another's, on the same samples."""

    value: float
    samples: int
    groups: int
    #: With fewer groups than this, the draws are too alike to show any doubt.
    groups_needed: int
    draws: np.ndarray = field(repr=False)
    #: The factor by which more is better.
    sign: int

    @classmethod
    def between(cls, task: Task, first: pd.DataFrame, second: pd.DataFrame) -> Self:
        """Pair two tables of outcomes by sample."""
        second = second.set_index("sample").loc[first["sample"]].reset_index()
        own, other = task.scores(first.reset_index(drop=True)), task.scores(second)
        groups, needed = first["group"].to_numpy(), max(_FEWEST_GROUPS, 2 * own.strata)
        draws = paired_differences(own.weighted, other.weighted, groups)
        sign = 1 if own.higher_is_better else -1
        return cls(own.value() - other.value(), len(first), len(set(groups)), needed, draws, sign)

    def bounds(self, risk: float) -> tuple[float, float]:
        """Return the lower and the upper bound, each wrong with this chance; NaN with too few groups."""
        if not len(self.draws) or self.groups < self.groups_needed:
            return np.nan, np.nan
        low, high = np.quantile(self.draws, [risk, 1 - risk])
        # The draws alone are too narrow for few groups, and cannot resolve a very small risk.
        reach = -stdtrit(self.groups - 1, risk) * self.draws.std()
        return float(min(low, self.value - reach)), float(max(high, self.value + reach))

    def least_gain(self, risk: float) -> float:
        return min(self.sign * bound for bound in self.bounds(risk))

    def most_gain(self, risk: float) -> float:
        return max(self.sign * bound for bound in self.bounds(risk))

    def spelled(self, risk: float) -> str:
        low, high = self.bounds(risk)
        bounds = f", with one-sided {100 * (1 - risk):.4g}% bounds {low:+.3f} and {high:+.3f}"
        return f"{self.value:+.3f} on {count(self.samples, 'sample')}{'' if np.isnan(low) else bounds}"


@dataclass
class Gate:
    """What a challenger must show.

    Attributes
    ----------
    confidence : float
        That no challenger that is no better replaces a champion, however many are tried.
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

    def beats(self, task: Task, pairing: Pairing, changes: Changes, tries: int = 1) -> Check:
        """Judge a challenger against the champion. It is the last of so many ``tries``."""
        name = "retraining" if changes.is_retraining else "better"
        passed, reason = self._compare(task, pairing, changes, tries)
        return Check(name, passed, reason if passed else f"{reason} {changes}".strip())

    def risk(self, tries: int) -> float:
        """Return the share of the risk that one try may spend; over all tries they add up to the whole."""
        share = _FIRST_TRY if tries == 1 else (1 - _FIRST_TRY) / (tries * (tries - 1))
        return (1 - self.confidence) * share

    def _compare(self, task: Task, pairing: Pairing, changes: Changes, tries: int) -> tuple[bool, str]:
        if changes.only_seed:
            return False, f"{_UNPROVEN}: it has the champion's recipe and data, and a seed changes only luck."
        if not len(pairing.challenger):
            return False, f"{_UNPROVEN}: no sample can be answered by both. Compare them with --test PATH."
        # A gain on one model's samples must not hide a loss on the other's, as when their labels disagree.
        parts = {"": np.ones(len(pairing.challenger), bool)}
        for whose, rows in (("the champion's", pairing.of_champion), ("its", pairing.of_challenger)):
            if rows.any() and not rows.all():
                parts[f" on {whose} own samples"] = rows
        gains = {
            where: Difference.between(task, pairing.challenger[rows], pairing.champion)
            for where, rows in parts.items()
        }
        doubt = (1 - self.confidence) / 2
        for where, gain in gains.items():
            if gain.most_gain(doubt) < -_TIE:
                return False, f"It is worse than the champion{where}: {gain.spelled(doubt)}."
        gain, risk = gains[""], self.risk(tries)
        if changes.is_retraining:
            return True, f"It is a retraining of the champion, and is not shown worse: {gain.spelled(doubt)}."
        if gain.groups < gain.groups_needed:
            return False, (
                f"{_UNPROVEN}: the samples lie in {gain.groups} groups, "
                f"and a comparison needs {gain.groups_needed}."
            )
        if not gain.least_gain(risk) > _TIE:
            again = f" This is try {tries} against this champion on this data, and each raises the bar."
            return False, f"{_UNPROVEN}: {gain.spelled(risk)}.{again if tries > 1 else ''}"
        for where, own in gains.items():
            if own.sign * own.value < -_TIE:
                return False, f"{_UNPROVEN}: it gains {gain.value:+.3f} in all, but {own.value:+.3f}{where}."
        return True, f"It is better than the champion: {gain.spelled(risk)}."
