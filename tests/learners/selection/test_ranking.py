import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from morphotex.folds import inner_splits
from morphotex.learners import OneRClassifier, OneRSelector
from tests.learners.mixed_tables import mixed_table


@pytest.mark.parametrize(("balanced", "metric"), [(True, balanced_accuracy_score), (False, accuracy_score)])
def test_a_features_score_is_that_of_oner_fitted_on_it_fold_by_fold(balanced, metric):
    X, y, columns = mixed_table(1, rows=90)
    groups, expected = np.arange(90) // 2, []
    for feature, column in enumerate(columns):
        predicted = np.empty_like(y)
        for train, test in inner_splits(y, groups, 4, 0):
            model = OneRClassifier(balanced=balanced).fit(X[train][:, [feature]], y[train], columns=[column])
            predicted[test] = model.predict(X[test][:, [feature]])
        expected.append(metric(y, predicted))
    selector = OneRSelector(keep=2, folds=4, balanced=balanced).fit(X, y, groups, columns)
    np.testing.assert_allclose(selector.scores_, expected)
    assert set(selector.get_support(indices=True)) == set(np.argsort(expected)[-2:])
