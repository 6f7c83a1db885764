"""The arithmetic of promotion. Ties go to the champion."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from morphotex.data.findings import Finding
from morphotex.errors import ConfigError, suggest
from morphotex.study.difference import Difference
from morphotex.study.metric import Metric
from morphotex.study.pairing import Changes, Pairing
from morphotex.study.task import Task
from morphotex.study.verdict import DO_NOT_RELY, doubts

_TIE = 1e-6
#: Most challengers come alone, so the first try may spend most of the risk.
_FIRST_TRY = 0.75
_UNPROVEN = "There is not enough evidence that it beats the champion"


@dataclass(frozen=True)
class Check:
    """One condition of the gate, and a sentence on how it came out."""

    name: str
    passed: bool
    reason: str
    #: If it was made on test data, the hashes of a few of its samples, by which the data is known again.
    test: tuple[str, ...] = ()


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
        return Check(
            "above_chance",
            passed,
            f"{where}, {score}, {outcome} chance ({score.chance:.{score.decimals()}f}).",
        )

    def reliable(self, findings: Iterable[Finding], where: str = "") -> Check:
        if found := doubts(findings):
            return Check("reliable", False, f"{DO_NOT_RELY}{where} ({found[0].kind}). {found[0].message}")
        return Check("reliable", True, f"The audit found no reason to doubt the score{where}.")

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
        doubt, sign = (1 - self.confidence) / 2, task.scores.sign()
        for where, gain in gains.items():
            if max(sign * bound for bound in gain.bounds(doubt)) < -_TIE:
                return False, f"It is worse than the champion{where}: {gain.spelled(doubt)}."
        gain, risk = gains[""], self.risk(tries)
        if changes.is_retraining:
            return True, f"It is a retraining of the champion, and is not shown worse: {gain.spelled(doubt)}."
        if gain.groups < gain.groups_needed:
            return False, (
                f"{_UNPROVEN}: the samples lie in {gain.groups} groups, "
                f"and a comparison needs {gain.groups_needed}."
            )
        if not min(sign * bound for bound in gain.bounds(risk)) > _TIE:
            again = f" This is try {tries} against this champion on this data, and each raises the bar."
            return False, f"{_UNPROVEN}: {gain.spelled(risk)}.{again if tries > 1 else ''}"
        for where, own in gains.items():
            if sign * own.value < -_TIE:
                return False, f"{_UNPROVEN}: it gains {gain.value:+.3f} in all, but {own.value:+.3f}{where}."
        return True, f"It is better than the champion: {gain.spelled(risk)}."
