import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.svm import SVC, LinearSVC

from morphotex.columns import plain_columns
from morphotex.learners import SVMClassifier
from morphotex.learners.base import Holdout
from morphotex.learners.svm import _squared_hinge


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_margins_from_our_arrays_equal_libsvms(classes):
    X, y = make_classification(200, 8, n_informative=6, n_classes=classes, random_state=0)
    peer = SVC(C=3, gamma=0.05, class_weight="balanced", decision_function_shape="ovo").fit(X[:150], y[:150])
    duels = peer.decision_function(X[150:]).reshape(50, -1) * (-1 if classes == 2 else 1)
    margins = np.full((50, classes, classes), np.inf)
    first, second = np.triu_indices(classes, 1)
    margins[:, first, second], margins[:, second, first] = duels, -duels

    model = SVMClassifier(C=3, gamma=0.05).fit(X[:150], y[:150])
    scores = model.holdout_scores(Holdout(X[:150], y[:150], np.arange(150), plain_columns(8), X[150:]))
    np.testing.assert_allclose(scores, margins.min(axis=2), atol=0.02)
    clear_winner = scores.max(axis=1) > 0.03
    assert clear_winner.mean() > 0.8
    np.testing.assert_array_equal(model.predict(X[150:])[clear_winner], peer.predict(X[150:])[clear_winner])
    assert abs(model.summary()["vectors"] - len(peer.support_)) <= 2


def test_low_rank_solver_agrees_with_liblinear():
    X, y = make_classification(300, 8, n_informative=6, n_classes=3, random_state=0)
    X += 1
    peer = LinearSVC(C=0.1, intercept_scaling=100, tol=1e-8).fit(X, y)
    weights = _squared_hinge(X.astype(np.float32), y, np.full(300, 0.1))
    np.testing.assert_allclose(X @ weights[:-1] + weights[-1], peer.decision_function(X), atol=0.03)
