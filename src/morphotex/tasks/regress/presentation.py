"""How a report shows a regressor."""

from typing import Any, cast

import numpy as np
import pandas as pd

from morphotex.model.predictors.regressor import NumberPredictor
from morphotex.study.task import Presentation
from morphotex.tasks.regress.scores import NumberScores


class NumberPresentation(Presentation):
    pseudo_group = (
        "a pseudo-group, scored as exactly right for one end and as beyond the worst group for the other"
    )

    @property
    def predictor(self) -> NumberPredictor:
        return cast(NumberPredictor, self.result.model.predictor)

    def output(self) -> str:
        return f"A number. {self.method()}"

    def method(self) -> str:
        return (
            f"Each answer has a {100 * self.predictor.coverage_:g}% prediction interval, from the quantiles "
            "of the errors on training groups that were held out."
        )

    def errors(self) -> np.ndarray:
        return NumberScores(self.result.outcomes).errors

    def worst(self) -> list[int]:
        errors = self.errors()
        return [self.result.outcomes.index[n] for n in np.argsort(-errors, kind="stable") if errors[n]]

    def caption(self, outcome: pd.Series) -> str:
        label, predicted, low, high = map(
            self.predictor.spelled, outcome[["label", "predicted", "low", "high"]]
        )
        return f"{label}, taken for {predicted} ({low} to {high})"

    def plots(self) -> list[Any]:
        from morphotex.tasks.regress.plots import number_plots

        scores = NumberScores(self.result.outcomes)
        return number_plots(scores.truth, scores.predicted)
