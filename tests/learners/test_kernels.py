"""The kernel that the RVM, the SVM and kernel ridge share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_classification, make_moons

from morphotex.columns import block, plain_columns
from morphotex.errors import ConfigError, InputError
from morphotex.learners import KernelRidgeClassifier, RVMClassifier, SVMClassifier
from morphotex.learners.balance import even_sample, row_weights
from morphotex.learners.base import Holdout
from morphotex.learners.kernels import distances
from morphotex.learners.kernels.cholesky import inverse_root
from morphotex.learners.kernels.labels import Labels
from morphotex.learners.kernels.least_squares import RidgeFit

every_learner = pytest.mark.parametrize("learner", [RVMClassifier, SVMClassifier, KernelRidgeClassifier])


def blocks_of(shifts, rows, seed):
    """Return blocks of ten noise columns, in which the first is shifted between two classes."""
    y = np.arange(rows) % 2
    X = np.random.default_rng(seed).normal(size=(rows, 10 * len(shifts)))
    X[:, ::10] += np.outer(y, shifts)
    return X, y, [column for k in range(len(shifts)) for column in block(f"b{k}", "numeric", range(10))]


@given(seed=st.integers(0, 99), rows=st.integers(4, 30), scale=st.sampled_from([1e-8, 1, 1e8]))
def test_sigma_is_a_multiple_of_the_median_non_zero_distance(seed, rows, scale):
    X = scale * (1e6 + np.random.default_rng(seed).normal(size=(rows, 3)))
    X = np.vstack([X, np.repeat(X[:1], rows, axis=0)])
    sigma = 2 * np.median(pdist(X)[pdist(X) > 0])
    summary = KernelRidgeClassifier(width=2).fit(X, np.arange(len(X)) % 2).summary()
    assert (summary["sigma"], summary["gamma"]) == pytest.approx((sigma, 0.5 / sigma**2), rel=1e-5, abs=0)


def test_kernel_is_the_weighted_sum_of_one_gaussian_a_block():
    X, y, columns = blocks_of([3, 0], 40, seed=0)
    X[:, 10:] *= 1000
    model = KernelRidgeClassifier().fit(X, y, columns=columns)
    parts = [np.exp(-0.5 * (cdist(part, part) / np.median(pdist(part))) ** 2) for part in np.hsplit(X, 2)]
    expected = np.average(parts, axis=0, weights=[model.block_weights_["b0"], model.block_weights_["b1"]])
    np.testing.assert_allclose(model.similarities(X), expected, atol=1e-5)


def test_gamma_gives_one_kernel_on_all_columns():
    X, y, columns = blocks_of([3, 0], 40, seed=0)
    model = KernelRidgeClassifier(gamma=0.03, width=9).fit(X, y, columns=columns)
    np.testing.assert_allclose(model.similarities(X), np.exp(-0.03 * cdist(X, X, "sqeuclidean")), atol=1e-6)


@every_learner
def test_one_decisive_block_is_not_drowned_by_eleven_others(learner):
    X, y, columns = blocks_of([4] + [0] * 11, 460, seed=0)
    model = learner().fit(X[:60], y[:60], columns=columns)
    assert model.block_weights_["b0"] > 0.6
    assert model.score(X[60:], y[60:]) > 0.92


def test_weights_stay_nearly_equal_on_a_few_rows_of_noise():
    def largest(seed):
        X, y, columns = blocks_of([0] * 12, 24, seed)
        return max(KernelRidgeClassifier().fit(X, y, columns=columns).block_weights_.values())

    assert np.median([largest(seed) for seed in range(15)]) < 0.3


def test_weights_cost_little_when_every_block_helps_alike():
    def accuracy(blocks, seed):
        X, y, columns = blocks_of([1] * 12, 420, seed)
        model = KernelRidgeClassifier(blocks=blocks).fit(X[:120], y[:120], columns=columns)
        return model.score(X[120:], y[120:])

    assert np.mean([accuracy("weighted", seed) - accuracy("equal", seed) for seed in range(8)]) > -0.03


def test_a_block_that_only_recognises_the_patient_gets_little_weight():
    X, _, columns = blocks_of([0, 0], 320, seed=0)
    patients = np.arange(320) // 8
    y = patients % 2
    X[:, 0] += 2 * y
    X[:, 10:] = X[patients, 10:] + 0.01 * X[:, 10:]
    told = KernelRidgeClassifier().fit(X, y, patients, columns).block_weights_["b1"]
    untold = KernelRidgeClassifier().fit(X, y, None, columns).block_weights_["b1"]
    assert told < 0.3 < 0.7 < untold


def test_a_constant_block_is_ignored_even_if_it_varies_later():
    X, y, columns = blocks_of([3, 0, 1], 40, seed=0)
    constant = X.copy()
    constant[:, 10:20] = 7
    model = KernelRidgeClassifier().fit(constant, y, columns=columns)
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(constant))


@every_learner
def test_identical_rows_give_even_odds(learner):
    model = learner().fit(np.ones((12, 3)), np.arange(12) % 2)
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 3))), 0.5, atol=0.1)


@every_learner
def test_low_rank_form_matches_the_full_one(learner):
    X, y = make_moons(2600, noise=0.25, random_state=0)
    full = learner(width=0.5).fit(X[:600], y[:600])
    low_rank = learner(width=0.5, max_centres=40).fit(X[:1200], y[:1200], np.arange(1200) // 3)
    assert len(low_rank.vectors_) <= 40
    assert np.mean(full.predict(X[1200:]) == low_rank.predict(X[1200:])) > 0.97
    assert np.abs(full.predict_proba(X[1200:]) - low_rank.predict_proba(X[1200:])).mean() < 0.05


@every_learner
@pytest.mark.parametrize("max_centres", [30, 3000])
def test_trials_share_distances_and_do_not_depend_on_their_order(learner, max_centres, monkeypatch):
    X, y, columns = blocks_of([2, 1, 0], 150, seed=1)
    holdout = Holdout(X[:90], y[:90], np.arange(90) // 2, columns, X[90:])
    learner(width=3, max_centres=max_centres).holdout_scores(holdout)
    model = learner(width=0.7, max_centres=max_centres).fit(X[:90], y[:90], holdout.groups, columns)
    expected = model.predict(X[90:])
    monkeypatch.delattr(distances, "squared_distances")
    np.testing.assert_array_equal(model.holdout_scores(holdout).argmax(axis=1), expected)


def test_trials_that_differ_in_blocks_do_not_share_a_kernel():
    X, y, columns = blocks_of([3, 0], 60, seed=1)
    shared = Holdout(X[:40], y[:40], np.arange(40), columns, X[40:])
    for params in ({}, {"blocks": "equal"}, {"blocks": "joined"}, {"gamma": 0.1}, {"max_centres": 20}):
        fresh = Holdout(X[:40], y[:40], np.arange(40), columns, X[40:])
        model = KernelRidgeClassifier(**params)
        np.testing.assert_array_equal(model.holdout_scores(shared), model.holdout_scores(fresh))


def test_bad_input_is_named():
    X, y = make_classification(30, random_state=0)
    with pytest.raises(ConfigError, match="Did you mean 'equal'"):
        SVMClassifier(blocks="equl").fit(X, y)
    with pytest.raises(ConfigError, match="width cannot be 0"):
        RVMClassifier(width=0).fit(X, y)
    with pytest.raises(InputError, match="Scale them"):
        KernelRidgeClassifier().fit(X * 1e25, y, columns=plain_columns(20))


@pytest.mark.parametrize("size", [1, 96, 97, 301])
def test_inverse_root_inverts(size):
    factor = np.random.default_rng(size).normal(size=(size, size))
    root = inverse_root(lambda: factor @ factor.T, 0.1)
    np.testing.assert_allclose(
        root.T @ root, np.linalg.inv(factor @ factor.T + 0.1 * np.eye(size)), atol=1e-9
    )


def test_inverse_root_raises_a_penalty_that_rounding_outweighs():
    root = inverse_root(lambda: np.ones((200, 200)) - 1e-7 * np.eye(200), 1e-12)
    np.testing.assert_allclose(root.T @ root @ np.ones(200), 1 / 200, rtol=1e-3)


def test_error_gradient_matches_finite_differences():
    X, y, _ = blocks_of([2, 0], 30, seed=0)
    first, second = (np.exp(-cdist(part, part, "sqeuclidean") / 40) for part in np.hsplit(X, 2))
    labels = Labels(y, np.random.default_rng(0).integers(9, size=30), 1 + y / 2)

    def log_error(share):
        residuals = RidgeFit(first + share * second, labels, 0.1).left_out_residuals()
        return np.log(labels.weights @ (residuals**2).sum(axis=1))

    slope = np.vdot(RidgeFit(first + second, labels, 0.1).error_gradient(), second)
    assert slope == pytest.approx((log_error(1 + 1e-5) - log_error(1 - 1e-5)) / 2e-5, rel=1e-2)


def test_samples_and_weights_even_out_the_classes():
    y = np.repeat([0, 1, 2], [100, 3, 50])
    assert np.bincount(y[even_sample(y, 23, seed=0)]).tolist() == [10, 3, 10]
    np.testing.assert_allclose(np.bincount(y, row_weights(y)), 51)


@pytest.mark.parametrize("count", [1000, 1203, 2400])
def test_a_large_training_kernel_is_scipys(monkeypatch, count):
    random = np.random.default_rng(count)
    X, own = random.normal(size=(2400, 5)), np.sort(random.permutation(2400)[:count])
    monkeypatch.setattr(distances, "KEPT_BYTES", 0)
    training = distances.TrainingDistances(X, X[0], own, [np.arange(2), np.arange(2, 5)])
    first, second = (cdist(part, part[own], "sqeuclidean") for part in (X[:, :2], X[:, 2:]))
    found = training.kernel(np.array([0.5, 0.1]), np.array([0.3, 0.7]))
    np.testing.assert_allclose(found, 0.3 * np.exp(-0.5 * first) + 0.7 * np.exp(-0.1 * second), atol=1e-6)
