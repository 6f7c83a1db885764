"""Notice images whose features, as the model itself sees them, are unlike those of its training images."""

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

#: A block's columns, their mean, and its principal axes, scaled so that they shrink what varies much.
Subspace = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class FeatureNovelty:
    """Averages each block's log Mahalanobis distance under probabilistic PCA. It keeps no training row.

    ``weights`` even out the blocks' spreads. One in forty training samples passes ``threshold`` when its
    group is held out.
    """

    encoder: FeatureEncoder
    subspaces: list[Subspace]
    weights: np.ndarray
    threshold: float

    @classmethod
    def learn(cls, X: np.ndarray, columns: Columns, groups: np.ndarray, seed: int) -> Self | None:
        """Learn from features before scaling. A few groups cannot set a threshold."""
        if (count := len(np.unique(groups))) < _FEWEST_GROUPS:
            return None
        encoder = FeatureEncoder().fit(X, columns=columns)
        X, blocks = encoder.transform(X), list(block_indices(encoder.columns_).values())
        held_out = np.zeros((len(X), len(blocks)))
        for train, test in splits(assign_folds(np.zeros(len(X)), groups, _FOLDS, seed)):
            held_out[test] = _log_distances(_subspaces(X[train], blocks, seed), X[test])
        weights = 1 / (len(blocks) * np.maximum(held_out.std(axis=0), _LEAST_SPREAD))
        scores = held_out @ weights
        # Few groups do not reach the quantile, so they get room for error.
        threshold = np.quantile(scores, _FAMILIAR_SHARE) + 10 / count * max(scores.std(), _LEAST_SPREAD)
        return cls(encoder, _subspaces(X, blocks, seed), weights, float(threshold))

    def doubts(self, X: np.ndarray) -> list[str | None]:
        """Return why each row of features is unfamiliar, or ``None`` where it is not."""
        scores = _log_distances(self.subspaces, self.encoder.transform(X)) @ self.weights
        why = "Do not rely on this answer. What the model measures in it is unlike the training images."
        return [why if score > self.threshold else None for score in scores]


def _subspaces(X: np.ndarray, blocks: list[np.ndarray], seed: int) -> list[Subspace]:
    found, random = [], np.random.default_rng(seed)
    for columns in blocks:
        centred = X[:, columns] - (mean := X[:, columns].mean(axis=0))
        # Subspace iteration (Halko, Martinsson and Tropp 2011), as a full SVD would slow training.
        axes = random.standard_normal((len(columns), min(_MOST_AXES, len(X) // 4)), np.float32)
        for _ in range(3):
            axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
        variances, turn = np.linalg.eigh((along := centred @ axes).T @ along)
        variances = np.maximum(variances, 0)
        rest = max(variances.min(initial=np.inf), 0.01 * variances.sum(), 1e-9)
        lengths = 1 - np.sqrt(rest / (variances + rest))
        found.append((columns.astype(np.int32), mean, (axes @ turn * np.sqrt(lengths)).astype(np.float32)))
    return found


def _log_distances(subspaces: list[Subspace], X: np.ndarray) -> np.ndarray:
    distances = []
    for columns, mean, axes in subspaces:
        centred = X[:, columns] - mean
        distances.append(np.square(centred - centred @ axes @ axes.T).sum(axis=1))
    return np.log(np.column_stack(distances) + 1e-9) / 2
