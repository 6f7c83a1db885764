"""The support vector machine: libsvm on a precomputed kernel, with calibrated probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from morphotex.folds import inner_splits
from morphotex.learners.kernels.classifier import KernelClassifier
from morphotex.learners.kernels.geometry import Blocks, Geometry
from morphotex.learners.kernels.low_rank import Nystroem
from morphotex.learners.kernels.machine import Centres, Solution, Width
from morphotex.parameters import Positive, Seed

_CALIBRATION_FOLDS = 5
_CALIBRATION_ROWS = 1000
#: libsvm warns and stops here. With a huge C and overlapping classes it could run for hours.
_MOST_STEPS = 2_000_000
#: A hundredth of the margin. libsvm's own thousandth takes a fifth longer and predicts no better.
_TOLERANCE = 1e-2


def _one_against_one(kernel: np.ndarray, y: np.ndarray, costs: np.ndarray) -> Solution:
    """Train a machine for each pair of classes; ``costs`` is each row's C."""
    from sklearn import config_context
    from sklearn.svm import SVC

    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(kernel="precomputed", tol=_TOLERANCE, max_iter=_MOST_STEPS).fit(
            kernel, y, sample_weight=costs
        )
    sign = -1 if len(machine.n_support_) == 2 else 1  # scikit-learn turns libsvm's two-class answer round.
    return {
        "support": machine.support_,
        "counts": machine.n_support_,
        "dual": sign * machine.dual_coef_.T,
        "intercept": sign * machine.intercept_,
    }


def _worst_margins(kernel: np.ndarray, solution: Solution) -> np.ndarray:
    """Score each class by its least margin over another. A class that wins all its pairs comes first."""
    classes = len(solution["counts"])
    ends = np.cumsum(solution["counts"])
    # libsvm gives each vector one weight for every class but its own.
    sums = np.stack(
        [kernel[:, a:b] @ solution["dual"][a:b] for a, b in zip(ends - solution["counts"], ends, strict=True)]
    )
    first, second = np.nonzero(~np.tri(classes, dtype=bool))
    duels = sums[first, :, second - 1] + sums[second, :, first] + solution["intercept"][:, None]
    margins = np.full((classes, classes, len(kernel)), np.inf)
    margins[first, second], margins[second, first] = duels, -duels
    return margins.min(axis=1).T


def _squared_hinge(features: np.ndarray, y: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Return (features + 1, classes) one-against-rest weights, intercept last. Rows of cost 0 are left out.

    liblinear solves the same problem, but on a copy four times the size of ``features``.
    """
    from scipy.optimize import minimize

    signs = 2 * np.eye(y.max() + 1)[y] - 1
    shape = features.shape[1] + 1, signs.shape[1]
    mean = features.mean(axis=0, dtype=np.float64)  # Centring takes out the one very steep direction.

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, intercept = flat.reshape(shape)[:-1], flat.reshape(shape)[-1]
        scores = features @ slopes.astype(np.float32) + (intercept - mean @ slopes)
        shortfall = np.maximum(1 - signs * scores, 0)
        pull = -2 * costs[:, None] * signs * shortfall
        total = pull.sum(axis=0)
        gradient = slopes + (pull.T.astype(np.float32) @ features).T - np.outer(mean, total)
        return (slopes**2).sum() / 2 + costs @ (shortfall**2).sum(axis=1), np.append(gradient, total)

    options = {"maxiter": 300, "ftol": 1e-5}
    best = minimize(loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options)
    weights = best.x.reshape(shape)
    weights[-1] -= mean @ weights[:-1]
    return weights


def _held_out(
    score: Callable[[np.ndarray, np.ndarray], np.ndarray], geometry: Geometry
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``score(training rows, test rows)`` on folds that keep groups whole, and the rows tested."""
    labels = geometry.labels
    tested, scores = np.empty(0, np.intp), [labels.targets[:0]]
    for train, test in inner_splits(labels.y, labels.groups, _CALIBRATION_FOLDS, geometry.seed):
        tested = np.append(tested, test)
        scores.append(score(train, test))
        if len(tested) >= _CALIBRATION_ROWS and np.isin(labels.y, labels.y[tested]).all():
            break  # That is plenty to calibrate on.
    return np.concatenate(scores), tested


@dataclass(eq=False, repr=False)
class SVMClassifier(KernelClassifier):
    """Support vector machine (Cortes and Vapnik 1995), one against one, solved by libsvm.

    Past ``max_centres`` rows it is a one-against-rest machine with a squared hinge, on Nyström features.

    Parameters
    ----------
    C : float
        The cost of a margin error. Larger values fit the training rows more closely.
    width, gamma, blocks, balanced, max_centres, random_state
        See `KernelMachine` and `KernelClassifier`.
    """

    calibrated = True

    C: Positive = 10.0
    width: Width = 1.0
    gamma: Positive | None = None
    blocks: Blocks = "weighted"
    balanced: bool = True
    max_centres: Centres = 3000
    random_state: Seed = 0

    def _solve(self, kernel: np.ndarray, geometry: Geometry, calibrate: bool) -> Solution:
        y, costs = geometry.labels.y, self.C * geometry.labels.weights
        if geometry.low_rank:
            nystroem = Nystroem(kernel, geometry.centre_rows)
            weights = _squared_hinge(nystroem.features, y, costs)
            support = np.arange(len(geometry.centre_rows))
            solution = {"support": support, "dual": nystroem.dual(weights[:-1]), "intercept": weights[-1]}

            def score(train: np.ndarray, test: np.ndarray) -> np.ndarray:
                part = _squared_hinge(nystroem.features, y, costs * np.isin(np.arange(len(y)), train))
                return nystroem.features[test] @ part[:-1].astype(np.float32) + part[-1]
        else:
            solution = _one_against_one(kernel, y, costs)

            def score(train: np.ndarray, test: np.ndarray) -> np.ndarray:
                part = _one_against_one(kernel[train].take(train, axis=1), y[train], costs[train])
                return _worst_margins(kernel[test].take(train[part["support"]], axis=1), part)

        return solution | {"held_out": _held_out(score, geometry)} if calibrate else solution

    def _scores(self, kernel: np.ndarray, solution: Solution) -> np.ndarray:
        return _worst_margins(kernel, solution) if "counts" in solution else super()._scores(kernel, solution)
