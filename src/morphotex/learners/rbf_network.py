"""A radial basis function network: nearly kernel ridge, with no training row in the model."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morphotex.columns import Columns
from morphotex.learners.balance import even_sample, integer_seed, row_weights
from morphotex.learners.base import Classifier, HeldOut
from morphotex.learners.disclosure import dominated, principal_axes
from morphotex.learners.kernels.distances import CHUNK_ROWS, Distances
from morphotex.learners.kernels.geometry import Geometry
from morphotex.learners.kernels.labels import Amounts, Labels
from morphotex.learners.kernels.low_rank import Nystroem
from morphotex.learners.kernels.machine import Centres, Width
from morphotex.learners.kernels.tuned_ridge import Dual, Primal, tuned_ridge
from morphotex.learners.regressor import Regressor
from morphotex.learners.temperature import fit_temperature, tempered
from morphotex.parameters import Positive, Seed

#: With more weights than distinct rows, one could solve for which of some guessed rows were there.
_CENTRES_A_ROW = 0.9
#: With as many weights as the table has cells, one could solve for the cells.
_WEIGHTS_A_CELL = 0.5
_LINEAR_SHARE = 0.3
_MOST_AXES = 64


class _Network:
    alpha: float | None
    width: float
    gamma: float | None
    max_centres: int
    random_state: Seed

    def _fit_network(self, X: np.ndarray, labels: Labels, columns: Columns) -> HeldOut:
        self.seed_ = integer_seed(self.random_state)
        self.origin_ = X.mean(axis=0, dtype=np.float64)
        centred = X - self.origin_
        self._fit_centres(centred, labels)
        self.gamma_ = self.gamma or float(
            Geometry(X, labels, columns, "joined", 1, self.seed_).gammas(self.width)[0]
        )
        points = np.vstack([self._centres, centred])
        nystroem = Nystroem(self._gaussians(points, np.float32), np.arange(self.centres_))
        features = nystroem.features[self.centres_ :]
        if len(X) <= self.max_centres:
            # So few random centres miss most of a wide table's directions; the linear term has them all.
            scales = np.sqrt(2 * _LINEAR_SHARE * self.gamma_) * ~dominated(centred)
            features = np.hstack([features, centred * scales])
            fit = tuned_ridge(Dual(features @ features.T, labels), self.alpha)
            weights, linear = np.split(features.T @ fit.weights, [self.centres_])
            self.coef_ = linear * scales[:, None]
        else:
            fit = tuned_ridge(Primal(features, labels, self.seed_), self.alpha)
            weights, self.coef_ = fit.weights, np.zeros((X.shape[1], labels.targets.shape[1]))
        self.weights_ = nystroem.dual(weights)
        self.intercept_, self.alpha_ = fit.intercept, fit.alpha
        return fit.scores, fit.tested

    def _fit_centres(self, centred: np.ndarray, labels: Labels) -> None:
        y = labels.y
        self.means_ = np.array([centred[y == label].mean(axis=0) for label in range(y.max() + 1)])
        rows = even_sample(y, CHUNK_ROWS, self.seed_)
        within = centred[rows] - self.means_[y[rows]]
        axes, variances = principal_axes(within)
        self.axes_ = (axes * np.sqrt(variances[:, None]))[:_MOST_AXES]
        self.noise_ = np.sqrt(np.maximum(within.var(axis=0) - np.square(self.axes_).sum(axis=0), 0))
        a_row = min(_CENTRES_A_ROW, _WEIGHTS_A_CELL * centred.shape[1] / labels.freedom)
        distinct = len({row.tobytes() for row in centred})
        self.centres_ = int(np.clip(a_row * distinct, 1, self.max_centres))
        with suppress(AttributeError):
            del self._centres

    @cached_property
    def _centres(self) -> np.ndarray:
        # Unlike a Generator's, the numbers of a RandomState stay the same in every release of NumPy.
        draws = np.random.RandomState(self.seed_).standard_normal(
            (self.centres_, len(self.axes_) + len(self.noise_))
        )
        along, apart = np.split(draws, [len(self.axes_)], axis=1)
        return (
            self.means_[np.arange(self.centres_) % len(self.means_)]
            + along @ self.axes_
            + apart * self.noise_
        )

    def _gaussians(self, centred: np.ndarray, dtype: type) -> np.ndarray:
        origin, blocks = np.zeros(centred.shape[1]), [np.arange(centred.shape[1])]
        distances = Distances(centred, origin, self._centres, blocks, dtype, keep=False)
        return distances.kernel(np.array([self.gamma_]), np.ones(1))

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        chunks = (X[start : start + CHUNK_ROWS] - self.origin_ for start in range(0, len(X), CHUNK_ROWS))
        scores = [self._gaussians(chunk, np.float64) @ self.weights_ + chunk @ self.coef_ for chunk in chunks]
        return np.concatenate(scores) + self.intercept_

    def summary(self) -> dict[str, float]:
        """Return the Gaussians' σ and gamma, the count of centres and the penalty."""
        sigma = (2 * self.gamma_) ** -0.5
        return {"sigma": sigma, "gamma": self.gamma_, "centres": self.centres_, "alpha": self.alpha_}


@dataclass(eq=False, repr=False)
class RBFNetworkClassifier(_Network, Classifier):
    """Ridge regression on class indicators, from Gaussians round random centres and a linear term.

    The centres are drawn from a normal distribution for each class, with a shared covariance, and only that
    distribution and the seed are kept. The penalty and the probabilities are found as in kernel ridge.

    Parameters
    ----------
    alpha : float or None
        The ridge penalty. ``None`` chooses it between 0.001 and 10.
    width : float
        The Gaussians' σ, as a multiple of the median non-zero distance between training rows.
    gamma : float or None
        If given, the Gaussians are ``exp(-gamma * d²)``, and ``width`` is ignored.
    balanced : bool
        Whether each class counts the same, whatever its size.
    max_centres : int
        The most centres; there are always fewer than distinct rows. More rows than this need no linear term.
    random_state : int, RandomState or None

    Attributes
    ----------
    origin_, means_, axes_, noise_ : ndarray
        The mean row; each class's mean, measured from it; the scaled principal axes within the classes, and
        each column's deviation apart from those.
    weights_, coef_, intercept_ : ndarray
        For each class, the weight of each centre, that of each column, and a constant.
    """

    calibrated = True
    keeps_rows = False

    alpha: Positive | None = None
    width: Width = 1.0
    gamma: Positive | None = None
    balanced: bool = True
    max_centres: Centres = 3000
    random_state: Seed = 0

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        labels = Labels(y, groups, row_weights(y, self.balanced))
        scores, rows = self._fit_network(X, labels, columns)
        self.temperature_ = fit_temperature(scores, y[rows], labels.weights[rows])
        self._held_out = tempered(scores, self.temperature_), rows

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        return tempered(self._outputs(X), self.temperature_)


@dataclass(eq=False, repr=False)
class RBFNetworkRegressor(_Network, Regressor):
    """The network of `RBFNetworkClassifier` for a number. Its centres come from one normal distribution."""

    keeps_rows = False

    alpha: Positive | None = None
    width: Width = 1.0
    gamma: Positive | None = None
    max_centres: Centres = 3000
    random_state: Seed = 0

    def _fit(self, X: np.ndarray, amounts: Amounts, columns: Columns) -> HeldOut:
        return self._fit_network(X, amounts, columns)
