import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_fill_holes
from skimage.measure import label
from skimage.segmentation import watershed as reference_watershed

from morphotex.segmentation import Otsu
from morphotex.segmentation.base import Segmentation
from morphotex.segmentation.tiles import tiled
from morphotex.segmentation.watershed import watershed


def blobs(seed, sigma, level, shape=(150, 170)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), sigma)
    return noise > level * noise.std()


def assert_same_objects(found, expected):
    pairs = np.unique(np.stack([found.ravel(), expected.ravel()]), axis=1)
    assert pairs.shape[1] == len(np.unique(found)) == len(np.unique(expected)) == found.max() + 1
    np.testing.assert_array_equal(found > 0, expected > 0)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("sigma", "level", "overlap"), [(2, 1, 20), (4, 0, 4), (1.5, 0.2, 2), (9, 0.5, 6)])
def test_tiles_give_the_objects_of_the_whole_field_however_long(seed, sigma, level, overlap):
    binary = blobs(seed, sigma, level)
    assert_same_objects(tiled(label, binary, overlap, side=31 + seed), label(binary))


def test_tiles_that_outline_an_object_differently_neither_lose_nor_double_it():
    field, random = np.zeros((200, 200), np.uint8), np.random.default_rng(0)
    for row in range(10, 200, 20):
        for column in range(10, 200, 20):
            cv2.circle(field, (column, row), 6, 1, -1)

    def unsteady(tile):
        shift = np.float32([[1, 0, random.integers(-1, 2)], [0, 1, random.integers(-1, 2)]])
        return label(cv2.warpAffine(tile, shift, tile.shape[::-1]))

    found = tiled(unsteady, field, 16, side=50)
    assert found.max() == len(np.unique(found[10::20, 10::20])) == 100


@pytest.mark.parametrize("seed", range(4))
def test_the_watershed_agrees_with_scikit_image(seed):
    random = np.random.default_rng(seed)
    height = random.permutation(256).astype(np.uint8).reshape(16, 16)
    markers, mask = np.zeros((16, 16), np.int32), random.random((16, 16)) < 0.8
    markers.ravel()[np.argsort(height.ravel())[:5]] = 3, 1, 9, 4, 5
    expected = reference_watershed(height, markers, mask=mask)
    np.testing.assert_array_equal(watershed(height, markers, mask), expected)


def test_a_segmenter_of_masks_numbers_their_components():
    binary = binary_fill_holes(blobs(0, 4, 1))
    segmenter, image = Otsu(polarity="bright", keep="all", min_pixels=1), binary * np.uint8(200)
    assert_same_objects(segmenter.instances(image), label(binary))


def test_the_mask_of_touching_objects_keeps_them_apart():
    instances = np.repeat([[1, 1, 1, 2, 2, 2, 0]], 4, axis=0).astype(np.int32)
    assert label(Segmentation.of_instances(instances).mask).max() == 2
