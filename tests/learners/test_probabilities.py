"""Calibration and unequal class sizes, for the statistical classifiers."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

from morphotex.learners import (
    ForestClassifier,
    KernelRidgeClassifier,
    LogisticClassifier,
    NeighboursClassifier,
    RBFNetworkClassifier,
    RVMClassifier,
    SVMClassifier,
)
from morphotex.learners.temperature import fit_temperature, tempered

CALIBRATED = [
    SVMClassifier(),
    SVMClassifier(max_centres=100),
    KernelRidgeClassifier(),
    KernelRidgeClassifier(max_centres=100),
    RBFNetworkClassifier(),
    RBFNetworkClassifier(max_centres=100),
    NeighboursClassifier(),
]


def two_gaussians(sizes, seed):
    """Return unit Gaussians two apart; with equal sizes, the true log odds are twice the first column."""
    y = np.repeat([0, 1], sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), 4))
    X[:, 0] += 2 * y - 1
    return X, y


def test_temperature_is_recovered():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, 4))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(30 * logits, y) == pytest.approx(30, rel=0.05)
    np.testing.assert_allclose(tempered(30 * logits, 30), softmax(logits, axis=1))


def test_a_few_right_answers_do_not_buy_certainty():
    scores, y = np.tile(np.eye(2), (5, 1)), np.arange(10) % 2
    assert tempered(scores, fit_temperature(scores, y)).max() == pytest.approx(6 / 7, abs=1e-3)


def test_misleading_scores_are_flattened_but_not_reversed():
    scores, y = np.tile(np.eye(2), (5, 1)), np.arange(1, 11) % 2
    assert 0.5 < tempered(scores, fit_temperature(scores, y))[0, 0] < 0.51


@pytest.mark.parametrize("model", CALIBRATED, ids=repr)
def test_confidence_matches_the_chance_of_being_right(model):
    X, _ = two_gaussians([1000, 1000], seed=1)
    probabilities = model.fit(*two_gaussians([250, 250], seed=0)).predict_proba(X)
    chance = expit(2 * X[:, 0] * (2 * probabilities.argmax(axis=1) - 1))
    assert probabilities.max(axis=1).mean() == pytest.approx(chance.mean(), abs=0.05)


@pytest.mark.parametrize("model", CALIBRATED, ids=repr)
def test_calibration_is_not_fooled_by_near_copies_within_a_patient(model):
    rng = np.random.default_rng(0)
    patients = np.arange(400) // 10
    X = rng.normal(size=(40, 20))[patients] + 0.01 * rng.normal(size=(400, 20))
    strangers = rng.normal(size=(200, 20))
    told, untold = (
        model.fit(X, patients % 2, groups).predict_proba(strangers).max(axis=1).mean()
        for groups in (patients, None)
    )
    assert told < 0.65
    assert told < untold


@pytest.mark.parametrize(
    "model", [*CALIBRATED, RVMClassifier(), LogisticClassifier(), ForestClassifier(50)], ids=repr
)
def test_a_rare_class_is_found_more_often_by_default(model):
    X, y = two_gaussians([500, 500], seed=1)
    plain = type(model)(**model.get_params() | {"balanced": False})
    recalls = [
        recall_score(y, learner.fit(*two_gaussians([475, 25], seed=0)).predict(X))
        for learner in (model, plain)
    ]
    assert recalls[0] > recalls[1] + 0.08


def test_logistic_equals_scikit_learns_on_z_scores_in_any_unit():
    X, y = two_gaussians([70, 30], seed=0)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), y + (np.arange(100) > 85)
    # Giving every row three times triples the loss against the penalty, as C=3 does.
    peer = LogisticRegression(class_weight="balanced").fit(np.tile(X, (3, 1)), np.tile(y, 3))
    expected = peer.predict_proba(X)
    shrunk = X / 1000 + 5
    np.testing.assert_allclose(
        LogisticClassifier(C=3).fit(shrunk, y).predict_proba(shrunk), expected, atol=1e-6
    )
