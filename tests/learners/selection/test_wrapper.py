from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from morphotex.folds import inner_splits
from morphotex.learners import FeatureEncoder, NaiveBayesClassifier, WrapperSelector
from tests.learners.mixed_tables import mixed_table


def bayes(X, y, columns, X_test):
    return NaiveBayesClassifier().fit(X, y, columns=columns).predict(X_test)


def neighbour(X, y, columns, X_test):
    encoder = FeatureEncoder().fit(X, columns=columns)
    return KNeighborsClassifier(3).fit(encoder.transform(X), y).predict(encoder.transform(X_test))


@pytest.mark.parametrize(
    ("estimator", "answer", "balanced"),
    [(None, bayes, True), (NaiveBayesClassifier(), bayes, False), (KNeighborsClassifier(3), neighbour, True)],
)
def test_a_patient_search_equals_an_exhaustive_one(estimator, answer, balanced):
    X, y, columns = mixed_table(3)
    X, columns, scores = X[:, :4], columns[:4], {}
    for subset in (list(subset) for size in range(1, 5) for subset in combinations(range(4), size)):
        predicted = np.empty_like(y)
        for train, test in inner_splits(y, None, 3, 0):
            predicted[test] = answer(
                X[train][:, subset], y[train], [columns[i] for i in subset], X[test][:, subset]
            )
        scores[tuple(subset)] = (balanced_accuracy_score if balanced else accuracy_score)(y, predicted)
    wrapper = WrapperSelector(estimator, folds=3, patience=70, balanced=balanced).fit(X, y, columns=columns)
    assert wrapper.score_ == pytest.approx(max(scores.values()))
    assert scores[tuple(wrapper.get_support(indices=True))] == pytest.approx(wrapper.score_)


@pytest.mark.parametrize("estimator", [None, KNeighborsClassifier(3)])
def test_two_telling_columns_are_found_among_thousands(estimator):
    X = np.random.default_rng(0).normal(size=(200, 3363))
    y = X[:, 5] + X[:, 3000] > 0
    assert {5, 3000} <= set(
        WrapperSelector(estimator, folds=2, candidates=2, patience=2).fit(X, y).get_support(indices=True)
    )


def test_a_feature_that_only_recognises_the_patient_scores_no_better_than_chance():
    groups = np.repeat(np.arange(20), 5)
    X, y = groups[:, None].astype(float), groups % 2
    wrapper = WrapperSelector(KNeighborsClassifier(1))
    assert wrapper.fit(X, y).score_ > 0.95
    assert wrapper.fit(X, y, groups=groups).score_ == pytest.approx(0.5)
    assert wrapper.get_support().tolist() == [True]
