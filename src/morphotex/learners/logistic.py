"""Multinomial logistic regression."""

from dataclasses import dataclass

import numpy as np

from morphotex.columns import Columns
from morphotex.learners.balance import row_weights
from morphotex.learners.base import Classifier
from morphotex.learners.temperature import tempered
from morphotex.parameters import Positive


@dataclass(eq=False, repr=False)
class LogisticClassifier(Classifier):
    """Logistic regression with a ridge penalty, fitted by scikit-learn.

    Parameters
    ----------
    C : float
        The inverse of the penalty, for features of unit variance. All the features are divided by one
        number to make that so on average, so ``C`` means the same for histograms as for z-scores.
    balanced : bool
        Whether each class counts the same, whatever its size.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        In the units of the input, and shaped as in scikit-learn: one row for two classes.
    """

    keeps_rows = False

    C: Positive = 1.0
    balanced: bool = True

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        from sklearn.linear_model import LogisticRegression

        mean = X.mean(axis=0, dtype=np.float64)
        scaled = X - mean.astype(X.dtype)
        scale = float(np.sqrt(np.einsum("ij,ij->", scaled, scaled, dtype=np.float64) / X.size)) or 1.0
        scaled /= scale
        # Scaling the weights is the same as setting C, which scikit-learn 1.10 deprecates.
        model = LogisticRegression(max_iter=2000).fit(scaled, y, self.C * row_weights(y, self.balanced))
        self.coef_ = model.coef_.astype(np.float64) / scale
        self.intercept_ = model.intercept_ - self.coef_ @ mean

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        logits = X @ self.coef_.T + self.intercept_
        return tempered(logits if len(self.coef_) > 1 else np.hstack([np.zeros_like(logits), logits]), 1.0)
