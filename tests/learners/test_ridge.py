import numpy as np
import pytest
from sklearn.datasets import make_classification, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from morphotex.columns import plain_columns
from morphotex.learners import KernelRidgeClassifier
from morphotex.learners.balance import row_weights
from morphotex.learners.base import Holdout
from morphotex.learners.kernels.labels import Labels
from morphotex.learners.kernels.least_squares import RidgeFit


@pytest.fixture
def data():
    X, y = make_classification(90, 6, n_informative=4, n_classes=3, weights=[0.5, 0.3], random_state=0)
    return X, y, np.random.default_rng(0).integers(12, size=90)


def peer_scores(X, y, weights, X_test):
    peer = KernelRidge(alpha=0.2, kernel="precomputed")
    peer.fit(rbf_kernel(X, gamma=0.1) + 1, np.eye(3)[y] - 1 / 3, weights)
    return peer.predict(rbf_kernel(X_test, X, gamma=0.1) + 1)


def test_closed_form_equals_refitting_without_each_group(data):
    X, y, groups = data
    labels = Labels(y, groups, row_weights(y))
    scores = labels.targets - RidgeFit(rbf_kernel(X, gamma=0.1), labels, 0.2).left_out_residuals()
    for out in groups == np.unique(groups)[:, None]:
        np.testing.assert_allclose(scores[out], peer_scores(X[~out], y[~out], labels.weights[~out], X[out]))


@pytest.mark.parametrize("max_centres", [3000, 69])
def test_scores_equal_scikit_learns(data, max_centres):
    X, y, groups = data
    X[69] = X[68]  # With so few distinct rows, the low-rank form loses next to nothing.
    holdout = Holdout(X[:70], y[:70], groups[:70], plain_columns(6), X[70:])
    scores = KernelRidgeClassifier(alpha=0.2, gamma=0.1, max_centres=max_centres).holdout_scores(holdout)
    error = np.abs(scores - peer_scores(X[:70], y[:70], row_weights(y[:70]), X[70:]))
    assert error.mean() < (1e-5 if max_centres == 3000 else 2e-2)


def test_penalty_follows_the_noise():
    clean = KernelRidgeClassifier().fit(*make_moons(300, noise=0.02, random_state=0))
    noisy = KernelRidgeClassifier().fit(*make_classification(300, flip_y=0.6, random_state=0))
    assert clean.summary()["alpha"] <= 0.003
    assert noisy.summary()["alpha"] >= 0.3
