"""What grading asks of its data, and what it measures."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset
from morphotex.data.scales import grade_order
from morphotex.data.tables.readers import classes_called
from morphotex.data.targets import Grades
from morphotex.model.model import Model
from morphotex.model.predictors.regressor import GradePredictor, NumberPredictor
from morphotex.study.metric import Metric
from morphotex.study.task import Part
from morphotex.tasks.features import refuse_measurements, spelled_as
from morphotex.tasks.grade.presentation import GradePresentation
from morphotex.tasks.grade.scores import PLACES, GradeScores, disagreements
from morphotex.tasks.regress.task import Regression


@dataclass
class Grading(Regression):
    """``order`` lists the grades from lowest to highest, where their names do not say."""

    order: list[str | int | float] | None = None

    loss = "the mean absolute error, in grades, rises"
    target, predictor, scores, presentation = Grades, GradePredictor, GradeScores, GradePresentation

    def on_scale(self, dataset: Dataset, model: Model | None) -> Dataset:
        if model:
            grades = cast(GradePredictor, model.predictor).grades_
            return replace(spelled_as(grades, dataset), order=tuple(grades))
        if self.order is None:
            refuse_measurements(dataset)
        return replace(dataset, order=tuple(grade_order(dataset.classes, self.order)))

    def outcomes(self, predictor: NumberPredictor, part: Part) -> pd.DataFrame:
        truth = pd.Index(cast(GradePredictor, predictor).grades_).get_indexer(part.target.y)
        return _outcomes(predictor, truth, predictor.scores(part.inputs))

    def spell_calls(self, dataset: Dataset, model: Model | None = None) -> dict[str, str]:
        if model:
            return classes_called(dataset, cast(GradePredictor, model.predictor).grades_)
        hint = " If it is a grade that no sample has, list the whole scale in task.order."
        return classes_called(dataset, grade_order(dataset.classes, self.order), hint=hint)

    def called(self, predictor: GradePredictor, outcomes: pd.DataFrame, calls: np.ndarray) -> pd.DataFrame:
        return outcomes.assign(predicted=calls, predicted_place=list(map(predictor.grades_.index, calls)))

    def agreement(self, outcomes: pd.DataFrame, called: pd.DataFrame) -> dict[str, Metric]:
        return {"kappa": GradeScores(called.assign(label_place=outcomes["predicted_place"])).main()}

    def pooled(self, predictor: GradePredictor, outcomes: pd.DataFrame) -> pd.DataFrame:
        groups = outcomes.groupby("group")
        truth, scores = groups["label_place"].first(), groups["score"].mean()
        return _outcomes(predictor, truth.to_numpy(), scores.to_numpy()).assign(group=scores.index)

    def trial_score(self, truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The cuts give each grade as often as it occurs, so here the scores' ranks take their place."""
        if np.isnan(scores).any() or not np.ptp(truth) or not np.ptp(scores):
            return np.where(np.isnan(scores), np.nan, 0)
        given = np.sort(truth)[np.searchsorted(np.sort(scores), scores)]
        by_chance = disagreements(truth, given, np.ones((1, len(truth))))[1] / len(truth)
        return 1 - (truth - given) ** 2 / by_chance


def _outcomes(predictor: NumberPredictor, truth: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    places = np.vstack([truth.astype(int), predictor.decide(scores)])
    names = dict(zip(("label", "predicted", "low", "high"), predictor.named(places), strict=True))
    return pd.DataFrame(names | {"score": scores} | dict(zip(PLACES, places, strict=True)))
