"""Ridge regression whose penalty is chosen on groups that are left out."""

from collections.abc import Callable
from functools import cache, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from morphotex.folds import inner_splits
from morphotex.learners.kernels.cholesky import solve
from morphotex.learners.kernels.distances import CHUNK_ROWS
from morphotex.learners.kernels.labels import Labels
from morphotex.learners.kernels.least_squares import RidgeFit

_ALPHAS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_FIRST_ALPHA = _ALPHAS.index(0.03)
_PRIMAL_FOLDS = 3
_FEWEST_GROUPS_FOR_BIAS = 20


class Dual:
    """Works on a square kernel, and leaves out each group in turn. Its weights are those of the rows."""

    def __init__(self, kernel: np.ndarray, labels: Labels) -> None:
        self._kernel, self.labels = kernel, labels
        self._duals: dict[float, np.ndarray] = {}
        self.tested = np.flatnonzero(labels.testable)

    def residuals(self, alpha: float) -> np.ndarray:
        fit = RidgeFit(self._kernel, self.labels, alpha)
        self._duals[alpha] = fit.dual
        return fit.left_out_residuals()[self.tested]

    def weights(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights and the intercept at a penalty whose `residuals` have been asked for."""
        return self._duals[alpha], self._duals[alpha].sum(axis=0)


class Primal:
    """Works on float32 features, and leaves out folds of groups. Its weights are those of the features."""

    def __init__(self, features: np.ndarray, labels: Labels, seed: int) -> None:
        self._features, self.labels = features, labels
        self._folds = [test for _, test in inner_splits(labels.y, labels.groups, _PRIMAL_FOLDS, seed)]
        self.tested = np.concatenate([np.empty(0, np.intp), *self._folds])
        untested = np.setdiff1d(np.arange(len(labels.y)), self.tested)
        self._parts = [self._equations(rows) for rows in (*self._folds, untested) if len(rows)]

    def _equations(self, rows: np.ndarray) -> np.ndarray:
        """Return the weighted products of (features, 1, targets) over ``rows``."""
        features, labels = self._features, self.labels
        size = features.shape[1] + 1 + labels.targets.shape[1]
        products = np.zeros((size, size))
        for chunk in np.array_split(rows, 1 + len(rows) // CHUNK_ROWS):
            table = np.column_stack([features[chunk], np.ones(len(chunk)), labels.targets[chunk]])
            table *= np.sqrt(labels.weights[chunk, None])
            products += table.T @ table
        return products

    def _coefficients(self, parts: list[np.ndarray], alpha: float) -> np.ndarray:
        size = self._features.shape[1] + 1
        return solve(
            lambda: reduce(iadd, (p[:size, :size] for p in parts), np.zeros((size, size))),
            alpha,
            reduce(
                np.add,
                (part[:size, size:] for part in parts),
                np.zeros((size, self.labels.targets.shape[1])),
            ),
        )

    def residuals(self, alpha: float) -> np.ndarray:
        residuals = self.labels.targets.copy()
        for fold, rows in enumerate(self._folds):
            coefficients = self._coefficients(self._parts[:fold] + self._parts[fold + 1 :], alpha)
            scores = self._features @ coefficients[:-1].astype(np.float32)
            residuals[rows] -= scores[rows] + coefficients[-1]
        return residuals[self.tested]

    def weights(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        coefficients = self._coefficients(self._parts, alpha)
        return coefficients[:-1], coefficients[-1]


class TunedRidge(NamedTuple):
    """``scores`` are those that the ``tested`` rows got while they were left out."""

    weights: np.ndarray
    intercept: np.ndarray
    alpha: float
    scores: np.ndarray
    tested: np.ndarray


def tuned_ridge(ridge: Dual | Primal, alpha: float | None) -> TunedRidge:
    """Solve at the penalty ``alpha``, or with ``None`` at one that is chosen."""
    labels, residuals, tested = ridge.labels, cache(ridge.residuals), ridge.tested
    weights, groups = labels.weights[tested], np.unique(labels.group_of[tested], return_inverse=True)[1]

    def errors(alpha: float) -> np.ndarray:
        return np.bincount(groups, weights * (residuals(alpha) ** 2).sum(axis=1), minlength=1)

    alpha = float(alpha or _choose_alpha(errors, labels.margin))
    scores, bias = labels.targets[tested] - residuals(alpha), np.zeros(1)
    if len(tested) == len(labels.y) and labels.count_groups(tested) >= _FEWEST_GROUPS_FOR_BIAS:
        # Weights hardly move a fit that nearly interpolates, so new rows would lean to large classes.
        bias = np.average(residuals(alpha), axis=0, weights=weights)
    solution, intercept = ridge.weights(alpha)
    return TunedRidge(solution, intercept + bias, alpha, scores + bias, tested)


def _choose_alpha(errors: Callable[[float], np.ndarray], margin: float) -> float:
    """Walk along the penalties while the groups' ``errors`` fall by more than ``margin`` standard errors."""
    place = _FIRST_ALPHA
    for step in (-1, 1):
        while 0 <= place + step < len(_ALPHAS):
            gains = errors(_ALPHAS[place]) - errors(_ALPHAS[place + step])
            if gains.sum() <= margin * np.sqrt(len(gains)) * gains.std():
                break
            place += step
    return _ALPHAS[place]
