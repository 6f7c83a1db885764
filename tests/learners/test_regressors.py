import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from morphotex.columns import Column, plain_columns
from morphotex.learners import KernelRidgeRegressor, RBFNetworkRegressor, RVMRegressor
from morphotex.learners.base import Holdout

EACH = pytest.mark.parametrize("kind", [KernelRidgeRegressor, RBFNetworkRegressor, RVMRegressor])


@pytest.fixture(scope="module")
def rows():
    X = (rng := np.random.default_rng(0)).normal(size=(260, 4))
    return X, 50 + 10 * np.sin(X[:, 0]) + 5 * X[:, 1] + rng.normal(size=260), np.arange(260) // 4


def test_kernel_ridge_and_its_held_out_groups_equal_scikit_learns(rows):
    X, y, groups = rows
    model = KernelRidgeRegressor(alpha=0.1, gamma=0.2).fit(X[:60], y[:60], groups[:60])
    kernel, mean = rbf_kernel(X, gamma=0.2) + 1, y[:60].mean()

    def reference(train, test):
        fitted = KernelRidge(alpha=0.1, kernel="precomputed").fit(kernel[train, train], y[train] - mean)
        return fitted.predict(kernel[test, train]) + mean

    np.testing.assert_allclose(model.predict(X[60:]), reference(slice(60), slice(60, None)), atol=1e-2)
    np.testing.assert_allclose(model.held_out()[0][:4], reference(slice(4, 60), slice(4)), atol=1e-2)


def test_the_rvm_finds_the_sinc_function_with_few_vectors():
    """Tipping (2001) reports about 7 vectors and an error of 0.03 for this noise."""
    X = np.linspace(-10, 10, 100)[:, None]
    truth = np.sinc(X[:, 0] / np.pi)
    model = RVMRegressor(gamma=1 / 9).fit(X, truth + np.random.default_rng(0).normal(0, 0.1, 100))
    assert 3 <= len(model.support_) <= 10
    assert np.sqrt(np.mean((model.predict(X) - truth) ** 2)) < 0.05


@EACH
@pytest.mark.parametrize("centres", [3000, 80])
def test_it_learns_in_any_units_and_a_search_sees_the_same(kind, centres, rows):
    X, y, groups = rows
    model = kind(max_centres=centres)
    predicted = model.fit(X[:200], y[:200], groups[:200]).predict(X[200:])
    assert np.abs(predicted - y[200:]).mean() < 2
    holdout = Holdout(X[:200], 1e-6 * y[:200], groups[:200], plain_columns(4), X[200:])
    for _ in range(2):  # The second call finds what the first left in the memo.
        np.testing.assert_allclose(
            1e6 * kind(max_centres=centres).holdout_numbers(holdout), predicted, atol=0.1
        )


@EACH
def test_equal_numbers_are_learned_as_they_are(kind, rows):
    columns = [Column(str(n), block="ab"[n % 2]) for n in range(4)]
    assert kind().fit(rows[0], np.full(260, 7.0), columns=columns).predict(rows[0][:2]) == pytest.approx(7)


def test_the_block_that_tells_the_number_gets_the_weight(rows):
    columns = [Column(str(n), block="ab"[n // 2]) for n in range(4)]
    assert KernelRidgeRegressor().fit(*rows, columns).block_weights_["a"] > 0.9
