"""What grading asks of its data, and what it measures."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset
from morphotex.data.scales import grade_order
from morphotex.data.targets import Grades
from morphotex.model.model import Model
from morphotex.model.predictors.regressor import GradePredictor, NumberPredictor
from morphotex.study.task import Part
from morphotex.tasks.features import refuse_measurements, spelled_as
from morphotex.tasks.grade.presentation import GradePresentation
from morphotex.tasks.grade.scores import PLACES, GradeScores, quadratic_kappa
from morphotex.tasks.regress.task import Regression


@dataclass
class Grading(Regression):
    """``order`` lists the grades from lowest to highest, where their names do not say."""

    order: list[str | int | float] | None = None

    loss = "the mean absolute error, in grades, rises"
    target, predictor, scores, presentation = Grades, GradePredictor, GradeScores, GradePresentation

    def on_scale(self, dataset: Dataset, model: Model | None) -> Dataset:
        if model:
            return spelled_as(cast(GradePredictor, model.predictor).grades_, dataset)
        if self.order is None:
            refuse_measurements(dataset)
        grade_order(dataset.classes, self.order)
        return dataset

    def outcomes(self, predictor: NumberPredictor, part: Part) -> pd.DataFrame:
        scores = predictor.scores(part.inputs)
        places = np.vstack([predictor.numbers(part.target).astype(int), predictor.decide(scores)])
        names = dict(zip(("label", "predicted", "low", "high"), predictor.named(places), strict=True))
        return pd.DataFrame(names | {"score": scores} | dict(zip(PLACES, places, strict=True)))

    def trial_score(self, truth: np.ndarray, scores: np.ndarray) -> float:
        """The cuts give each grade as often as it occurs, so here the scores' ranks take their place."""
        if np.isnan(scores).any():
            return np.nan
        if not np.ptp(truth) or not np.ptp(scores):
            return 0.0
        ranks = np.searchsorted(np.sort(scores), scores)
        return float(quadratic_kappa(truth, np.sort(truth)[ranks], np.ones((1, len(truth))))[0])
