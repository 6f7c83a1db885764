import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import logm

from morphotex.descriptors.standard import moments
from morphotex.descriptors.standard.compass import compass_plane, symmetries
from morphotex.descriptors.standard.convolution import gradient

SEEDS = st.integers(0, 2**32 - 1)


def compass_planes(image):
    planes = np.empty((8, *image.shape), np.float32)
    for direction, plane in enumerate(planes):
        compass_plane(gradient(image), direction, plane)
    return planes


def pooled(*tables):
    means, products = np.zeros(len(tables[0])), np.zeros((len(tables[0]),) * 2)
    for table in tables:
        moments.add_level(table, means, products)
    return moments.pooled(means, products, len(tables))


@given(SEEDS, st.integers(1, 6))
def test_distances_are_those_between_matrix_logarithms(seed, size):
    first, second = (a @ a.T for a in np.random.default_rng(seed).normal(size=(2, size, 4)))
    floor = 0.01 * np.eye(size)
    distance = np.linalg.norm(moments.log_vector(first, 0.01) - moments.log_vector(second, 0.01))
    assert_allclose(distance, np.linalg.norm(logm(first + floor) - logm(second + floor)), rtol=1e-6)


@given(SEEDS, st.integers(1, 11), st.integers(1, 150))
def test_products_are_numpys(seed, rows, places):
    table = np.random.default_rng(seed).standard_normal((rows, places), np.float32)
    moments.add_products(table, 0.5, out := np.eye(rows))
    assert_allclose(out, np.eye(rows) + table.astype(float) @ table.T / 2, atol=1e-4)


def test_a_level_counts_the_same_whatever_its_size():
    small, large = np.random.default_rng(0).standard_normal((2, 4, 10), np.float32)
    assert_allclose(pooled(small, np.tile(large, 9)), pooled(small, large), atol=1e-6)


def test_names_follow_the_entries():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    values = moments.gaussian_vector(np.float32([x, noise + 4, -x]), np.ones(5000, np.float32))
    named = dict(zip(moments.gaussian_names("abc"), values, strict=True))
    assert named["a.with.c"] < -3
    assert named["b.mean"] > 1
    assert abs(named["a.with.b"]) < 0.1
    assert abs(named["a.mean"]) < 0.1


@given(SEEDS)
def test_the_compass_planes_add_up_to_the_gradient(seed):
    image = np.random.default_rng(seed).normal(size=(9, 11)).astype(np.float32)
    planes = compass_planes(image)[:, 1:-1, 1:-1]
    down, across = np.array(np.gradient(image))[:, 1:-1, 1:-1]
    rebuilt = np.tensordot(np.exp(1j * np.pi / 4 * np.arange(8)), planes, 1)
    assert_allclose(rebuilt, across + 1j * down, atol=1e-5)
    assert planes.min() >= 0
    assert np.count_nonzero(planes, axis=0).max() <= 2


def test_the_symmetries_are_those_of_turning_and_flipping_the_image():
    image = np.random.default_rng(0).normal(size=(3, 3)).astype(np.float32)
    views = [np.rot90(side, turns).copy() for side in (image, image.T) for turns in range(4)]
    described = [compass_planes(view).ravel() for view in views]
    assert sorted(described[0][symmetries(3)].tolist()) == sorted(np.array(described).tolist())
