import numpy as np
from sklearn.datasets import load_wine
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import scale

from morphotex.learners import MinimumDistanceClassifier


def test_discriminants_of_a_worked_example():
    model = MinimumDistanceClassifier(scale="raw").fit([[1, 1], [3, 3], [6, 6], [8, 6]], list("aabb"))
    assert model.discriminants([[4, 4]]).tolist() == [[12, 9.5]]
    assert model.predict([[4, 4]]).tolist() == ["a"]


def test_matches_nearest_centroid_raw_and_z_scored():
    X, y = load_wine(return_X_y=True)
    for name, seen in (("raw", X), ("standard", scale(X))):
        expected = NearestCentroid().fit(seen, y).predict(seen)
        np.testing.assert_array_equal(MinimumDistanceClassifier(scale=name).fit(X, y).predict(X), expected)


def test_within_trusts_the_feature_that_varies_least_in_a_class():
    X, y = [[0.0, -1], [0.1, 2], [1.0, 1], [1.1, 4]], [0, 0, 1, 1]
    assert MinimumDistanceClassifier(scale="standard").fit(X, y).predict([[0.4, 4]]) == 1
    assert MinimumDistanceClassifier(scale="within").fit(X, y).predict([[0.4, 4]]) == 0


def test_a_missing_value_is_the_training_mean_even_when_raw():
    model = MinimumDistanceClassifier(scale="raw").fit([[100, 0], [102, 1], [108, 5], [110, 6]], [0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_proba([[np.nan, 4]]), model.predict_proba([[105, 4]]))


def test_raw_features_far_from_zero_give_the_same_probabilities():
    X, y = np.array([[0.0], [1], [2], [3]]), [0, 0, 1, 1]
    near, far = (MinimumDistanceClassifier("raw").fit(rows, y).predict_proba(rows) for rows in (X, X + 1e9))
    np.testing.assert_allclose(far, near)
    assert far.argmax(axis=1).tolist() == y
