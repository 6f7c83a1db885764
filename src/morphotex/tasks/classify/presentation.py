"""How a report shows a classifier."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from morphotex.errors import abridge
from morphotex.model.predictors.classifier import ClassPredictor
from morphotex.study.pairing import sample_table
from morphotex.study.task import Presentation, Scored, build_task
from morphotex.tasks.classify.labels import at_equal_shares
from morphotex.tasks.classify.scores import ClassScores


class ClassPresentation(Presentation):
    def output(self) -> str:
        predictor = cast(ClassPredictor, self.result.model.predictor)
        population = _population(predictor, self.result.recipe.task.params.get("prevalence"))
        return (
            f"A probability for each class, {population}. {_rule(predictor)}. "
            "No samples were added or removed to balance the classes."
        )

    def worst(self) -> list[int]:
        scores = ClassScores(self.result.outcomes)
        given = at_equal_shares(self.result, scores)[np.arange(len(scores.truth)), scores.truth]
        order = np.argsort(given, kind="stable")
        return [scores.outcomes.index[i] for i in order if scores.predicted[i] != scores.truth[i]]

    def caption(self, outcome: pd.Series) -> str:
        predicted = outcome["predicted"]
        return f"{outcome['label']}, taken for {predicted} ({outcome[f'p_{predicted}']:.2f})"

    def plots(self) -> list[Any]:
        from morphotex.tasks.classify.plots import class_plots

        result = self.result
        task, samples = (
            build_task(result.recipe, result.model.catalog),
            sample_table(result.dataset, result.fold_of),
        )
        run = Scored("model", task, result.outcomes, result.metrics, samples, result.is_study)
        return class_plots(ClassScores(result.outcomes, task.positive), self.curves([run]))

    @classmethod
    def curves(cls, runs: Sequence[Scored], positive: str | None = None) -> list[Any]:
        from morphotex.tasks.classify.curve_plots import curve_plots

        return curve_plots(runs, positive or runs[0].task.positive)


def _population(predictor: ClassPredictor, chosen: object) -> str:
    if predictor.prevalence_ is None:
        return "not adjusted to any prevalence"
    shares = _by_class(predictor, predictor.prevalence_)
    if chosen is None:
        return f"calibrated at the training data's prevalence ({shares})"
    return f"stated at a chosen prevalence ({shares}); cross-validation scores them at that of the data"


def _rule(predictor: ClassPredictor) -> str:
    thresholds, two = predictor.thresholds(), len(predictor.classes_) == 2
    if (threshold := predictor.summary().get("threshold")) is not None:
        called = f"'{predictor.positive_}' is called from {'' if two else 'about '}{threshold:.3g}"
        return f"{called}, a threshold set on training data"
    if np.ptp(thresholds) < 1e-9:
        return "The most probable class is the label"
    if two:
        return f"'{predictor.classes_[int(thresholds.argmin())]}' is called from {thresholds.min():.3g}"
    return (
        "The label is the class whose probability is highest in proportion to its threshold "
        f"({_by_class(predictor, thresholds)})"
    )


def _by_class(predictor: ClassPredictor, values: np.ndarray) -> str:
    return abridge(
        [f"{name} {value:.3g}" for name, value in zip(predictor.classes_, values, strict=True)], 12
    )
