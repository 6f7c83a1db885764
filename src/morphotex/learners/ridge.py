"""Kernel ridge regression on class indicators, which tunes and calibrates itself in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce
from operator import iadd

import numpy as np

from morphotex.folds import inner_splits
from morphotex.learners.kernels.cholesky import solve
from morphotex.learners.kernels.classifier import Centres, KernelClassifier, Solution, Width
from morphotex.learners.kernels.distances import CHUNK_ROWS
from morphotex.learners.kernels.geometry import Blocks, Geometry
from morphotex.learners.kernels.labels import Labels
from morphotex.learners.kernels.least_squares import RidgeFit
from morphotex.learners.kernels.low_rank import Nystroem
from morphotex.parameters import Positive, Seed

_ALPHAS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_FIRST_ALPHA = _ALPHAS.index(0.03)
_LOW_RANK_FOLDS = 3
_FEWEST_GROUPS_FOR_BIAS = 20


def _choose_alpha(errors: Callable[[float], np.ndarray]) -> float:
    """Walk along the penalties while the groups' ``errors`` fall by more than two standard errors.

    The margin is there because squared error is least at a larger penalty than gives the best accuracy.
    """
    place = _FIRST_ALPHA
    for step in (-1, 1):
        while 0 <= place + step < len(_ALPHAS):
            gains = errors(_ALPHAS[place]) - errors(_ALPHAS[place + step])
            if gains.sum() <= 2 * np.sqrt(len(gains)) * gains.std():
                break
            place += step
    return _ALPHAS[place]


class _Exact:
    """Every row is a centre, and each group is left out in turn."""

    def __init__(self, kernel: np.ndarray, labels: Labels) -> None:
        self._kernel, self._labels = kernel, labels
        self._duals: dict[float, np.ndarray] = {}
        self.tested = np.flatnonzero(labels.testable)

    def residuals(self, alpha: float) -> np.ndarray:
        fit = RidgeFit(self._kernel, self._labels, alpha)
        self._duals[alpha] = fit.dual
        return fit.left_out_residuals()[self.tested]

    def weights(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the dual weights and the intercept at a penalty whose `residuals` have been asked for."""
        return self._duals[alpha], self._duals[alpha].sum(axis=0)


class _LowRank:
    """A sample of rows are centres. Folds of groups, each with its normal equations, are left out in turn."""

    def __init__(self, kernel: np.ndarray, geometry: Geometry) -> None:
        labels = self._labels = geometry.labels
        self._nystroem = Nystroem(kernel, geometry.centre_rows)
        splits = inner_splits(labels.y, labels.groups, _LOW_RANK_FOLDS, geometry.seed)
        self._folds = [test for _, test in splits]
        self.tested = np.concatenate([np.empty(0, np.intp), *self._folds])
        untested = np.setdiff1d(np.arange(len(labels.y)), self.tested)
        self._parts = [self._equations(rows) for rows in (*self._folds, untested) if len(rows)]

    def _equations(self, rows: np.ndarray) -> np.ndarray:
        """Return the weighted products of (features, 1, targets) over ``rows``."""
        features, labels = self._nystroem.features, self._labels
        size = features.shape[1] + 1 + labels.targets.shape[1]
        products = np.zeros((size, size))
        for chunk in np.array_split(rows, 1 + len(rows) // CHUNK_ROWS):
            table = np.column_stack([features[chunk], np.ones(len(chunk)), labels.targets[chunk]])
            table *= np.sqrt(labels.weights[chunk, None])
            products += table.T @ table
        return products

    def _coefficients(self, parts: list[np.ndarray], alpha: float) -> np.ndarray:
        size = self._nystroem.features.shape[1] + 1
        return solve(
            lambda: reduce(iadd, (p[:size, :size] for p in parts), np.zeros((size, size))),
            alpha,
            reduce(
                np.add,
                (part[:size, size:] for part in parts),
                np.zeros((size, self._labels.targets.shape[1])),
            ),
        )

    def residuals(self, alpha: float) -> np.ndarray:
        residuals = self._labels.targets.copy()
        for fold, rows in enumerate(self._folds):
            coefficients = self._coefficients(self._parts[:fold] + self._parts[fold + 1 :], alpha)
            scores = self._nystroem.features @ coefficients[:-1].astype(np.float32)
            residuals[rows] -= scores[rows] + coefficients[-1]
        return residuals[self.tested]

    def weights(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        coefficients = self._coefficients(self._parts, alpha)
        return self._nystroem.dual(coefficients[:-1]), coefficients[-1]


@dataclass(eq=False, repr=False)
class KernelRidgeClassifier(KernelClassifier):
    """Kernel ridge regression on class indicators (Rifkin, Yeo and Poggio 2003).

    The scores that each group would get if it were left out come in closed form. They choose the penalty
    and calibrate the probabilities, so one fit does the work of an inner cross-validation.

    Parameters
    ----------
    alpha : float or None
        The ridge penalty. ``None`` chooses it between 0.001 and 10.
    width, gamma, blocks, balanced, max_centres, random_state
        See `KernelClassifier`.
    """

    calibrated = True

    alpha: Positive | None = None
    width: Width = 1.0
    gamma: Positive | None = None
    blocks: Blocks = "weighted"
    balanced: bool = True
    max_centres: Centres = 3000
    random_state: Seed = 0

    def _solve(self, kernel: np.ndarray, geometry: Geometry, calibrate: bool) -> Solution:
        labels = geometry.labels
        ridge = _LowRank(kernel, geometry) if geometry.low_rank else _Exact(kernel, labels)
        residuals, tested = cache(ridge.residuals), ridge.tested
        weights, groups = labels.weights[tested], np.unique(labels.group_of[tested], return_inverse=True)[1]

        def errors(alpha: float) -> np.ndarray:
            return np.bincount(groups, weights * (residuals(alpha) ** 2).sum(axis=1), minlength=1)

        alpha = float(self.alpha or _choose_alpha(errors))
        scores, bias = labels.targets[tested] - residuals(alpha), np.zeros(1)
        if len(tested) == len(labels.y) and labels.count_groups(tested) >= _FEWEST_GROUPS_FOR_BIAS:
            # Weights hardly move a fit that nearly interpolates, so new rows would lean to large classes.
            bias = np.average(residuals(alpha), axis=0, weights=weights)
        dual, intercept = ridge.weights(alpha)
        solution = {
            "support": np.arange(len(dual)),
            "dual": dual,
            "intercept": intercept + bias,
            "alpha": alpha,
        }
        return solution | {"held_out": (scores + bias, tested)} if calibrate else solution

    def summary(self) -> dict[str, float]:
        """Return the kernel's numbers and the penalty."""
        return super().summary() | {"alpha": self.solution_["alpha"]}
