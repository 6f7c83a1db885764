"""Make one row of features from the rows of a case's images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator

from morphotex.columns import Column, Columns, block, block_indices
from morphotex.folds import group_counts, inner_splits
from morphotex.learners.balance import integer_seed
from morphotex.learners.encoding import FeatureEncoder
from morphotex.learners.matched_filter import FilterSearch, Whitening, responses
from morphotex.parameters import Seed

Statistic = Literal["mean", "median", "max", "min", "std", "sum"]

#: With fewer images in the usual case, or fewer groups in a class, no filter is learned.
_FEWEST_IMAGES, _FEWEST_GROUPS = 4, 5
_WHITENED_IMAGES = 2000
_FOLDS = 5


@dataclass(eq=False, repr=False)
class Pooling(BaseEstimator):
    """Takes each statistic of each feature over the images, as blocks of its own.

    The mean shows what most images share, and the maximum and minimum what a single one shows clearly.

    Parameters
    ----------
    statistics : sequence of {"mean", "median", "max", "min", "std", "sum"}
    matched_filter : bool
        Add a block with each class's strongest answer to a learned filter, for a faint sign in one image.
    random_state : int, RandomState or None
    """

    statistics: Annotated[Sequence[Statistic], Field(min_length=1)] = ("mean", "max", "min")
    matched_filter: bool = True
    random_state: Seed = 0

    def fit_pool(
        self, cases: Sequence[np.ndarray], y: np.ndarray, groups: np.ndarray, columns: Columns
    ) -> np.ndarray:
        """Return a row for each training case. Its answers are to filters that were learned without it."""
        rows, seed = np.array([self._statistics(images) for images in cases]), integer_seed(self.random_state)
        spread = np.count_nonzero(group_counts(y, groups)[1], axis=0)
        is_enough = (
            np.median([len(images) for images in cases]) >= _FEWEST_IMAGES and spread.min() >= _FEWEST_GROUPS
        )
        if not (self.matched_filter and is_enough and len(spread) > 1):
            return rows
        # Evenly spaced images of each case, so that large ones do not decide alone.
        most = max(_WHITENED_IMAGES // len(cases), _FEWEST_IMAGES)
        few = [
            images[:: -(-len(images) // most)]
            for images in cases[:: 1 + len(cases) * most // (2 * _WHITENED_IMAGES)]
        ]
        self.encoder_ = FeatureEncoder().fit(np.vstack(few), columns=columns)
        blocks = list(block_indices(self.encoder_.columns_).values())
        whitening = Whitening(np.vstack([self._centred(images) for images in few]), blocks, seed)
        whitened = [whitening(self._centred(images)) for images in cases]
        searches = [FilterSearch(whitened, y == label) for label in range(len(spread))]

        def filters(train: np.ndarray) -> np.ndarray:
            return np.column_stack([search.fit(train) for search in searches])

        held_out = np.zeros((len(y), len(spread)), rows.dtype)
        for train, test in inner_splits(y, groups, _FOLDS, seed):
            held_out[test] = responses([whitened[n] for n in test], filters(train))
        self.filters_ = whitening.on_features(filters(np.arange(len(y))))
        return np.hstack([rows, held_out])

    def pool(self, X: np.ndarray) -> np.ndarray:
        """Return the row for an (images, features) matrix, whatever the order of the images."""
        if not hasattr(self, "filters_"):
            return self._statistics(X)
        return np.append(self._statistics(X), responses([self._centred(X)], self.filters_))

    def columns(self, columns: Columns) -> list[Column]:
        """Describe what `pool` gives for images with these ``columns``."""
        pooled = [
            replace(column, name=f"{name}.{column.name}", block=f"{name}.{column.block}")
            for name in dict.fromkeys(self.statistics)
            for column in columns
        ]
        return pooled + block(
            "matched_filter", "numeric", range(self.filters_.shape[1] if hasattr(self, "filters_") else 0)
        )

    def _statistics(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([getattr(np, name)(X, axis=0) for name in dict.fromkeys(self.statistics)])

    def _centred(self, X: np.ndarray) -> np.ndarray:
        encoded = self.encoder_.transform(X)
        return encoded - encoded.mean(axis=0)
