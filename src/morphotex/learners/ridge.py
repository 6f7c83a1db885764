"""Kernel ridge regression, which tunes and calibrates itself in closed form."""

from dataclasses import dataclass

import numpy as np

from morphotex.learners.kernels.classifier import KernelClassifier
from morphotex.learners.kernels.distances import Distances
from morphotex.learners.kernels.geometry import Blocks, Geometry
from morphotex.learners.kernels.low_rank import Nystroem
from morphotex.learners.kernels.machine import Centres, KernelMachine, Solution, Width
from morphotex.learners.kernels.stacking import stacked
from morphotex.learners.kernels.tuned_ridge import Dual, Primal, tuned_ridge
from morphotex.learners.regressor import KernelRegressor
from morphotex.parameters import Positive, Seed


class _KernelRidge(KernelMachine):
    alpha: float | None
    stacked: bool

    def _learn(self, geometry: Geometry, calibrate: bool) -> Solution:
        gammas = self._gammas(geometry)
        kernel, solution = geometry.training.kernel(gammas, geometry.weights), {}
        if geometry.low_rank:
            nystroem = Nystroem(kernel, geometry.centre_rows)
            fit = tuned_ridge(Primal(nystroem.features, geometry.labels, geometry.seed), self.alpha)
            fit = fit._replace(weights=nystroem.dual(fit.weights))
        else:
            fit = tuned_ridge(Dual(kernel, geometry.labels), self.alpha)
            if self.stacked and (stack := stacked(fit, geometry, gammas, self.alpha)):
                fit, solution = stack.fit, {"weights": stack.block_weights}
        support = np.arange(len(geometry.centre_rows))
        own = {"support": support, "dual": fit.weights, "intercept": fit.intercept, "alpha": fit.alpha}
        return solution | own | ({"held_out": (fit.scores, fit.tested)} if calibrate else {})

    def _scores_at(
        self, distances: Distances, gammas: np.ndarray, weights: np.ndarray, solution: Solution
    ) -> np.ndarray:
        if (duals := solution["dual"]).ndim == 2:
            return super()._scores_at(distances, gammas, weights, solution)
        alone = np.eye(len(duals))
        parts = (distances.kernel(gammas, alone[block]) @ duals[block] for block in np.flatnonzero(weights))
        return sum(parts, solution["intercept"])

    def summary(self) -> dict[str, float]:
        """Return the kernel's numbers and the penalty."""
        return super().summary() | {"alpha": self.solution_["alpha"]}


@dataclass(eq=False, repr=False)
class KernelRidgeClassifier(_KernelRidge, KernelClassifier):
    """Kernel ridge regression on class indicators (Rifkin, Yeo and Poggio 2003).

    The scores that each group would get if it were left out come in closed form. They choose the penalty
    and calibrate the probabilities, so one fit does the work of an inner cross-validation.

    Parameters
    ----------
    alpha : float or None
        The ridge penalty. ``None`` chooses it between 0.001 and 10.
    width, gamma, blocks, balanced, max_centres, random_state
        See `KernelMachine` and `KernelClassifier`.
    stacked : bool
        Also fit each block alone, and stack those fits. This is not done above ``max_centres`` rows.
    """

    calibrated = True

    alpha: Positive | None = None
    width: Width = 1.0
    gamma: Positive | None = None
    blocks: Blocks = "weighted"
    balanced: bool = True
    max_centres: Centres = 3000
    random_state: Seed = 0
    stacked: bool = False


@dataclass(eq=False, repr=False)
class KernelRidgeRegressor(_KernelRidge, KernelRegressor):
    """Kernel ridge regression, whose penalty is chosen by leaving out each group in closed form.

    Parameters
    ----------
    alpha : float or None
        The ridge penalty. ``None`` chooses it between 0.001 and 10.
    width, gamma, blocks, max_centres, random_state
        See `KernelMachine`.
    stacked : bool
        See `KernelRidgeClassifier`.
    """

    alpha: Positive | None = None
    width: Width = 1.5
    gamma: Positive | None = None
    blocks: Blocks = "weighted"
    max_centres: Centres = 3000
    random_state: Seed = 0
    stacked: bool = False
