import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from skimage.feature import graycomatrix, graycoprops

from morphotex.descriptors import GLCM
from morphotex.descriptors.glcm import FEATURES, cooccurrences
from morphotex.errors import ImageError
from tests.descriptors.reference import SQUARE, images

NOISE = np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8)


def slow_features(image, levels, distance, direction):
    grey = (image.astype(float) * levels // 256).astype(int)
    p = np.zeros((levels, levels))
    for (row, column), level in np.ndenumerate(grey):
        r, c = row + distance * direction[0], column + distance * direction[1]
        if 0 <= r < grey.shape[0] and 0 <= c < grey.shape[1]:
            p[level, grey[r, c]] += 1
    p = (p + p.T) / (2 * p.sum())
    i, j = np.indices(p.shape)
    mean = (i * p).sum()
    variance = ((i - mean) ** 2 * p).sum()
    sums, gaps = np.bincount((i + j).ravel(), p.ravel()), np.bincount(abs(i - j).ravel(), p.ravel())
    independent = np.outer(p.sum(0), p.sum(1))
    hx, hxy, hxy2 = (entropy(each.ravel(), base=2) for each in (p.sum(0), p, independent))
    hxy1 = -(p[p > 0] * np.log2(independent[p > 0])).sum()
    return [
        (p**2).sum(),
        ((i - j) ** 2 * p).sum(),
        ((i - mean) * (j - mean) * p).sum() / variance if variance else 1,
        variance,
        (p / (1 + (i - j) ** 2)).sum(),
        ((i + j) * p).sum(),
        ((i + j - 2 * mean) ** 2 * p).sum(),
        entropy(sums, base=2),
        hxy,
        ((abs(i - j) - (abs(i - j) * p).sum()) ** 2 * p).sum(),
        entropy(gaps, base=2),
        (hxy - hxy1) / hx if hx else 0,
        np.sqrt(1 - np.exp(-2 * max(hxy2 - hxy, 0))),
    ]


@given(images(4, 20), st.sampled_from([2, 10, 32, 256]), st.integers(1, 3))
def test_features_equal_their_definitions(image, levels, distance):
    expected = [slow_features(image, levels, distance, direction) for direction in SQUARE[:4]]
    assert_allclose(GLCM(levels, distance, "each").describe(image), np.ravel(expected), atol=1e-6)


def test_counts_and_properties_equal_scikit_image_with_a_flat_background():
    image = np.pad(NOISE, ((0, 20), (300, 300)), constant_values=7)
    angles = -np.pi / 4 * np.arange(4)
    theirs = graycomatrix(image, [1], angles)
    assert_array_equal(cooccurrences(image, 256, 1), np.moveaxis(theirs[:, :, 0], 2, 0))
    ours = dict(zip(FEATURES, GLCM(256).describe(image).reshape(2, -1).T, strict=True))
    for name in ["contrast", "correlation", "variance"]:
        by_angle = graycoprops(theirs + theirs.swapaxes(0, 1), name)
        assert_allclose(ours[name], [by_angle.mean(), np.ptp(by_angle)])


@pytest.mark.parametrize("levels", [32, 256])
def test_a_rectangular_mask_is_a_crop(levels):
    mask = np.zeros_like(NOISE)
    mask[5:30, 10:45] = 1
    assert_allclose(GLCM(levels).describe(NOISE, mask), GLCM(levels).describe(NOISE[5:30, 10:45].copy()))


def test_a_mask_with_no_pair_is_refused():
    with pytest.raises(ImageError, match="too thin"):
        GLCM().describe(NOISE, np.eye(40, 50, dtype=np.uint8))


def test_deep_images_are_quantised_to_the_stated_levels_in_little_memory():
    deep = np.random.default_rng(0).integers(0, 60_000, (64, 64), np.uint16)
    expected = GLCM().transform([(deep >> 8).astype(np.uint8)])
    tracemalloc.start()
    features = GLCM().transform([deep])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(features, expected)
    assert peak < 1e6
