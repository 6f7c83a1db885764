"""How a report shows a classifier."""

from typing import Any

import numpy as np
import pandas as pd

from morphotex.study.task import Presentation
from morphotex.tasks.classify.scores import ClassScores


class ClassPresentation(Presentation):
    def output(self) -> str:
        rule = "the most probable class is the label"
        if (threshold := self.result.model.predictor.summary().get("threshold")) is not None:
            rule = f"the positive class is called from {threshold:.3g}, a threshold set on training data"
        return (
            f"A probability for each class; {rule}. No samples were added or removed to balance the classes."
        )

    def worst(self) -> list[int]:
        scores = ClassScores(self.result.outcomes)
        order = np.argsort(scores.probabilities[np.arange(len(scores.truth)), scores.truth], kind="stable")
        return [scores.outcomes.index[i] for i in order if scores.predicted[i] != scores.truth[i]]

    def caption(self, outcome: pd.Series) -> str:
        predicted = outcome["predicted"]
        return f"{outcome['label']}, taken for {predicted} ({outcome[f'p_{predicted}']:.2f})"

    def plots(self) -> list[Any]:
        from morphotex.tasks.classify.plots import class_plots

        return class_plots(ClassScores(self.result.outcomes, self.result.recipe.task.params.get("positive")))
