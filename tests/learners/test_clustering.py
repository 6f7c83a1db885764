import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from morphotex.errors import ConfigError, InputError
from morphotex.learners import FuzzyCMeans, Hopfield, KMeans, MeanShift

DISTANCES = {"euclidean": "sqeuclidean", "cityblock": "cityblock", "cosine": "cosine"}
seeds = st.integers(0, 2**16)


def colour_blobs(seed=0):
    truth = np.repeat([0, 1, 2], [3000, 800, 200])
    colours = np.array([(235, 235, 240), (120, 150, 210), (40, 40, 120)])[truth]
    return (colours + np.random.default_rng(seed).normal(0, 8, colours.shape)) / 255, truth


@pytest.mark.parametrize("clusterer", [KMeans(), FuzzyCMeans(), MeanShift(), Hopfield()], ids=repr)
def test_clusterers_are_scikit_learn_estimators(clusterer):
    results = check_estimator(clusterer, on_fail=None, on_skip=None)
    assert {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    } == {}


@pytest.mark.parametrize(
    ("distance", "centre"),
    [("euclidean", (3.6667, 0.3333)), ("cityblock", (1, 0)), ("cosine", (0.8944, 0.4472))],
)
def test_each_distance_has_its_own_centre(distance, centre):
    fitted = KMeans(1, distance).fit([(1, 0), (10, 0), (0, 1)])
    np.testing.assert_allclose(fitted.cluster_centers_, [centre], atol=1e-4)


@pytest.mark.parametrize(("width", "offset"), [(3, 0), (40, 0), (3, 1e9)])
def test_kmeans_equals_scikit_learn_from_the_same_start(width, offset):
    rows = np.random.default_rng(1).normal(size=(2500, width))
    theirs = cluster.KMeans(5, init=rows[:5], n_init=1, tol=0).fit(rows)
    ours = KMeans(5, init=rows[:5] + offset, max_iter=300).fit(rows + offset)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_ - offset, theirs.cluster_centers_, atol=1e-5)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-5)


@given(seeds, st.sampled_from(sorted(DISTANCES)))
def test_kmeans_objective_is_as_defined_and_never_rises(seed, distance):
    rows = np.random.default_rng(seed).gamma(2, size=(80, 3))
    fits = [KMeans(4, distance, max_iter=rounds, init=rows[:4]).fit(rows) for rounds in (1, 2, 3, 50)]
    assert np.all(np.diff([fit.inertia_ for fit in fits]) <= 1e-4)
    distances = cdist(rows, fits[-1].cluster_centers_, DISTANCES[distance])
    assert fits[-1].inertia_ == pytest.approx(distances.min(axis=1).sum(), rel=1e-4)
    np.testing.assert_array_equal(fits[-1].predict(rows), distances.argmin(axis=1))


@given(seeds, st.sampled_from([0, 6]))
def test_cityblock_centres_are_medians(seed, decimals):
    rows = np.random.default_rng(seed).lognormal(1, 2, size=(120, 2)).round(decimals)
    fitted = KMeans(3, "cityblock", n_init=1, random_state=seed).fit(rows)
    medians = [np.median(rows[fitted.labels_ == label], axis=0) for label in range(3)]
    np.testing.assert_allclose(fitted.cluster_centers_, medians, rtol=1e-5, atol=1e-5)


def test_cosine_takes_black_for_grey_and_ignores_brightness():
    labels = KMeans(2, "cosine", random_state=0).fit_predict(
        [(0, 0, 0), (9, 9, 9), (40, 40, 120), (80, 80, 240)]
    )
    assert labels[0] == labels[1] != labels[2] == labels[3]


def test_an_emptied_cluster_starts_again_at_the_farthest_row():
    fitted = KMeans(2, init=[[1], [1000]]).fit([[0], [1], [2], [30]])
    np.testing.assert_allclose(fitted.cluster_centers_, [[1], [30]])


@pytest.mark.parametrize(
    "clusterer", [KMeans(), KMeans(3, "cityblock"), FuzzyCMeans(), MeanShift(), Hopfield()]
)
def test_identical_rows_make_one_cluster(clusterer):
    clusterer.fit(np.full((20, 3), 7.0))
    assert set(clusterer.labels_) == {0}
    np.testing.assert_allclose(clusterer.cluster_centers_, 7)


def test_impossible_requests_are_explained():
    with pytest.raises(InputError, match="too few"):
        KMeans(3).fit([[0], [1]])
    with pytest.raises(ConfigError, match="Did you mean 'cityblock'"):
        KMeans(distance="city").fit(np.eye(4))
    with pytest.raises(ConfigError, match="2 rows of 4"):
        KMeans(2, init=[[0, 0]]).fit(np.eye(4))


def test_fuzzy_centres_and_memberships_of_four_points():
    fitted = FuzzyCMeans(2, init=[[0], [5]]).fit([[0], [1], [4], [5]])
    np.testing.assert_allclose(fitted.cluster_centers_[:, 0], [0.4969, 4.5031], atol=1e-4)
    assert fitted.memberships([[0]])[0, 0] == pytest.approx(0.9880, abs=1e-4)
    np.testing.assert_allclose(fitted.memberships(fitted.cluster_centers_), np.eye(2), atol=1e-9)


@given(seeds, st.sampled_from([1.2, 2.0, 3.0]))
def test_fuzzy_rounds_follow_bezdeks_equations(seed, fuzziness):
    rows, centres = np.split(np.random.default_rng(seed).normal(size=(2503, 2)), [2500])
    fitted = FuzzyCMeans(3, fuzziness, max_iter=3, tol=0, init=centres).fit(rows)
    for _ in range(3):
        distances = cdist(rows, centres)
        weights = ((distances[:, :, None] / distances[:, None]) ** (2 / (fuzziness - 1))).sum(
            axis=2
        ) ** -fuzziness
        centres = weights.T @ rows / weights.sum(axis=0)[:, None]
    np.testing.assert_allclose(fitted.cluster_centers_, centres, atol=1e-4)
    assert fitted.objective_ == pytest.approx((weights * distances**2).sum(), rel=1e-4)
    np.testing.assert_allclose(fitted.memberships(rows).sum(axis=1), 1, atol=1e-6)


def test_mean_shift_finds_the_two_modes():
    fitted = MeanShift(3).fit([[1], [2], [3], [10], [11], [12]])
    assert sorted(fitted.cluster_centers_[:, 0]) == [2, 11]


@pytest.mark.parametrize("bandwidth", [0.1, 0.3])
def test_mean_shift_equals_scikit_learn(bandwidth):
    rows, _ = colour_blobs()
    theirs, ours = (
        cluster.MeanShift(bandwidth=bandwidth, bin_seeding=True).fit(rows),
        MeanShift(bandwidth).fit(rows),
    )
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-3)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)


def test_hopfield_recovers_unequal_blobs_from_every_start():
    rows, truth = colour_blobs()
    agreement = [
        adjusted_rand_score(truth, Hopfield(random_state=seed).fit_predict(rows)) for seed in range(20)
    ]
    assert min(agreement) > 0.95
