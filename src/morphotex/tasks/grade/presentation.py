"""How a report shows a grader."""

from typing import Any, cast

import numpy as np

from morphotex.errors import abridge
from morphotex.model.predictors.regressor import GradePredictor
from morphotex.tasks.grade.scores import GradeScores
from morphotex.tasks.regress.presentation import NumberPresentation


class GradePresentation(NumberPresentation):
    pseudo_group = (
        "a pseudo-group, worse than chance and the worst group for one end, and right for the other"
    )

    @property
    def grades(self) -> list[str]:
        return cast(GradePredictor, self.predictor).grades_

    def output(self) -> str:
        return f"A grade. {self.method()}"

    def method(self) -> str:
        return (
            f"The grades ({abridge(self.grades, 12)}, in that order) were taken as equal steps. The score "
            "was cut so that held-out training samples got each grade as often as it occurs. Kappa has "
            f"quadratic weights. {super().method()}"
        )

    def errors(self) -> np.ndarray:
        return GradeScores(self.result.outcomes).errors

    def plots(self) -> list[Any]:
        from morphotex.tasks.confusion import confusion_plot
        from morphotex.tasks.regress.plots import bland_altman

        scores, counts = GradeScores(self.result.outcomes), np.zeros((len(self.grades),) * 2)
        np.add.at(counts, (scores.truth.astype(int), scores.predicted.astype(int)), 1)
        note = "Grades are numbered from 0, and a point's area is its count."
        return [confusion_plot(counts, self.grades), bland_altman(scores.truth, scores.predicted, note)]
