"""The minimum-distance classifier: each row goes to the class whose mean is nearest."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from morphotex.columns import Columns
from morphotex.learners.base import Classifier
from morphotex.learners.encoding import FeatureEncoder


@dataclass(eq=False, repr=False)
class MinimumDistanceClassifier(Classifier):
    """Choose the largest d_j(x) = x·m_j − ½ m_j·m_j, where m_j is the mean of class j.

    Every class counts the same, whatever its size. Probabilities are those of equal round Gaussians.

    Parameters
    ----------
    scale : {"standard", "within", "raw"}
        Features as `FeatureEncoder` gives them; those divided by their spread within the classes, so that
        the telling ones count most; or unscaled, when a large one such as area swamps the rest.
    """

    # It encodes features itself, as scale=raw needs them unscaled.
    raw_features = True
    keeps_rows = False

    scale: Literal["standard", "within", "raw"] = "standard"

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        self.fill_ = np.nansum(X, axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), 1)
        nominal = [column.kind == "nominal" for column in columns]
        self.fill_[nominal] = np.nan
        if self.scale == "raw":
            columns = [
                column if column.kind == "nominal" else replace(column, kind="vector") for column in columns
            ]
        self.encoder_ = FeatureEncoder().fit(self._filled(X), columns=columns)
        encoded = self._encoded(X)
        self.means_ = np.stack([encoded[y == label].mean(axis=0) for label in range(len(self.classes_))])
        variances = np.square(encoded - self.means_[y]).mean(axis=0)
        # The floor keeps a feature that happens not to vary within the classes from deciding alone.
        variances += 0.01 * encoded.var(axis=0).mean() or 1.0
        self.weights_ = 1 / variances if self.scale == "within" else np.ones(len(variances))
        self.variance_ = float((variances * self.weights_).mean())

    def _filled(self, X: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(X), self.fill_, X)

    def _encoded(self, X: np.ndarray) -> np.ndarray:
        return self.encoder_.transform(self._filled(X)).astype(np.float64, copy=False)

    def discriminants(self, X: ArrayLike) -> np.ndarray:
        """Return d_j for each row and class."""
        check_is_fitted(self)
        return self._discriminants(np.asarray(X), origin=0.0)

    def _discriminants(self, X: np.ndarray, origin: np.ndarray | float) -> np.ndarray:
        means = self.means_ - origin
        return (self._encoded(X) - origin) @ (means * self.weights_).T - means**2 @ self.weights_ / 2

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        # The origin changes no probability, but far from the data the differences are lost in rounding.
        return softmax(self._discriminants(X, self.means_.mean(axis=0)) / self.variance_, axis=1)
