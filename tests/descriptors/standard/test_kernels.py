import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

from morphotex.columns import block_indices
from morphotex.descriptors import Standard
from morphotex.descriptors.standard import convolution
from morphotex.descriptors.standard.eigen import eigh
from morphotex.descriptors.standard.resampling import resize, resized_image
from morphotex.descriptors.standard.scale_space import ScaleSpace, compress
from morphotex.filters.geometry import resized
from morphotex.segmentation.measures import measure
from morphotex.segmentation.outline import objects
from tests.descriptors.standard import plain

SEEDS = st.integers(0, 2**32 - 1)
SHAPES = st.tuples(st.integers(1, 70), st.integers(1, 70))
IMAGES = {
    "colour": data.astronaut()[40:232:2, 130:322:2],
    "tiny": data.immunohistochemistry()[:28, :35],
    "large": data.coffee(),
    "grey": data.camera()[:201, :155],
    "deep": data.cell()[:300:2, :400:2] * np.float32(0.731),
    "strip": data.brick()[:20],
    "flat areas": data.horse()[::2, ::2] * np.uint8(200),
}


def noise(seed, shape):
    return np.random.default_rng(seed).uniform(0, 100, shape).astype(np.float32)


@pytest.mark.parametrize("name", IMAGES)
def test_each_block_is_its_plain_version(name):
    image, descriptor = IMAGES[name].copy(), Standard(masks=True)
    mask = np.ones(image.shape[:2], np.uint8)
    mask[5:-5, 8:-8] = 2
    found, members = descriptor.describe(image, mask), block_indices(descriptor.columns())
    expected = plain.blocks(resized(image, *ScaleSpace(image, None, 256).image.shape[:2]), mask)
    assert set(members) - set(expected) == {"size", "shape"}
    assert_allclose(found[members["texture"]], expected.pop("texture"), rtol=1e-6)
    for block, values in expected.items():
        # A logarithm magnifies the rounding of the faintest directions.
        assert_allclose(found[members[block]], values.ravel(), rtol=1e-5, atol=5e-4, err_msg=block)


@given(SEEDS, SHAPES, st.sampled_from([0.02, 0.3, 0.7]))
def test_shape_is_that_of_the_largest_part(seed, shape, covered):
    mask = np.random.default_rng(seed).random(shape) < covered
    mask[0, 0] = True
    found = Standard("shape", masks=True).describe(np.zeros(shape, np.uint8), mask.view(np.uint8))
    parts = [part for _, part in objects(mask)]
    own = measure(parts[0])
    lengths = np.log1p([own[name] for name in ("area", "perimeter", "major_axis", "minor_axis")])
    forms = -np.log(own["circularity"]), np.sqrt(1 - own["solidity"]), -np.log(own["convexity"])
    expected = [*lengths, lengths[2] - lengths[3], *forms, own["radius_sd"], np.log(len(parts)), 1, 0]
    assert_allclose(found, np.nan_to_num(expected), atol=1e-5)


@given(SEEDS, SHAPES, st.tuples(*[st.sampled_from([1, 1.01, 1.5, 2, 2.5, 3, 4, 6, 7.3])] * 2), st.booleans())
@example(0, (3, 2048), (2.5, 1.0005), False)
def test_shrunk_bytes_are_opencvs_even_at_ties(seed, shape, factors, colour):
    source = [round(side * factor) for side, factor in zip(shape, factors, strict=True)] + [3] * colour
    image = np.random.default_rng(seed).integers(100, 102 + seed % 2 * 150, source, np.uint8)
    assert_array_equal(resized_image(image, *shape), resized(image, *shape))


@given(SEEDS, SHAPES, SHAPES)
def test_resizing_is_opencvs(seed, source, target):
    planes = noise(seed, (2, *source))
    expected = [resized(plane, *target) for plane in planes]
    assert_allclose(resize(planes, np.empty((2, *target), np.float32)), expected, atol=2e-3)


@given(SEEDS, SHAPES, st.sampled_from([0.6, 0.7, 1.0, 1.5, 2.0]))
def test_blurs_are_opencvs(seed, shape, sigma):
    planes = noise(seed, (2, *shape))
    assert_allclose(convolution.blurred(planes, sigma), [plain.blurred(p, sigma) for p in planes], atol=1e-4)


@given(SEEDS, SHAPES)
def test_halving_is_opencvs(seed, shape):
    plane = noise(seed, np.add(shape, 2))
    convolution.halve(plane, out := np.empty_like(expected := cv2.pyrDown(plane)))
    assert_allclose(out, expected, atol=1e-4)


def test_compression_is_the_logarithm():
    sizes = np.geomspace(1e-9, 1e30, 9999, dtype=np.float32)
    values = np.concatenate([sizes, -sizes, np.zeros(1, np.float32)]).reshape(1, 1, -1)
    compress(values, 1.0, out := np.empty_like(values))
    assert_allclose(out, plain.compressed(values.astype(float)), rtol=3e-7, atol=1e-7)


@given(SEEDS, st.integers(1, 40), st.integers(0, 50), st.sampled_from([1e-30, 1, 1e12]), st.booleans())
def test_eigenvectors_rebuild_matrices_of_any_rank(seed, size, rank, scale, repeated):
    random = np.random.default_rng(seed)
    table = random.normal(size=(size, rank)) * random.choice([0, 1e-8, 1, 1], (size, 1))
    matrix = scale * np.kron(np.eye(1 + repeated), table @ table.T)
    values, axes = eigh(matrix)
    axes, rounding = axes[:, : len(matrix)], 1e-13 * np.linalg.norm(matrix)
    assert_allclose(np.sort(values), np.linalg.eigvalsh(matrix), rtol=0, atol=rounding)
    assert_allclose(axes.T * values @ axes, matrix, rtol=0, atol=rounding)
    assert_allclose(axes @ axes.T, np.eye(len(matrix)), atol=1e-13)
