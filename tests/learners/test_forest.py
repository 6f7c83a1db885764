import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from morphotex.learners import ForestClassifier


@pytest.mark.parametrize(
    ("splits", "peer"), [("best", RandomForestClassifier), ("random", ExtraTreesClassifier)]
)
def test_stored_trees_vote_as_scikit_learns_do(splits, peer):
    X, y = load_iris(return_X_y=True)
    between = (X + X[::-1]) / 2  # Many of these lie on a threshold, where rounding decides.
    votes = 20 * peer(20, min_samples_leaf=2, bootstrap=True, random_state=3).fit(X, y).predict_proba(between)
    model = ForestClassifier(20, splits, min_leaf=2, balanced=False, random_state=3).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(between), (votes + 1 / 3) / 21, atol=1e-6)


def test_trees_with_no_split_predict():
    model = ForestClassifier(50).fit(np.ones((40, 2)), np.arange(40) % 2)
    np.testing.assert_allclose(model.predict_proba([[0, 5]]), 0.5, atol=0.05)


def test_max_leaves_bounds_the_model():
    X = np.random.default_rng(0).normal(size=(300, 3))
    assert ForestClassifier(10, max_leaves=8).fit(X, np.arange(300) % 2).summary() == {"leaves": 80}
