import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier

from morphotex.detection.boosting import boost, vote_shares


def fitted(X, y, rounds, depth=1):
    X = np.asarray(X, np.float32).reshape(len(y), -1)
    rng = np.random.default_rng(0)
    return boost(X, np.asarray(y, bool), rounds=rounds, depth=depth, most_features=X.shape[1], rng=rng)


def shares(trees, X):
    X = np.asarray(X, np.float32)
    return vote_shares(trees, X.ravel(), np.arange(len(X)) * X.shape[1], np.arange(X.shape[1]))


def test_votes_follow_the_weighted_errors():
    # The first stump errs on three of ten. Those then weigh 1/6 each and the rest 1/14, so the best stump
    # on the second feature, which errs on four of the rest, has an error of 4/14.
    y = [1, 1, 1, 1, 1, 0, 0, 0, 0, 0]
    first = [1, 1, 1, 0, 0, 0, 0, 0, 0, 1]
    second = [0, 0, 1, 1, 1, 0, 0, 1, 1, 0]
    trees = fitted(np.column_stack([first, second]), y, rounds=2)
    assert trees.features.tolist() == [[0], [1]]
    np.testing.assert_allclose(trees.votes[0], [-0.8473, 0.8473], atol=1e-4)
    assert trees.votes[1, 1] == pytest.approx(np.log((10 / 14) / (4 / 14)))


def test_a_faultless_stump_ends_the_boosting_with_a_finite_vote():
    trees = fitted([0, 1, 2, 7, 8, 9], [0, 0, 0, 1, 1, 1], rounds=50)
    np.testing.assert_allclose(trees.votes, [[-np.log(1e10), np.log(1e10)]])
    assert shares(trees, [[2], [7]]).tolist() == [0, 1]


def test_features_that_say_nothing_give_no_tree():
    assert len(fitted(np.ones(8), [0, 1] * 4, rounds=5).votes) == 0


def test_deeper_trees_learn_what_stumps_cannot():
    X = np.random.default_rng(0).normal(size=(1200, 2))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    stumps, deeper = (
        np.mean((shares(fitted(X[:600], y[:600], 30, d), X[600:]) >= 0.5) == y[600:]) for d in (1, 2)
    )
    assert stumps < 0.65
    assert deeper > 0.93


def test_stumps_are_as_accurate_as_scikit_learns():
    X, y = load_breast_cancer(return_X_y=True)
    ours = np.mean((shares(fitted(X[::2], y[::2], 50), X[1::2]) >= 0.5) == y[1::2])
    assert ours >= AdaBoostClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) - 0.02


def test_the_cascade_gives_up_only_rows_that_would_lose_the_vote():
    X, y = load_breast_cancer(return_X_y=True)
    trees = fitted(X[::2], y[::2], 80)
    X = X.astype(np.float32)
    votes = np.where(
        X[:, trees.features[:, 0]] > trees.thresholds[:, 0], trees.votes[:, 1], trees.votes[:, 0]
    )
    whole, quick = 0.5 + votes.sum(axis=1) / np.abs(votes).sum(axis=1) / 2, shares(trees, X)
    assert (quick == 0).sum() > 100
    assert whole[quick == 0].max() < 0.5
    np.testing.assert_allclose(quick[quick > 0], whole[quick > 0], atol=1e-6)
