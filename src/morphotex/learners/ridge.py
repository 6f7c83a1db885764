"""Kernel ridge regression, which tunes and calibrates itself in closed form."""

from dataclasses import dataclass

import numpy as np

from morphotex.learners.kernels.classifier import KernelClassifier
from morphotex.learners.kernels.geometry import Blocks, Geometry
from morphotex.learners.kernels.low_rank import Nystroem
from morphotex.learners.kernels.machine import Centres, KernelMachine, Solution, Width
from morphotex.learners.kernels.tuned_ridge import Dual, Primal, tuned_ridge
from morphotex.learners.regressor import KernelRegressor
from morphotex.parameters import Positive, Seed


class _KernelRidge(KernelMachine):
    alpha: float | None

    def _solve(self, kernel: np.ndarray, geometry: Geometry, calibrate: bool) -> Solution:
        if geometry.low_rank:
            nystroem = Nystroem(kernel, geometry.centre_rows)
            fit = tuned_ridge(Primal(nystroem.features, geometry.labels, geometry.seed), self.alpha)
            dual = nystroem.dual(fit.weights)
        else:
            dual = (fit := tuned_ridge(Dual(kernel, geometry.labels), self.alpha)).weights
        solution = {
            "support": np.arange(len(dual)),
            "dual": dual,
            "intercept": fit.intercept,
            "alpha": fit.alpha,
        }
        return solution | {"held_out": (fit.scores, fit.tested)} if calibrate else solution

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
    """

    calibrated = True

    alpha: Positive | None = None
    width: Width = 1.0
    gamma: Positive | None = None
    blocks: Blocks = "weighted"
    balanced: bool = True
    max_centres: Centres = 3000
    random_state: Seed = 0


@dataclass(eq=False, repr=False)
class KernelRidgeRegressor(_KernelRidge, KernelRegressor):
    """Kernel ridge regression, whose penalty is chosen by leaving out each group in closed form.

    Parameters
    ----------
    alpha : float or None
        The ridge penalty. ``None`` chooses it between 0.001 and 10.
    width, gamma, blocks, max_centres, random_state
        See `KernelMachine`.
    """

    alpha: Positive | None = None
    width: Width = 1.5
    gamma: Positive | None = None
    blocks: Blocks = "weighted"
    max_centres: Centres = 3000
    random_state: Seed = 0
