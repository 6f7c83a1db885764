"""Relevance vector regression as an estimator."""

from dataclasses import dataclass

import numpy as np

from morphotex.learners.kernels.geometry import Blocks, Geometry
from morphotex.learners.kernels.machine import Centres, Solution, Width
from morphotex.learners.regressor import KernelRegressor
from morphotex.learners.rvm.basis import standardise, warn_if_unfinished
from morphotex.parameters import Count, Positive, Seed


@dataclass(eq=False, repr=False)
class RVMRegressor(KernelRegressor):
    """Relevance vector regression (Tipping 2001), trained sequentially (Tipping and Faul 2003).

    It keeps few vectors, and estimates the noise instead of having a penalty to tune.

    Parameters
    ----------
    max_iter : int
        The most times that all the candidate vectors are scored. Reaching it gives a warning.
    width, gamma, blocks, max_centres, random_state
        See `KernelMachine`.
    """

    width: Width = 1.0
    gamma: Positive | None = None
    blocks: Blocks = "weighted"
    max_centres: Centres = 3000
    max_iter: Count = 1000
    random_state: Seed = 0

    def _solve(self, kernel: np.ndarray, geometry: Geometry, calibrate: bool) -> Solution:
        from morphotex.learners.rvm.training import train_on_numbers  # Predicting needs no Numba.

        means, factors = standardise(kernel)
        model, scans = train_on_numbers(kernel, geometry.labels.targets[:, 0], int(self.max_iter))
        warn_if_unfinished(scans, self.max_iter)
        support = model.columns[1:]
        dual = model.weights[1:] * factors[support]
        intercept = float(model.weights[0] - dual @ means[support])
        return {"support": support, "dual": dual[:, None], "intercept": intercept, "scans": scans}

    @property
    def n_iter_(self) -> int:
        """How many iterations it took."""
        return self.solution_["scans"]
