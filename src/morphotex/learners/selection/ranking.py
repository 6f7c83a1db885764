"""Selection by how well each feature classifies on its own."""

import numpy as np

from morphotex.columns import Columns
from morphotex.learners.balance import row_weights
from morphotex.learners.binning import category_counts, sort_features
from morphotex.learners.oner import one_feature_answers
from morphotex.learners.selection.base import Folds, Selector, scoring_splits
from morphotex.parameters import Count, Seed


class OneRSelector(Selector):
    """Keep the features on which OneR has the best cross-validated score.

    Parameters
    ----------
    keep : int
        How many to keep; all, if there are fewer.
    folds, min_bucket : int
        See `OneRClassifier` for the second.
    balanced : bool
        Fit and score for balanced accuracy, or for plain accuracy.

    Attributes
    ----------
    scores_ : ndarray of shape (features,)
    """

    def __init__(
        self,
        keep: Count = 12,
        folds: Folds = 10,
        min_bucket: Count = 6,
        balanced: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.keep = keep
        self.folds = folds
        self.min_bucket = min_bucket
        self.balanced = balanced
        self.random_state = random_state

    def _select(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> list[int]:
        ranked, nominal = sort_features(X), category_counts(columns) > 0
        right, truth = [], []
        for training, test in scoring_splits(y, groups, self.folds, 1, self.random_state):
            in_training = np.isin(np.arange(len(y)), training)
            answers = one_feature_answers(ranked, nominal, y, in_training, self.min_bucket, self.balanced)
            right.append(answers[:, test] == y[test])
            truth.append(y[test])
        weights = row_weights(np.concatenate(truth), self.balanced)
        self.scores_ = np.average(np.hstack(right), axis=1, weights=weights).round(12)
        return np.argsort(-self.scores_, kind="stable")[: self.keep].tolist()
