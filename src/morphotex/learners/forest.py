"""A random forest, grown by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from morphotex.columns import Columns
from morphotex.learners.balance import row_weights
from morphotex.learners.base import Classifier
from morphotex.parameters import Count, Seed

_WALKS_AT_ONCE = 200_000


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """Return float32 thresholds that part float32 values just as the float64 ones do."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)


@dataclass(eq=False, repr=False)
class ForestClassifier(Classifier):
    """Random forest (Breiman 2001), or extremely randomised trees (Geurts, Ernst and Wehenkel 2006).

    Parameters
    ----------
    trees : int
    splits : {"best", "random"}
        Whether a tried feature is cut at its best threshold or at a random one.
    features : "sqrt" or float
        The features tried at a node: the square root of their count, or this share of them.
    min_leaf : int
        The fewest rows in a leaf.
    max_leaves : int
        The most leaves in a tree, which bounds the size of the model.
    balanced : bool
        Whether each tree's bootstrap sample draws equally from the classes.
    random_state : int, RandomState or None
    """

    trees: Annotated[int, Field(ge=1, le=10_000)] = 200
    splits: Literal["best", "random"] = "best"
    features: Literal["sqrt"] | Annotated[float, Field(gt=0, le=1)] = "sqrt"
    min_leaf: Count = 1
    max_leaves: Annotated[int, Field(ge=2)] = 2048
    balanced: bool = True
    random_state: Seed = 0

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

        forest = (RandomForestClassifier if self.splits == "best" else ExtraTreesClassifier)(
            self.trees,
            max_features="sqrt" if self.features == "sqrt" else float(self.features),
            min_samples_leaf=self.min_leaf,
            max_leaf_nodes=self.max_leaves if len(y) > self.max_leaves else None,
            bootstrap=True,
            random_state=self.random_state,
        )
        forest.fit(X, y, sample_weight=row_weights(y) if self.balanced else None)
        self._store([estimator.tree_ for estimator in forest.estimators_])

    def _store(self, trees: list[Any]) -> None:
        """Keep the splits of all trees in one table. A negative child ``~i`` is row ``i`` of ``leaves_``."""
        sizes = [tree.node_count for tree in trees]
        starts = np.cumsum(sizes) - sizes
        children = np.concatenate([np.column_stack([t.children_left, t.children_right]) for t in trees])
        is_split = children[:, 0] >= 0
        numbers = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split, dtype=int)).astype(
            np.int32
        )
        self.roots_ = numbers[starts]
        self.children_ = numbers[(children + np.repeat(starts, sizes)[:, None])[is_split]]
        self.features_ = np.concatenate([tree.feature for tree in trees])[is_split].astype(np.int32)
        self.thresholds_ = _rounded_down(np.concatenate([tree.threshold for tree in trees])[is_split])
        self.leaves_ = np.concatenate([tree.value[:, 0] for tree in trees], dtype=np.float32)[~is_split]

    def _votes(self, X: np.ndarray) -> np.ndarray:
        """Walk every row down every tree, a level at a time, and add up the leaves reached."""
        nodes = np.tile(self.roots_, len(X))
        walking = np.flatnonzero(nodes >= 0)
        while len(walking):
            at = nodes[walking]
            goes_right = X[walking // len(self.roots_), self.features_[at]] > self.thresholds_[at]
            nodes[walking] = self.children_[at, goes_right.view(np.uint8)]
            walking = walking[nodes[walking] >= 0]
        return self.leaves_[~nodes].reshape(len(X), len(self.roots_), -1).sum(axis=1, dtype=np.float64)

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        chunks = np.array_split(X, 1 + len(X) * len(self.roots_) // _WALKS_AT_ONCE)
        votes = np.concatenate([self._votes(chunk.astype(np.float32)) for chunk in chunks])
        votes += 1 / votes.shape[1]  # One pseudo-tree that abstains: no class is ever ruled out.
        return votes / votes.sum(axis=1, keepdims=True)

    def summary(self) -> dict[str, float]:
        """Return the count of leaves."""
        return {"leaves": len(self.leaves_)}
