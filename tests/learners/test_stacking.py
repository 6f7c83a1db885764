import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from scipy.spatial.distance import pdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from morphotex.columns import block
from morphotex.learners import KernelRidgeClassifier, KernelRidgeRegressor

COLUMNS = [column for name in "abc" for column in block(name, "numeric", range(2))]


def problem(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 6))
    y = np.sin(X[:, 0]) + X[:, 2] + 0.1 * random.normal(size=rows)
    return X, (y - y.mean()) / y.std(), random.normal(size=(9, 6))


def test_the_answer_is_half_the_sum_of_kernels_and_half_the_blocks_stacked_by_group():
    (X, y, new), groups = problem(36), np.arange(36) // 3
    ridge, held_out, answers = KernelRidge(alpha=0.1, kernel="precomputed"), [], []
    for own in np.split(np.arange(6), 3):
        gamma = 0.5 / np.median(pdist(X[:, own])) ** 2
        kernel = 1 + rbf_kernel(X[:, own], gamma=gamma)
        held_out.append(cross_val_predict(ridge, kernel, y, groups=groups, cv=LeaveOneGroupOut()))
        answers.append(ridge.fit(kernel, y).predict(1 + rbf_kernel(new[:, own], X[:, own], gamma=gamma)))
    shares = lsq_linear(np.transpose(held_out), y, (0, np.inf)).x
    plain, stacked = (
        KernelRidgeRegressor(alpha=0.1, width=1, stacked=each).fit(X, y, groups=groups, columns=COLUMNS)
        for each in (False, True)
    )
    assert_allclose(
        stacked.predict(new), (plain.predict(new) + shares @ answers / shares.sum()) / 2, atol=1e-3
    )
    assert not np.allclose(stacked.predict(new), plain.predict(new), atol=0.01)


@given(st.integers(0, 1000), st.integers(8, 40))
def test_the_weights_sum_to_one_and_a_constant_block_has_none(seed, rows):
    X, y, new = problem(rows, seed)
    X[:, 4:] = 1
    model = KernelRidgeClassifier(stacked=True).fit(X, y > 0, columns=COLUMNS)
    assert sum(model.block_weights_.values()) == pytest.approx(1)
    assert model.block_weights_["c"] == 0
    assert_allclose(model.predict_proba(new)[:1], model.predict_proba(new[:1]))


@pytest.mark.parametrize(("groups", "centres"), [(np.arange(40) % 4, 3000), (None, 20)])
def test_few_groups_and_many_rows_are_not_stacked(groups, centres):
    X, y, new = problem(40)
    models = (KernelRidgeClassifier(max_centres=centres, stacked=each) for each in (False, True))
    assert_array_equal(
        *(each.fit(X, y > 0, groups=groups, columns=COLUMNS).predict_proba(new) for each in models)
    )
