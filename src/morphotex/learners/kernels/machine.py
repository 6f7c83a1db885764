"""What the kernel learners share: the kernel's parameters, its stored form, and reuse between trials."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils.validation import check_is_fitted, validate_data

from morphotex.columns import Columns
from morphotex.learners.balance import integer_seed
from morphotex.learners.base import HeldOut, Holdout
from morphotex.learners.kernels.distances import CHUNK_ROWS, Distances
from morphotex.learners.kernels.geometry import Blocks, Geometry
from morphotex.learners.kernels.labels import Labels
from morphotex.learners.training_set import input_rules
from morphotex.parameters import Seed

Width = Annotated[float, Field(ge=1e-3, le=1e3)]
Centres = Annotated[int, Field(ge=10, le=20_000)]
#: Plain arrays. ``support`` numbers the centres that are needed, and ``temperature`` softens the scores.
Solution = dict[str, Any]


class KernelMachine:
    """A learner on a weighted sum of Gaussian kernels, one for each block of columns.

    A subclass writes `_solve` and `_scores`, or `_learn` and `_scores_at`. It takes these parameters.

    Parameters
    ----------
    width : float
        Each block's σ, as a multiple of its median non-zero distance between training rows.
    gamma : float or None
        If given, the kernel is ``exp(-gamma * d²)`` on all the columns; ``width`` and ``blocks`` are ignored.
    blocks : {"weighted", "equal", "joined"}
        Learn the blocks' weights, weigh them equally, or use one kernel on all the columns.
    max_centres : int
        With more training rows than this, a sample of this size carries the kernel.
    random_state : int, RandomState or None
        Seeds that sample and any inner folds.

    Attributes
    ----------
    block_weights_ : dict
        The weight of each block, by name. They sum to 1.
    support_ : ndarray
        The training rows that the model keeps as vectors.
    """

    width: float
    gamma: float | None
    blocks: Blocks
    max_centres: int
    random_state: Seed

    def _solve(self, kernel: np.ndarray, geometry: Geometry, calibrate: bool) -> Solution:
        """Learn from the float32 (rows, centres) ``kernel``, which may be overwritten.

        To ``calibrate``, add ``held_out``: the scores of some rows while they were held out, and those rows.
        """
        raise NotImplementedError

    def _scores(self, kernel: np.ndarray, solution: Solution) -> np.ndarray:
        """Return (rows, outputs) scores, given the kernel between rows and the solution's support."""
        return kernel @ solution["dual"] + solution["intercept"]

    def _learn(self, geometry: Geometry, calibrate: bool) -> Solution:
        """Solve on the sum of the blocks' kernels. An override may add the ``weights`` that it ends with."""
        return self._solve(
            geometry.training.kernel(self._gammas(geometry), geometry.weights), geometry, calibrate
        )

    def _scores_at(
        self, distances: Distances, gammas: np.ndarray, weights: np.ndarray, solution: Solution
    ) -> np.ndarray:
        """Return the scores of rows, given their distances to all the centres or to the support."""
        kernel = distances.kernel(gammas, weights)
        is_support = distances.centres is getattr(self, "vectors_", None)
        return self._scores(kernel if is_support else kernel.take(solution["support"], axis=1), solution)

    def _geometry(self, X: np.ndarray, labels: Labels, columns: Columns) -> Geometry:
        blocks = self.blocks if self.gamma is None else "joined"
        return Geometry(X, labels, columns, blocks, self.max_centres, integer_seed(self.random_state))

    def _gammas(self, geometry: Geometry) -> np.ndarray:
        return geometry.gammas(self.width) if self.gamma is None else np.array([float(self.gamma)])

    def _fit_kernel(self, X: np.ndarray, labels: Labels, columns: Columns) -> HeldOut | None:
        """Learn, and return the scores of any rows that were held out on the way."""
        geometry = self._geometry(X, labels, columns)
        self.gammas_ = self._gammas(geometry)
        self.solution_ = self._learn(geometry, True)
        self.weights_ = self.solution_.pop("weights", geometry.weights)
        self.block_weights_ = dict(zip(geometry.names, self.weights_.tolist(), strict=True))
        self.block_columns_, self.origin_ = geometry.blocks, geometry.origin
        self.support_ = geometry.centre_rows[self.solution_["support"]]
        self.vectors_ = geometry.training.centres[self.solution_["support"]]
        return self.solution_.pop("held_out", None)

    def _distances(self, X: np.ndarray) -> Distances:
        # In float64, a row's answer does not depend on the rows that come with it.
        return Distances(X, self.origin_, self.vectors_, self.block_columns_, np.float64, keep=False)

    def similarities(self, X: ArrayLike) -> np.ndarray:
        """Return the kernel, from 0 to 1, between each row of ``X`` and each training row in ``support_``."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **input_rules(self))
        return self._distances(rows).kernel(self.gammas_, self.weights_)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        chunks = (X[start : start + CHUNK_ROWS] for start in range(0, len(X), CHUNK_ROWS))
        fitted = self.gammas_, self.weights_, self.solution_
        return np.concatenate([self._scores_at(self._distances(chunk), *fitted) for chunk in chunks])

    def _holdout_outputs(self, holdout: Holdout, labels: Labels, balanced: bool = False) -> np.ndarray:
        """Return uncalibrated scores. Distances and block weights are found once for all trials."""
        key = ("kernel", self.gamma is None, self.blocks, balanced, self.max_centres, self.random_state)
        if key not in holdout.memo:
            geometry = self._geometry(holdout.X, labels, holdout.columns)
            holdout.memo[key] = geometry, geometry.distances_from(holdout.X_test)
        geometry, test = holdout.memo[key]
        return self._scores_at(test, self._gammas(geometry), geometry.weights, self._learn(geometry, False))

    def summary(self) -> dict[str, float]:
        """Return the count of vectors, and σ and gamma of the block that weighs most."""
        gamma = float(self.gammas_[self.weights_.argmax()])
        numbers = {"sigma": (2 * gamma) ** -0.5, "gamma": gamma, "vectors": len(self.support_)}
        if len(self.weights_) > 1:
            numbers |= {f"weight.{name}": weight for name, weight in self.block_weights_.items()}
        return numbers
