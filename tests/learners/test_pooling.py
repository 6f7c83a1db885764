import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from morphotex.columns import block
from morphotex.learners.pooling import Pooling

COLUMNS = [*block("first", "vector", range(30)), *block("second", "numeric", range(30))]


def cases(count, strength, seed):
    """Twenty images each, round a level of the case's own. One image of every second case has a sign."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    images = rng.normal(size=(count, 20, 60)) + 3 * rng.normal(size=(count, 1, 60))
    images[y == 1, 0] += strength / np.sqrt(60)
    return list(images.astype(np.float32)), y


def test_a_filter_finds_a_sign_that_no_single_feature_shows():
    pool, (own, y), (new, truth) = Pooling(), cases(80, 6, 0), cases(200, 6, 1)
    trained = pool.fit_pool(own, y, np.arange(80), COLUMNS)
    pooled = np.array([pool.pool(images) for images in new])
    assert trained.shape[1] == pooled.shape[1] == len(pool.columns(COLUMNS)) == 182
    assert min(roc_auc_score(y, trained[:, -1]), roc_auc_score(truth, pooled[:, -1])) > 0.9
    assert max(roc_auc_score(truth, column) for column in pooled[:, :180].T) < 0.7


def test_a_training_case_does_not_answer_a_filter_that_was_learned_from_it():
    pool, (own, y) = Pooling(), cases(80, 0, 0)
    held_out = pool.fit_pool(own, y, np.arange(80), COLUMNS)[:, -1]
    assert roc_auc_score(y, held_out) < 0.65 < 0.8 < roc_auc_score(y, [pool.pool(each)[-1] for each in own])


@given(st.permutations(range(20)))
def test_the_order_of_the_images_changes_nothing(order):
    pool, (own, y) = Pooling(["mean", "median", "max", "min", "std"]), cases(12, 6, 0)
    pool.fit_pool(own, y, np.arange(12), COLUMNS)
    assert pool.pool(own[0][order]) == pytest.approx(pool.pool(own[0]), abs=1e-4)
