"""Make raw features comparable, for learners that measure distances."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from morphotex.columns import Column, Columns, plain_columns

#: A z-score is clipped here, so that one wild value cannot outweigh every other feature.
LARGEST_Z = 5.0
_INPUT: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class FeatureEncoder(TransformerMixin, BaseEstimator):
    """Square-root histograms, z-score numbers, one-hot code nominal values, and fill what is missing.

    Histograms are not z-scored, which would inflate their near-empty bins. A missing number becomes the
    training mean; a missing or unseen category becomes the training shares of the categories.

    Attributes
    ----------
    columns_ : list of Column
        The output: the other columns in their order, then a column for each category.
    """

    def fit(self, X: ArrayLike, y: Any = None, columns: Columns | None = None) -> Self:
        """Learn means, deviations and category shares."""
        matrix = validate_data(self, X, **_INPUT)
        described = plain_columns(matrix.shape[1]) if columns is None else columns
        kinds = np.array([column.kind for column in described])
        self.nominal_ = np.flatnonzero(kinds == "nominal")
        self.rooted_ = (kinds == "histogram")[kinds != "nominal"]
        self.scored_ = np.flatnonzero((kinds == "numeric")[kinds != "nominal"])
        nominal = {index: column for index, column in enumerate(described) if column.kind == "nominal"}
        self.shares_ = [
            _shares(matrix[:, index], len(column.categories)) for index, column in nominal.items()
        ]
        self.mean_, self.deviation_ = _moments(self._continuous(matrix)[:, self.scored_])
        self.columns_ = [column for column in described if column.kind != "nominal"] + [
            Column(f"{column.name}={category}", column.block, "vector")
            for column in nominal.values()
            for category in column.categories
        ]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the finite matrix that ``columns_`` describes."""
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, **_INPUT)
        encoded = np.array(self._continuous(matrix), order="C")
        if self.rooted_.any():
            np.sqrt(encoded, out=encoded, where=True if self.rooted_.all() else self.rooted_)
        scores = (encoded[:, self.scored_] - self.mean_) / self.deviation_
        encoded[:, self.scored_] = np.clip(scores, -LARGEST_Z, LARGEST_Z)
        encoded[np.isnan(encoded)] = 0
        coded = [
            _one_hot(matrix[:, i], shares) for i, shares in zip(self.nominal_, self.shares_, strict=True)
        ]
        return np.hstack([encoded, *coded], dtype=encoded.dtype) if coded else encoded

    def _continuous(self, matrix: np.ndarray) -> np.ndarray:
        return np.delete(matrix, self.nominal_, axis=1) if len(self.nominal_) else matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(values)
    counts = np.maximum(known.sum(axis=0), 1)
    mean = values.sum(axis=0, where=known, dtype=np.float64) / counts
    deviation = np.sqrt(np.square(values - mean).sum(axis=0, where=known) / counts)
    # A column that varies by rounding alone, or not at all, taught nothing and must add no distance.
    varies = deviation > 4 * np.finfo(values.dtype).eps * np.abs(mean)
    return mean, np.where(varies, deviation, np.inf)


def _shares(codes: np.ndarray, count: int) -> np.ndarray:
    seen = (codes[:, None] == np.arange(count)).sum(axis=0)
    return seen / max(seen.sum(), 1)


def _one_hot(codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    matches = (codes[:, None] == np.arange(len(shares))) & (shares > 0)
    return np.where(matches.any(axis=1, keepdims=True), matches, shares)
