import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_validate
from sklearn.preprocessing import scale

from morphotex.config.catalog import Catalog
from morphotex.learners import RVMClassifier
from morphotex.learners.rvm.classifier import _moderated_logit
from morphotex.learners.rvm.posterior import laplace, sweep
from morphotex.learners.rvm.scan import scan
from morphotex.learners.rvm.training import train
from morphotex.model.state import State
from tests.learners import reference_rvm


@pytest.fixture
def problem():
    """Standardised float32 kernel columns, and noisy targets."""
    X, y = make_classification(300, 6, flip_y=0.1, random_state=1)
    return scale(np.exp(-cdist(X, X, "sqeuclidean") / 16)).astype(np.float32), y.astype(float)


@pytest.mark.parametrize("solver", ["ours", "reference"])
def test_posterior_of_one_column_is_ridge_logistic_regression(solver):
    column, targets, weights = np.array([[-2.0, -1, 1, 2]]), np.array([0.0, 0, 1, 1]), np.zeros(1)
    if solver == "ours":
        evidence, _, root = laplace(column, targets, np.ones(1), weights)
        covariance = root.T @ root
    else:
        weights, covariance, evidence = reference_rvm.posterior(column.T, targets, np.ones(1), weights)
    assert (weights[0], covariance[0, 0], evidence) == pytest.approx(
        (1.006594, 0.449729, -1.779886), abs=1e-4
    )
    peer = LogisticRegression(fit_intercept=False, tol=1e-8).fit(column.T, targets)
    assert weights == pytest.approx(peer.coef_[0], abs=1e-4)


def test_uncertain_weights_moderate_the_probability():
    model = {"vectors": [0], "means": 0, "factors": 1}
    model |= {"weights": np.array([0, 1.006594]), "root": np.diag([0, 0.449729**0.5])}
    assert expit(_moderated_logit(np.ones((1, 1)), model)) == pytest.approx(0.716665, abs=1e-6)


def test_sweeping_solves_and_unsweeping_restores():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(20, 5))
    start = np.column_stack([design.T @ design, rng.normal(size=5)])
    table = start.copy()
    for pivot in range(5):
        sweep(table, pivot, 1.0)
    np.testing.assert_allclose(table[:, :5], -np.linalg.inv(start[:, :5]))
    np.testing.assert_allclose(table[:, 5], np.linalg.solve(start[:, :5], start[:, 5]))
    for pivot in (3, 0, 4, 1, 2):
        sweep(table, pivot, -1.0)
    np.testing.assert_allclose(table, start)


def test_trained_posterior_equals_the_reference_at_the_same_precisions(problem):
    basis, targets = problem
    model, _ = train(basis, targets, 1000)
    design = np.column_stack([np.ones(len(basis)), basis[:, model.columns[1:]]])
    mode, covariance, evidence = reference_rvm.posterior(design, targets, model.precisions, 0 * model.weights)
    assert len(mode) > 3
    np.testing.assert_allclose(model.weights, mode, atol=5e-3)
    np.testing.assert_allclose(model.root.T @ model.root, covariance, atol=5e-3)
    assert model.evidence == pytest.approx(evidence, abs=1e-2)


def test_scan_gives_the_papers_sparsity_and_quality(problem):
    basis, targets = problem
    model, _ = train(basis, targets, 1)
    fitted = expit(model.weights @ model.design)
    weighted = basis.T * (fitted * (1 - fitted))
    cross = weighted @ model.design.T
    sparsity = (weighted * basis.T).sum(axis=1) - (cross @ model.root.T @ model.root * cross).sum(axis=1)
    expected = (basis.T @ (targets - fitted)) ** 2 / sparsity
    np.testing.assert_allclose(
        scan(basis, model.design, model.fit, model.root), expected, rtol=0.02, atol=0.02
    )


def test_evidence_never_falls(problem):
    evidences = [train(*problem, scans)[0].evidence for scans in range(8)]
    assert np.diff(evidences).min() >= 0
    assert evidences[-1] > evidences[0] + 20


def test_predicts_as_well_and_as_sparsely_as_one_move_at_a_time():
    ours, reference = [], []
    X, y = load_breast_cancer(return_X_y=True)
    X = scale(X)
    for part in range(4):
        fitted = np.arange(len(y)) % 4 == part
        gamma = 0.5 / np.median(pdist(X[fitted])) ** 2
        kernel = np.exp(-gamma * cdist(X, X[fitted], "sqeuclidean"))
        predict, vectors = reference_rvm.fit(kernel[fitted], y[fitted])
        model = RVMClassifier(balanced=False).fit(X[fitted], y[fitted])
        for scores, p, count in (
            (reference, predict(kernel[~fitted]), vectors),
            (ours, model.predict_proba(X[~fitted])[:, 1], len(model.support_)),
        ):
            scores.append((np.mean((p > 0.5) == y[~fitted]), log_loss(y[~fitted], p), count))
    (accuracy, loss, vectors), expected = np.mean(ours, axis=0), np.mean(reference, axis=0)
    assert accuracy > expected[0] - 0.01
    assert loss < 1.1 * expected[1]
    assert vectors < expected[2] + 2


@pytest.mark.parametrize(
    ("load", "accuracy", "vectors"), [(load_breast_cancer, 0.965, 10), (load_iris, 0.94, 14)]
)
def test_is_accurate_with_few_vectors(load, accuracy, vectors):
    X, y = load(return_X_y=True)
    folds = cross_validate(RVMClassifier(), scale(X), y, return_estimator=True)
    assert folds["test_score"].mean() > accuracy
    assert np.mean([model.summary()["vectors"] for model in folds["estimator"]]) < vectors


def test_learns_with_a_kernel_so_wide_that_its_columns_are_nearly_parallel():
    X, y = make_classification(400, 60, class_sep=2, n_clusters_per_class=1, random_state=0)
    assert RVMClassifier(width=16).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.85


def test_pruning_every_vector_leaves_a_constant_model_that_reloads():
    labels = np.arange(12) % 2
    fits = (
        RVMClassifier().fit(np.random.default_rng(seed).normal(size=(12, 2)), labels) for seed in range(20)
    )
    model = next(model for model in fits if model.summary()["vectors"] == 0)
    state = State(Catalog())
    reloaded = state.unpack(state.pack(model))
    np.testing.assert_allclose(reloaded.predict_proba([[0, 0], [9, -9]]), 0.5)


def test_warns_when_stopped_early():
    X, y = make_classification(200, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        RVMClassifier(max_iter=1).fit(X, y)
