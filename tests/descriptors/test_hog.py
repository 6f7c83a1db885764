import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import hog

from morphotex.descriptors import HOG
from morphotex.descriptors.hog import cell_histograms, normalised_blocks
from morphotex.errors import ConfigError
from tests.descriptors.reference import images

WINDOW = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)


@given(images(12, 40), st.integers(2, 6), st.sampled_from([4, 8, 9, 12]), st.integers(1, 2))
def test_blocks_equal_scikit_image(image, cell, orientations, block):
    ours = normalised_blocks(cell_histograms(image, cell, orientations), block)
    theirs = hog(image.astype(float), orientations, (cell, cell), (block, block))
    assert_allclose(ours.ravel(), theirs, atol=2e-6)


def test_the_default_is_144_values_of_a_smoothed_window():
    blurred = cv2.GaussianBlur(WINDOW.astype(np.float32), (0, 0), 1, borderType=cv2.BORDER_REPLICATE)
    assert_allclose(HOG().describe(WINDOW), hog(blurred, 9, (16, 16), (4, 4)), atol=1e-6)
    assert_allclose(HOG(sigma=0).describe(WINDOW), hog(WINDOW, 9, (16, 16), (4, 4)), atol=1e-6)


def test_a_flat_window_gives_zeros():
    assert_array_equal(HOG().describe(np.full((90, 70), 201, np.uint8)), np.zeros(144))


def test_names_say_where_an_edge_is_and_which_way_it_faces():
    image = np.zeros((64, 64), np.uint8)
    image[40:] = 255
    descriptor = HOG(sigma=0)
    lit = descriptor.get_feature_names_out()[descriptor.describe(image) > 0]
    assert lit.tolist() == [f"hog.block_0_0.cell_2_{column}.80deg" for column in range(4)]


def test_a_mask_chooses_the_window():
    mask = np.zeros_like(WINDOW)
    mask[10, 20] = mask[41, 59] = 1
    assert_array_equal(HOG().describe(WINDOW, mask), HOG().describe(WINDOW[10:42, 20:60].copy()))


def test_a_block_larger_than_the_window_is_refused():
    with pytest.raises(ConfigError, match="at least 64"):
        HOG(size=32).transform([WINDOW])
