import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from morphotex.columns import Column, block
from morphotex.errors import InputError
from morphotex.learners import NeighboursClassifier
from morphotex.learners.chi_square import chi_square_distances


@pytest.fixture
def histograms():
    rng = np.random.default_rng(0)
    return rng.multinomial(30, rng.dirichlet(np.ones(21)), size=150) / 30, np.arange(150) % 3


def test_chi_square_equals_scikit_learns_with_empty_bins(histograms):
    X, _ = histograms
    assert (X == 0).any()
    np.testing.assert_allclose(chi_square_distances(X[:50], X), -additive_chi2_kernel(X[:50], X), atol=1e-6)


@pytest.mark.parametrize("columns", [None, block("lbp", "histogram", range(21))])
def test_histograms_go_to_their_chi_square_nearest_neighbour(histograms, columns):
    X, y = histograms
    nearest = additive_chi2_kernel(X[90:], X[:90]).argmax(axis=1)
    predicted = NeighboursClassifier().fit(X[:90], y[:90], columns=columns).predict(X[90:])
    np.testing.assert_array_equal(predicted, y[nearest])


def test_measurements_go_to_their_nearest_neighbour_in_z_scores():
    X, y = load_wine(return_X_y=True)
    z = StandardScaler().fit(X[::2]).transform(X)
    expected = KNeighborsClassifier(1).fit(z[::2], y[::2]).predict(z[1::2])
    np.testing.assert_array_equal(
        NeighboursClassifier(balanced=False).fit(X[::2], y[::2]).predict(X[1::2]), expected
    )


def test_a_category_with_gaps_counts_beside_histograms(histograms):
    X, y = histograms
    X = np.column_stack([X, np.where(np.arange(150) % 25, y, np.nan)])
    columns = [*block("lbp", "histogram", range(21)), Column("stain", "table", "nominal", ("a", "b", "c"))]
    assert NeighboursClassifier(k=3).fit(X[:90], y[:90], columns=columns).score(X[90:], y[90:]) > 0.95


def test_chi_square_refuses_negative_values_by_name():
    with pytest.raises(InputError, match=r"'x1' has negative values"):
        NeighboursClassifier(metric="chi_square").fit([[1, 1], [1, -1]], [0, 1])


def test_a_large_column_does_not_make_measurements_a_histogram():
    X, y = load_wine(return_X_y=True)
    dated = np.column_stack([X, np.full(len(X), 20240131)])
    np.testing.assert_allclose(
        NeighboursClassifier().fit(dated[::2], y[::2]).predict_proba(dated[1::2]),
        NeighboursClassifier().fit(X[::2], y[::2]).predict_proba(X[1::2]),
        atol=1e-6,
    )
