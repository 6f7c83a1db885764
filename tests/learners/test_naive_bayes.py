import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from morphotex.learners import NaiveBayesClassifier
from tests.learners import weather


@pytest.mark.parametrize(("day", "no"), [("schT", 0.735314), ("?chT", 0.581420), ("????", 6 / 16)])
def test_weather_probabilities_are_wekas(day, no):
    model = NaiveBayesClassifier(balanced=False).fit(weather.X, weather.Y, columns=weather.COLUMNS)
    assert model.predict_proba([weather.day(day)])[0, 0] == pytest.approx(no, abs=1e-6)


def test_an_unknown_category_counts_as_missing():
    model = NaiveBayesClassifier().fit(weather.X, weather.Y, columns=weather.COLUMNS)
    np.testing.assert_allclose(
        model.predict_proba([[7, 2, 0, 0]]), model.predict_proba([weather.day("?chT")])
    )


@pytest.mark.parametrize(("balanced", "priors"), [(True, [1 / 3] * 3), (False, np.array([60, 72, 49]) / 181)])
def test_matches_gaussian_nb_on_complete_numbers(balanced, priors):
    X, y = load_wine(return_X_y=True)
    expected = GaussianNB(priors=priors, var_smoothing=0).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(NaiveBayesClassifier(balanced=balanced).fit(X, y).predict_proba(X), expected)


def test_mdl_counts_over_the_known_bins():
    X, y = load_iris(return_X_y=True)
    binned = np.column_stack([np.digitize(X[:, 2], [2.45, 4.75]), np.digitize(X[:, 3], [0.8, 1.75])])
    found = NaiveBayesClassifier(numeric="mdl").fit(X[:, 2:], y).predict_proba(X[:, 2:])
    np.testing.assert_allclose(found, CategoricalNB().fit(binned, y).predict_proba(binned))


def test_missing_values_are_skipped_and_a_deviation_has_a_floor():
    X = np.array([[0], [0], [np.nan], [6], [12]])
    model = NaiveBayesClassifier().fit(X, list("aaabb"))
    assert model.means_.ravel().tolist() == [0, 9]
    assert model.deviations_.ravel().tolist() == [1, 3]
    pooled = NaiveBayesClassifier(pooling=1).fit(X, list("aaabb"))
    np.testing.assert_allclose(pooled.deviations_, np.sqrt(18 / 4))


def test_a_constant_or_a_feature_that_one_class_never_shows_has_no_say():
    X = np.array([[1, 5, np.nan], [2, 5, np.nan], [4, 5, 1], [6, 5, 2]])
    found = NaiveBayesClassifier().fit(X, [0, 0, 1, 1]).predict_proba([[3, 1e9, 1.5]])
    np.testing.assert_allclose(found, NaiveBayesClassifier().fit(X[:, :1], [0, 0, 1, 1]).predict_proba([[3]]))
