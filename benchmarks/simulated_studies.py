"""Cross-validated studies on Gaussian classes, many at once, with the true scores of each final model."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from morphotex.folds import assign_folds
from morphotex.tasks.classify.scores import confusion_metrics

FEATURES, FRESH, FOLDS = 10, 2000, 5
#: The share of their variance that a patient's samples have in common.
SHARED = 0.9
#: For 30, 100 and 400 samples, the number of patients in each class.
DESIGNS = {
    "Two equal classes": ((15, 15), (50, 50), (200, 200)),
    "A rare class": ((27, 3), (95, 5), (390, 10)),
    "Seven classes": ((7, 5, 4, 4, 4, 3, 3), (30, 22, 18, 12, 9, 6, 3), (120, 90, 70, 50, 40, 22, 8)),
    "Patients": ((5, 5), (5, 5), (20, 20)),
    "Patients, a rare class": ((8, 2), (8, 2), (36, 4)),
    "Patients, four classes": ((4, 4, 4, 3), (5, 5, 5, 5), (10, 10, 10, 10)),
}
SIZES = (30, 100, 400)
#: By number of classes, the distances between means for truths of chance, about 0.75 and about 0.97.
DISTANCES = {2: (0, 1.9, 4.4), 4: (0, 2.9, 5.2), 7: (0, 3.3, 5.6)}


def discriminant(X, y, new):
    """Linear discriminant analysis, shrunk halfway to the nearest centroid."""
    means = np.stack([X[:, y == k].mean(axis=1) for k in range(y.max() + 1)], axis=1)
    residuals = X - means[:, y]
    covariance = (residuals.swapaxes(1, 2) @ residuals / len(y) + np.eye(FEATURES, dtype=X.dtype)) / 2
    weights = np.linalg.solve(covariance, means.swapaxes(1, 2))
    return new @ weights - (means.swapaxes(1, 2) * weights).sum(axis=1, keepdims=True) / 2


def neighbour(X, y, new):
    """The nearest neighbour, which is unstable and ignores how rare a class is."""
    scores = np.empty((*new.shape[:2], y.max() + 1), X.dtype)
    for study, k in product(range(len(X)), range(y.max() + 1)):
        own = X[study, y == k]
        scores[study, :, k] = (own @ new[study].T - (own**2).sum(axis=1, keepdims=True) / 2).max(axis=0)
    return scores


LEARNERS = (discriminant, neighbour)


@dataclass(frozen=True)
class Studies:
    """``probabilities`` are out of fold, by (study, sample, class); ``truths`` are by metric and study."""

    y: np.ndarray
    groups: np.ndarray
    probabilities: np.ndarray
    truths: dict[str, np.ndarray]


def settings():
    """Yield each (design, samples, level of the truth, learner)."""
    return product(DESIGNS, SIZES, range(3), LEARNERS)


def simulate(design, n, level, learner, count, seed):
    patients = DESIGNS[design][SIZES.index(n)]
    classes, random = len(patients), np.random.default_rng(seed)
    groups = np.arange(n) // (n // sum(patients))
    y, fresh_y = np.repeat(range(classes), patients)[groups], np.arange(FRESH) % classes
    centres = np.eye(FEATURES, dtype=np.float32) * np.float32(DISTANCES[classes][level] / 2**0.5)

    def normal(rows):
        return random.standard_normal((count, rows, FEATURES), np.float32)

    X = centres[y] + SHARED**0.5 * normal(sum(patients))[:, groups] + (1 - SHARED) ** 0.5 * normal(n)
    scores, fold_of = np.empty((count, n, classes)), assign_folds(y, groups, min(FOLDS, *patients), 0)
    for fold in np.unique(fold_of):
        held = fold_of == fold
        scores[:, held] = learner(X[:, ~held], y[~held], X[:, held])
    noise = random.standard_normal((FRESH, FEATURES), np.float32)
    # Each study sees the fresh noise in another order of rows, and so with other classes.
    fresh = centres[fresh_y] + noise[(np.arange(FRESH) + np.arange(count)[:, None]) % FRESH]
    truths = _scores(softmax(learner(X, y, fresh).astype(float), axis=2), fresh_y, np.bincount(y) / n)
    if level == 0:
        truths |= {"balanced_accuracy": np.full(count, 1 / classes), "auc": np.full(count, 0.5)}
    return Studies(y, groups, softmax(scores, axis=2), truths)


def _scores(probabilities, y, shares):
    """Score fresh samples, weighed so that the classes have the studies' ``shares``."""
    classes, weights = range(len(shares)), (shares / np.bincount(y))[y]
    unit, areas = np.eye(len(shares)), []
    confusion = (unit[y].T * weights) @ unit[probabilities.argmax(axis=2)]
    with np.errstate(divide="ignore", invalid="ignore"):
        counted = confusion_metrics(confusion, list(map(str, classes)), np.array(classes))
    for k in classes[-1:] if len(shares) == 2 else classes:
        order = probabilities[..., k].argsort(axis=1)
        cases = y[order] == k
        areas.append((np.cumsum(weights[order] * ~cases, axis=1) * cases).sum(axis=1) / (y == k).sum())
        areas[-1] /= 1 - shares[k]
    squares = ((probabilities - unit[y]) ** 2).sum(axis=2)
    return counted | {
        "auc": np.mean(areas, axis=0),
        "brier": squares @ weights / (2 if len(shares) == 2 else 1),
    }
