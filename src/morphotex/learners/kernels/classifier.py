"""What the kernel classifiers share."""

import numpy as np

from morphotex.columns import Columns
from morphotex.learners.balance import row_weights
from morphotex.learners.base import Classifier, Holdout
from morphotex.learners.kernels.labels import Labels
from morphotex.learners.kernels.machine import KernelMachine
from morphotex.learners.temperature import fit_temperature, tempered


class KernelClassifier(KernelMachine, Classifier):
    """A `KernelMachine` that gives probabilities. If ``balanced``, each class counts the same."""

    balanced: bool

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        labels = Labels(y, groups, row_weights(y, self.balanced))
        if held_out := self._fit_kernel(X, labels, columns):
            scores, rows = held_out
            self.solution_["temperature"] = fit_temperature(scores, y[rows], labels.weights[rows])
            self._held_out = tempered(scores, self.solution_["temperature"]), rows

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        return tempered(self._outputs(X), self.solution_.get("temperature", 1.0))

    def holdout_scores(self, holdout: Holdout) -> np.ndarray:
        """Return uncalibrated scores. Distances and block weights are found once for all trials."""
        labels = Labels(holdout.y, holdout.groups, row_weights(holdout.y, self.balanced))
        return self._holdout_outputs(holdout, labels, self.balanced)
