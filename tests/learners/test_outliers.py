import numpy as np
from sklearn.datasets import make_blobs

from morphotex.learners import KMeansCleaner


def removed(values, labels, **settings):
    values = np.array(values, dtype=float)
    return values[~KMeansCleaner(**settings).fit(values[:, None], list(labels)).keep_].tolist()


def test_only_the_stray_is_removed():
    assert removed([0, 1, 2, 3, 101, 100, 102, 103, 104], "AAAAABBBB", k=2) == [101]


def test_a_class_with_two_modes_loses_nothing():
    assert removed([0, 1, 2, 20, 21, 22, 10, 11, 12], "AAAAAABBB", k=3) == []


def test_a_rare_class_keeps_a_cluster_in_which_it_is_outnumbered():
    values = [*range(20), *range(100, 106), 102.5, 103.5, 101.5, 100.5]
    assert removed(values, "A" * 26 + "B" * 4, k=2) == list(range(100, 106))


def test_the_cap_spares_the_strays_furthest_from_the_foreign_centre():
    values = [0, 1, 2, 3, 4, 96, 100, 103, *[99, 101] * 4]
    assert removed(values, "A" * 8 + "B" * 8, k=2) == [100, 103]


def test_the_default_finds_flipped_labels():
    X, y = make_blobs(150, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    y[:6] = (y[:6] + 1) % 3
    cleaner = KMeansCleaner()
    kept, _ = cleaner.fit_resample(X, y)
    assert cleaner.k_ == 9
    np.testing.assert_array_equal(kept, X[6:])
    assert KMeansCleaner().fit(X[:20], y[:20]).k_ == 4
    assert KMeansCleaner(k=2).fit(X, y).k_ == 3
