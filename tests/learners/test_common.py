"""What every estimator in `morphotex.learners` promises. A new one is found and checked without an edit."""

import warnings

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs
from sklearn.exceptions import SkipTestWarning
from sklearn.utils.estimator_checks import check_estimator

from morphotex import learners
from morphotex.columns import plain_columns
from morphotex.errors import InputError
from morphotex.learners.base import Classifier, Holdout

#: Settings that keep the hundreds of fits short.
QUICK = {"ForestClassifier": {"trees": 5}}

#: `NucleusRules` reads a fixed list of measurements, so it cannot take the matrices of these checks.
ESTIMATORS = sorted(set(learners.__all__) - {"Classifier", "NucleusRules"})


def build(name):
    return getattr(learners, name)(**QUICK.get(name, {}))


def is_plain(value):
    if isinstance(value, np.ndarray):
        return value.dtype != object or all(isinstance(item, str) for item in value.flat)
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    if isinstance(value, BaseEstimator):
        return type(value).__name__ in ESTIMATORS
    return value is None or isinstance(value, str | int | float | np.generic)


CLASSIFIERS = [name for name in ESTIMATORS if issubclass(getattr(learners, name), Classifier)]


@pytest.fixture(scope="module")
def three_classes():
    X, y = make_blobs([40, 25, 15], 4, centers=3 * np.eye(3, 4), random_state=0)
    return X, y, np.arange(len(y)) // 2


@pytest.mark.parametrize("name", ESTIMATORS)
def test_passes_scikit_learns_checks(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkipTestWarning)
        results = check_estimator(build(name), on_fail=None)
    assert not {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    }


@pytest.mark.parametrize("name", CLASSIFIERS)
class TestEveryClassifier:
    def test_probabilities_sum_to_one_and_follow_classes(self, name, three_classes):
        X, y, groups = three_classes
        labels = np.array(["tube", "blade", "syringe"])[y]
        model = build(name).fit(X, labels, groups=groups)
        probabilities = model.predict_proba(X)
        assert list(model.classes_) == ["blade", "syringe", "tube"]
        assert probabilities.min() >= 0
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        for column, label in enumerate(model.classes_):
            assert (
                probabilities[labels == label, column].mean() > probabilities[labels != label, column].mean()
            )

    def test_holdout_scores_rank_classes_as_a_fit_does(self, name, three_classes):
        X, y, groups = three_classes
        holdout = Holdout(X[:60], y[:60], groups[:60], plain_columns(4), X[60:])
        fitted = build(name).fit(X[:60], y[:60], groups[:60]).predict_proba(X[60:])
        for _ in range(2):  # The second call finds what the first left in the memo.
            scores = build(name).holdout_scores(holdout)
            np.testing.assert_array_equal(scores.argmax(axis=1), fitted.argmax(axis=1))

    def test_learns_only_plain_data(self, name, three_classes):
        learned = {
            key: value for key, value in vars(build(name).fit(*three_classes)).items() if key[-1] == "_"
        }
        assert [key for key, value in learned.items() if not is_plain(value)] == []

    def test_survives_repeated_rows_and_degenerate_columns(self, name, three_classes):
        X, y, _ = three_classes
        X = np.column_stack([X[:, 0] * 1e8, X[:, 1] * 1e-8, X[:, 2], 2 * X[:, 2], np.ones(len(X))])
        probabilities = build(name).fit(np.tile(X, (2, 1)), np.tile(y, 2)).predict_proba(X)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)

    def test_learns_from_one_group_a_class(self, name, three_classes):
        X, y, _ = three_classes
        assert build(name).fit(X, y, groups=y).score(X, y) > 0.6

    def test_refuses_one_class(self, name, three_classes):
        with pytest.raises(InputError, match="at least two classes"):
            build(name).fit(three_classes[0], np.zeros(80))
