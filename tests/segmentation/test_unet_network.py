from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from morphotex.segmentation.unet.flows import flows_of
from morphotex.segmentation.unet.layers import convolved
from morphotex.segmentation.unet.network import Network
from morphotex.segmentation.unet.products import product
from morphotex.segmentation.unet.training import loss_gradient, orthogonalised


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


@given(st.integers(1, 320), st.integers(1, 320), st.sampled_from([32, 96]), st.booleans())
def test_products_are_numpys(rows, terms, columns, transpose):
    left, right = normal(rows, terms), normal(terms, columns)
    found = product(left.T.copy() if transpose else left, right, transpose)
    np.testing.assert_allclose(found, left.astype(float) @ right, atol=2e-4)


@pytest.mark.parametrize("right", [(4, 31), (5, 32)])
def test_a_product_that_would_read_past_its_matrices_is_refused(right):
    with pytest.raises(ValueError, match="do not fit"):
        product(normal(3, 4), normal(*right), False)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 5), st.sampled_from([1, 3]), st.booleans())
def test_a_convolution_is_scipys(rows, columns, channels, side, rectified):
    images, weights = normal(2, rows, columns, channels), normal(side * side * channels + 1, 32)
    found = convolved(images, weights, 0.0 if rectified else -np.inf)
    padded = np.pad(images[1].clip(0 if rectified else None), [(side // 2,) * 2] * 2 + [(0, 0)])
    for output in (0, 17, 31):
        expected = correlate(padded, weights[:-1, output].reshape(side, side, -1), "valid")[..., 0]
        np.testing.assert_allclose(found[1, ..., output], expected + weights[-1, output], atol=1e-4)


@pytest.fixture
def network():
    network = Network(3, 32)
    shapes = [layer.weights.shape for layer in network.convolutions]
    network.load([normal(*shape, seed=seed) / np.sqrt(shape[0]) for seed, shape in enumerate(shapes)])
    return network


@pytest.mark.parametrize("shape", [(13, 333), (333, 13)])
def test_blocks_give_the_maps_of_the_whole_image(network, shape):
    image = normal(*shape, 3)
    np.testing.assert_array_equal(network.predict(image, side=96), network.predict(image))


def test_every_layers_gradient_agrees_with_finite_differences(network):
    tape = deque()
    images, slope = normal(2, 16, 24, 3), normal(2, 16, 24, 3, seed=1)
    network.forward(images, tape)
    network.backward(slope, tape)
    for layer in network.convolutions:
        first = layer.weights.copy()
        for part in (np.s_[:-1], np.s_[-1]):
            direction, ends = np.zeros_like(first), []
            direction[part] = normal(*first[part].shape, seed=99)
            for step in (3e-5, -3e-5, 0):
                layer.weights[:] = first + step * direction
                ends.append(np.sum(network.forward(images) * slope, dtype=float))
            error = (ends[0] - ends[1]) / 6e-5 - np.sum(layer.gradient * direction)
            # The margin is for rectifiers that switch within the step.
            assert abs(error) < 0.1 * np.linalg.norm(layer.gradient[part])


def test_the_gradient_of_the_loss_agrees_with_finite_differences():
    labels = np.array([[[0, 1, 1, 1, 2], [-1, 1, 1, 2, 2], [0, 0, 0, 2, 2]]], np.int32)
    weights = np.array([0, 1, 1, 3]).take(labels + 1)
    maps, direction = normal(1, 3, 5, 3).astype(float), normal(1, 3, 5, 3, seed=1)

    def loss(maps):
        entropy = np.logaddexp(0, np.where(labels > 0, -1, 1) * maps[..., 0])
        squares = np.square(maps[..., 1:] - flows_of(labels[0])).sum(axis=-1)
        return np.sum(weights * (entropy + 3 * squares * (labels > 0)))

    expected = (loss(maps + 1e-3 * direction) - loss(maps - 1e-3 * direction)) / 2e-3
    assert np.sum(loss_gradient(maps, labels, weights) * direction) == pytest.approx(expected, rel=1e-4)


def test_an_update_keeps_its_singular_vectors_and_has_singular_values_near_one():
    matrix = normal(100, 32) * np.geomspace(1e-3, 5e-2, 32, dtype=np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonalised(matrix) @ right.T
    np.testing.assert_allclose(inner, np.diag(inner.diagonal()), atol=0.01)
    assert inner.diagonal() == pytest.approx(0.95, abs=0.3)
    assert not orthogonalised(0 * matrix).any()
