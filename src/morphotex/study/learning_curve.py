"""Would more samples help? The score of models that were given only part of their training groups."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.data.findings import Finding
from morphotex.errors import InputError
from morphotex.model.model import Model
from morphotex.study.evaluation import CrossValidation
from morphotex.study.metric import Metric
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.task import Task
from morphotex.study.trainer import Trainer
from morphotex.study.variants import variant_scores

Shares = Annotated[Sequence[Annotated[float, Field(gt=0, lt=1)]], Field(min_length=1, max_length=20)]

_FEWEST_GROUPS = 2
#: A gain that cannot be larger than this is not worth collecting more for.
_SMALL_GAIN = 0.02


@dataclass
class LearningCurve(CrossValidation):
    """Cross-validation in which each fold is fitted again on ``shares`` of its training groups.

    Every size is tested on the same held-out samples. The run's own score and model use all the data.
    """

    shares: Shares = (0.125, 0.25, 0.5, 0.75)

    def inspect(self, trainer: Trainer, model: Model, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        strata, groups, points = trainer.dataset.target.strata[train], trainer.dataset.groups[train], {}
        for share in self.shares:
            rows = train[thinned(strata, groups, share, (model.recipe.seed, int(test[0])))]
            if len(rows) < len(train):
                with suppress(InputError):  # Too few samples for this recipe; `review` says so.
                    points[share] = len(rows), trainer.outcomes(trainer.fit(model.recipe, rows), test)
        return {"learning_curve": points | {1.0: (len(train), None)}}

    def review(self, trainer: Trainer, result: Result) -> Result:
        by_fold = [fold.notes["learning_curve"] for fold in result.folds]
        shares = sorted(set.intersection(*map(set, by_fold)))
        table = pd.DataFrame(
            [_point(trainer.task, result, share, [p[share] for p in by_fold]) for share in shares]
        )
        message = _advice(table, result.main_metric, result.score)
        if missing := sorted(set(self.shares) - set(shares)):
            listed = ", ".join(f"{share:g}" for share in missing)
            message += f" The data is too small for this recipe to be tried on shares of {listed}."
        caption = (
            "Each fold's recipe, fitted on fewer of its training groups and tested on the same held-out "
            "samples. The gain is what the full training set adds; all intervals are 95%."
        )
        plot = Plot("training_samples", result.main_metric, "low", "high")
        curve = Exhibit("learning_curve", "Would more samples help?", table, caption, plot)
        return result.adding(curve, Finding("learning_curve", message))


def thinned(strata: np.ndarray, groups: np.ndarray, share: float, seed: Any) -> np.ndarray:
    """Return which rows to keep: ``share`` of each class's groups. A larger share holds a smaller one's."""
    names, group_of = np.unique(groups, return_inverse=True)
    turn_of = np.random.default_rng(seed).permutation(len(names))[group_of]
    kept = np.zeros(len(groups), bool)
    for stratum in np.unique(strata):
        turns = np.unique(turn_of[strata == stratum])
        kept |= np.isin(turn_of, turns[: max(ceil(share * len(turns)), _FEWEST_GROUPS)])
    return kept


def _point(task: Task, result: Result, share: float, folds: list[tuple[int, Any]]) -> dict[str, float]:
    sizes, tables = zip(*folds, strict=True)
    scores = variant_scores(task, result, tables if share < 1 else (), "gain")
    return {"share": share, "training_samples": round(np.mean(sizes))} | scores


def _advice(table: pd.DataFrame, metric: str, score: Metric) -> str:
    """Judge by the last doubling of the data, since the next one seldom gives more."""
    smaller, full = table.iloc[:-1], table.iloc[-1]
    if smaller.empty:
        return "There is no learning curve."
    half = smaller.iloc[np.argmin(np.abs(smaller["share"] - 0.5))]
    if half["gain_low"] > 0:
        answer = "More samples would probably help"
    elif not score.beats_chance:
        answer = "The model has not been shown to beat chance, so the curve cannot say if more would help"
    elif half["gain_high"] < _SMALL_GAIN * score.scale:
        answer = "More samples of the same kind would add little"
    else:
        answer = "The data cannot tell whether more samples would help"
    return (
        f"{answer}: going from {half['training_samples']:.0f} to {full['training_samples']:.0f} training "
        f"samples changed {metric} by {half['gain']:+.3f} (95% interval {half['gain_low']:+.3f} to "
        f"{half['gain_high']:+.3f})."
    )
