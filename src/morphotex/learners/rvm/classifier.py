"""The relevance vector machine as an estimator: one sparse Bayesian model a class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from morphotex.learners.kernels.classifier import KernelClassifier
from morphotex.learners.kernels.geometry import Blocks, Geometry
from morphotex.learners.kernels.machine import Centres, Solution, Width
from morphotex.learners.rvm.basis import standardise, warn_if_unfinished
from morphotex.parameters import Count, Positive, Seed


def _moderated_logit(kernel: np.ndarray, model: dict[str, Any]) -> np.ndarray:
    """Return the log odds, shrunk by their posterior variance (MacKay 1992)."""
    design = np.ones((len(kernel), len(model["weights"])))
    design[:, 1:] = (kernel[:, model["vectors"]] - model["means"]) * model["factors"]
    variance = ((design @ model["root"].T) ** 2).sum(axis=1)
    return design @ model["weights"] / np.sqrt(1 + np.pi * variance / 8)


@dataclass(eq=False, repr=False)
class RVMClassifier(KernelClassifier):
    """Relevance vector machine (Tipping 2001), trained sequentially (Tipping and Faul 2003).

    It keeps far fewer vectors than an SVM and has no cost to tune. With more than two classes, each is
    learned against the rest, and the odds are divided by their sum. If ``balanced``, they are first divided
    by the classes' shares of the training rows.

    Parameters
    ----------
    max_iter : int
        The most times that all the candidate vectors are scored. Reaching it gives a warning.
    width, gamma, blocks, balanced, max_centres, random_state
        See `KernelMachine` and `KernelClassifier`.
    """

    width: Width = 1.0
    gamma: Positive | None = None
    blocks: Blocks = "weighted"
    balanced: bool = True
    max_centres: Centres = 3000
    max_iter: Count = 1000
    random_state: Seed = 0

    def _solve(self, kernel: np.ndarray, geometry: Geometry, calibrate: bool) -> Solution:
        from morphotex.learners.rvm.training import train  # Predicting needs no Numba.

        y = geometry.labels.y
        counts = np.bincount(y)
        means, factors = standardise(kernel)
        models: list[dict[str, Any]] = []
        most_scans = 0
        for label in range(len(counts)) if len(counts) > 2 else [1]:
            model, scans = train(kernel, (y == label) * 1.0, int(self.max_iter))
            vectors = model.columns[1:]
            models.append(
                {"vectors": vectors, "means": means[vectors], "factors": factors[vectors]}
                | {"weights": model.weights, "root": model.root, "evidence": model.evidence}
            )
            most_scans = max(most_scans, scans)
        warn_if_unfinished(most_scans, self.max_iter)
        support = np.unique(np.concatenate([model["vectors"] for model in models]))
        for stored in models:
            stored["vectors"] = np.searchsorted(support, stored["vectors"])
        offsets = -np.log(counts) * self.balanced
        return {"support": support, "models": models, "offsets": offsets, "scans": most_scans}

    @property
    def n_iter_(self) -> int:
        """The most iterations that any class took."""
        return self.solution_["scans"]

    def _scores(self, kernel: np.ndarray, solution: Solution) -> np.ndarray:
        logits = np.column_stack([_moderated_logit(kernel, model) for model in solution["models"]])
        if logits.shape[1] == 1:
            logits = np.hstack([np.zeros_like(logits), logits])
        return logits + solution["offsets"]
