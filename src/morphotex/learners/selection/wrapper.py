"""Selection by the classifier's own cross-validated score (Kohavi and John, 1997)."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from morphotex.columns import Columns
from morphotex.jit import kernel
from morphotex.learners.balance import row_weights
from morphotex.learners.base import Holdout, holdout_scores
from morphotex.learners.binning import column_batches
from morphotex.learners.encoding import FeatureEncoder
from morphotex.learners.naive_bayes import NaiveBayesClassifier
from morphotex.learners.selection.base import Folds, Selector, Split, scoring_splits
from morphotex.learners.selection.best_first import Subset, best_first
from morphotex.parameters import Count, Seed, check_parameters


@dataclass(eq=False, repr=False)
class WrapperSelector(Selector):
    """Search best-first for the subset on which a classifier does best, on the same folds throughout.

    Parameters
    ----------
    estimator : classifier or None
        By default naive Bayes, for which every addition is scored with no further fit. Another classifier
        gets features from a `FeatureEncoder`, unless it takes raw ones.
    candidates : int or None
        For another classifier, how many additions to try at each step: those that naive Bayes rates best.
        None tries them all, which on thousands of features takes days.
    folds, repeats : int
    patience : int
        The expansions with no gain after which the search ends.
    balanced : bool
        Score by balanced accuracy, or by plain accuracy.

    Attributes
    ----------
    score_ : float
        The winning score. It was chosen for being high, so it is no estimate of performance.
    """

    estimator: Any = None
    candidates: Count | None = 6
    folds: Folds = 5
    repeats: Count = 1
    patience: Count = 5
    balanced: bool = True
    random_state: Seed = 0

    def _select(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> list[int]:
        splits = scoring_splits(y, groups, self.folds, self.repeats, self.random_state)
        truth = np.concatenate([y[test] for _, test in splits])
        weights = row_weights(truth, self.balanced) / len(truth)
        is_bayes = self.estimator is None or type(self.estimator) is NaiveBayesClassifier
        bayes = (is_bayes and self.estimator) or NaiveBayesClassifier(balanced=self.balanced)
        leads = _BayesLeads(bayes, X, y, columns, splits)

        @cache
        def score(features: frozenset[int]) -> float:
            return float((self._answers(X, y, groups, columns, sorted(features), splits) == truth) @ weights)

        def extend(subset: Subset) -> np.ndarray:
            rated = leads.scores(subset, weights)
            if is_bayes:
                return rated
            scores = np.full(len(rated), np.nan)
            untried = [
                feature for feature in np.argsort(-rated, kind="stable").tolist() if feature not in subset
            ]
            for feature in untried[: self.candidates]:
                scores[feature] = score(frozenset((*subset, feature)))
            return scores

        subset, self.score_ = best_first(extend, np.bincount(truth, weights).max(), self.patience)
        return list(subset) or [int(np.nanargmax(extend(())))]

    def _answers(
        self,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None,
        columns: Columns,
        features: list[int],
        splits: list[Split],
    ) -> np.ndarray:
        X, columns, answers = X[:, features], [columns[feature] for feature in features], []
        groups = np.arange(len(y)) if groups is None else groups
        for training, test in splits:
            holdout = Holdout(X[training], y[training], groups[training], columns, X[test])
            if not getattr(self.estimator, "raw_features", False):
                encoder = FeatureEncoder().fit(holdout.X, columns=columns)
                encoded = encoder.transform(X)
                holdout = replace(
                    holdout, X=encoded[training], columns=encoder.columns_, X_test=encoded[test]
                )
            answers.append(holdout_scores(clone(self.estimator), holdout).argmax(axis=1))
        return np.concatenate(answers)


class _BayesLeads:
    """By how much each feature puts each row's true class ahead of each rival class, out of fold.

    In naive Bayes the leads of a subset are the sum of its features', so one fit a fold is enough.
    """

    def __init__(
        self, bayes: NaiveBayesClassifier, X: np.ndarray, y: np.ndarray, columns: Columns, splits: list[Split]
    ) -> None:
        check_parameters(model := clone(bayes))
        ends = np.cumsum([len(test) for _, test in splits])
        self.leads = np.empty((ends[-1], y.max(), X.shape[1]), dtype=np.float32)
        self.prior_leads = np.empty(self.leads.shape[:2])
        for batch in column_batches(X):
            part = np.ascontiguousarray(X[:, batch])
            for (training, test), end in zip(splits, ends, strict=True):
                # The input is already checked; checking each batch again would cost as much as the fit.
                model._fit(part[training], y[training], None, columns[batch])
                terms = np.stack(list(model.log_likelihoods(part[test])))
                true, rows, place = y[test, None], np.arange(len(test))[:, None], slice(end - len(test), end)
                rivals = np.arange(len(terms) - 1) + (np.arange(len(terms) - 1) >= true)
                self.leads[place, :, batch] = terms[true, rows] - terms[rivals, rows]
                # A tie goes to the class with the lower number.
                ties = np.where(true < rivals, 1e-9, -1e-9)
                self.prior_leads[place] = model.log_prior_[true] - model.log_prior_[rivals] + ties

    def scores(self, subset: Subset, weights: np.ndarray) -> np.ndarray:
        """Return the weighted share of right answers with each feature added to ``subset``."""
        so_far = self.prior_leads + self.leads[:, :, list(subset)].sum(axis=2, dtype=np.float64)
        return _score_additions(self.leads, so_far, weights).round(12)


@kernel
def _score_additions(leads: np.ndarray, so_far: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rows, rivals, features = leads.shape
    scores, credit = np.zeros(features), np.empty(features)
    for row in range(rows):
        for feature in range(features):
            credit[feature] = weights[row]
        for rival in range(rivals):
            needed = -so_far[row, rival]
            for feature in range(features):
                credit[feature] *= leads[row, rival, feature] > needed
        for feature in range(features):
            scores[feature] += credit[feature]
    return scores
