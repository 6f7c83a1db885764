"""Selection by how well each feature classifies on its own."""

from dataclasses import dataclass

import numpy as np

from morphotex.columns import Columns
from morphotex.learners.balance import row_weights
from morphotex.learners.binning import category_counts, column_batches, sort_features
from morphotex.learners.oner import one_feature_answers
from morphotex.learners.selection.base import Folds, Selector, scoring_splits
from morphotex.parameters import Count, Seed


@dataclass(eq=False, repr=False)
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

    keep: Count = 12
    folds: Folds = 10
    min_bucket: Count = 6
    balanced: bool = True
    random_state: Seed = 0

    def _select(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> list[int]:
        splits = scoring_splits(y, groups, self.folds, 1, self.random_state)
        truth = np.concatenate([y[test] for _, test in splits])
        weights = row_weights(truth, self.balanced) / len(truth)
        masks = [(np.isin(np.arange(len(y)), training), test) for training, test in splits]
        self.scores_ = np.empty(X.shape[1])
        for batch in column_batches(X):
            ranked, nominal = sort_features(X[:, batch]), category_counts(columns[batch]) > 0
            answers = [
                one_feature_answers(ranked, nominal, y, training, self.min_bucket, self.balanced)[:, test]
                for training, test in masks
            ]
            self.scores_[batch] = ((np.hstack(answers) == truth) @ weights).round(12)
        return np.argsort(-self.scores_, kind="stable")[: self.keep].tolist()
