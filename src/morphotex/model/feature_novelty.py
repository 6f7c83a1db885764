"""Notice images whose features, as the model itself sees them, are unlike those of their predicted class."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from morphotex.columns import Columns, block_indices
from morphotex.folds import assign_folds, splits
from morphotex.learners.encoding import FeatureEncoder

MOST_ROWS = 500
_FEWEST_GROUPS = 10
_FOLDS = 4
_MOST_AXES = 16
_FAMILIAR_SHARE = 0.975
_LEAST_SPREAD = 0.05
_LEAST_DOUBT_SPREAD = 0.25
#: A class's mean is shrunk towards the mean of all, as if by this many more samples.
_PSEUDO_COUNT = 10

#: A block's columns, each class's mean, and the principal axes within classes, scaled to shrink what varies.
Subspace = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class FeatureNovelty:
    """Adds two standardised scores: the distance from the predicted class, and the classifier's doubt.

    An unseen class lies either far from every class or between two, and each score finds one of those. The
    distance is each block's log Mahalanobis distance (Lee et al. 2018) under probabilistic PCA, so no
    training row is kept. The doubt is the log probability of the other classes.

    Attributes
    ----------
    weights : ndarray
        Of each block's distance, and last of the doubt.
    least_doubt : float
        Less doubt counts as this, as many classifiers grow surer the further out an input lies.
    threshold : float
        One in forty training samples passes it when its group is held out.
    """

    encoder: FeatureEncoder
    subspaces: list[Subspace]
    weights: np.ndarray
    least_doubt: float
    threshold: float

    @classmethod
    def learn(
        cls,
        X: np.ndarray,
        columns: Columns,
        y: np.ndarray,
        groups: np.ndarray,
        probabilities: np.ndarray,
        seed: int,
    ) -> Self | None:
        """Learn from unscaled features and held-out ``probabilities``. Few groups set no threshold."""
        if (count := len(np.unique(groups))) < _FEWEST_GROUPS:
            return None
        encoder = FeatureEncoder().fit(X, columns=columns)
        X, blocks = encoder.transform(X), list(block_indices(encoder.columns_).values())
        members, predicted = np.eye(probabilities.shape[1], dtype=X.dtype)[y], probabilities.argmax(axis=1)
        distances = np.zeros((len(X), len(blocks)))
        for train, test in splits(assign_folds(y, groups, _FOLDS, seed)):
            subspaces = _subspaces(X[train], members[train], blocks, seed)
            distances[test] = _log_distances(subspaces, X[test], predicted[test])
        weights = 1 / (len(blocks) * np.maximum(distances.std(axis=0), _LEAST_SPREAD))
        weights /= max((distances @ weights).std(), _LEAST_SPREAD)
        doubt = _log_doubt(probabilities)
        spread = max(doubt.std(), _LEAST_DOUBT_SPREAD)
        weights, least = np.append(weights, 1 / spread), float(doubt.mean() - spread)
        scores = np.column_stack([distances, np.maximum(doubt, least)]) @ weights
        # Few groups do not reach the quantile, so they get room for error.
        threshold = np.quantile(scores, _FAMILIAR_SHARE) + 10 / count * max(scores.std(), _LEAST_SPREAD)
        return cls(encoder, _subspaces(X, members, blocks, seed), weights, least, float(threshold))

    def flags(self, X: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Say which rows of features are unfamiliar, given the classifier's ``probabilities`` for them."""
        distances = _log_distances(self.subspaces, self.encoder.transform(X), probabilities.argmax(axis=1))
        doubt = np.maximum(_log_doubt(probabilities), self.least_doubt)
        return np.column_stack([distances, doubt]) @ self.weights > self.threshold


def _subspaces(X: np.ndarray, members: np.ndarray, blocks: list[np.ndarray], seed: int) -> list[Subspace]:
    """``members`` is (rows, classes), and 1 for each row's class."""
    found, random = [], np.random.default_rng(seed)
    means = (members.T @ X + _PSEUDO_COUNT * X.mean(axis=0)) / (members.sum(axis=0) + _PSEUDO_COUNT)[:, None]
    for columns in blocks:
        centred = X[:, columns] - members @ means[:, columns]
        # Subspace iteration (Halko, Martinsson and Tropp 2011), as a full SVD would slow training.
        axes = random.standard_normal((len(columns), min(_MOST_AXES, len(X) // 4)), np.float32)
        for _ in range(3):
            axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
        variances, turn = np.linalg.eigh((along := centred @ axes).T @ along)
        variances = np.maximum(variances, 0)
        rest = max(variances.min(initial=np.inf), 0.01 * variances.sum(), 1e-9)
        lengths = 1 - np.sqrt(rest / (variances + rest))
        scaled = (axes @ turn * np.sqrt(lengths)).astype(np.float32)
        found.append((columns.astype(np.int32), means[:, columns].astype(np.float32), scaled))
    return found


def _log_distances(subspaces: list[Subspace], X: np.ndarray, classes: np.ndarray) -> np.ndarray:
    distances = []
    for columns, means, axes in subspaces:
        centred = X[:, columns] - means[classes]
        distances.append(np.square(centred - centred @ axes @ axes.T).sum(axis=1))
    return np.log(np.column_stack(distances) + 1e-9) / 2


def _log_doubt(probabilities: np.ndarray) -> np.ndarray:
    return np.log(1 - probabilities.max(axis=1) + 1e-6)
