"""What every selector shares."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from morphotex.columns import Columns
from morphotex.folds import inner_splits
from morphotex.learners.balance import integer_seed
from morphotex.learners.training_set import training_set
from morphotex.parameters import Seed

Split = tuple[np.ndarray, np.ndarray]
Folds = Annotated[int, Field(ge=2)]


class Selector(SelectorMixin, BaseEstimator):
    """A scikit-learn selector that can be told about groups and columns. It keeps at least one feature."""

    def _select(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> list[int]:
        """Return the features to keep; ``y`` numbers the classes from 0."""
        raise NotImplementedError

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, columns: Columns | None = None
    ) -> Self:
        """Choose among the columns of ``X``. Any inner split keeps ``groups`` whole."""
        data = training_set(self, X, y, groups, columns)
        kept = self._select(data.X, data.y, data.groups, data.columns)
        self.support_ = np.isin(np.arange(len(data.columns)), kept)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def scoring_splits(
    y: np.ndarray, groups: np.ndarray | None, folds: int, repeats: int, seed: Seed
) -> list[Split]:
    """Return the folds on which every candidate is scored; the rows themselves, if none can be held out."""
    first = integer_seed(seed)
    splits = [split for repeat in range(repeats) for split in inner_splits(y, groups, folds, first + repeat)]
    return splits or [(np.arange(len(y)),) * 2]
