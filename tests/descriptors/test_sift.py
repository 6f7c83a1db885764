import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from skimage import data

from morphotex.descriptors import SIFTWords
from morphotex.descriptors.sift import dense_sift, sparse_sift
from morphotex.errors import InputError

GRAVEL = data.gravel()[:96, :96].copy()
FLAT = np.full((40, 40), 90, np.uint8)


def slow_descriptor(image, top, left, patch):
    side = patch // 4
    blurred = cv2.GaussianBlur(image.astype(np.float32), (0, 0), side / 6, borderType=cv2.BORDER_REPLICATE)
    down, across = (each[1:-1, 1:-1] for each in np.gradient(np.pad(blurred.astype(float), 1, "edge")))
    votes = np.zeros((4, 4, 8))
    centres = side * np.arange(4) + side // 2
    for (row, column), size in np.ndenumerate(np.hypot(down, across)):
        by_row = np.maximum(1 - abs(row - top - centres) / side, 0)
        by_column = np.maximum(1 - abs(column - left - centres) / side, 0)
        lower, part = divmod(np.arctan2(down[row, column], across[row, column]) / (np.pi / 4), 1)
        for orientation, share in [(lower, 1 - part), (lower + 1, part)]:
            votes[:, :, int(orientation) % 8] += size * share * np.outer(by_row, by_column)
    clipped = np.minimum(votes.ravel() / np.linalg.norm(votes), 0.2)
    return np.minimum(512 * clipped / np.linalg.norm(clipped), 255)


@pytest.mark.parametrize(("step", "patch", "row", "column"), [(8, 16, 0, 0), (8, 16, 1, 2), (5, 12, 2, 4)])
def test_dense_descriptors_equal_votes_cast_pixel_by_pixel(step, patch, row, column):
    image = GRAVEL[:26, :34].copy()
    expected = slow_descriptor(image, row * step, column * step, patch)
    assert_allclose(dense_sift(image, step, patch)[row, column], expected, atol=0.51)


def test_sparse_descriptors_are_opencvs():
    theirs = cv2.SIFT_create().detectAndCompute(GRAVEL, None)[1]
    assert_array_equal(np.unique(sparse_sift(GRAVEL), axis=0), np.unique(theirs, axis=0))


@pytest.mark.parametrize("keypoints", ["sparse", "dense"])
def test_descriptors_keep_to_the_mask_and_the_limit(keypoints):
    image, mask = GRAVEL.copy(), np.zeros_like(GRAVEL)
    image[:, 32:], mask[:, 72:] = 90, 1
    descriptor = SIFTWords(keypoints=keypoints, most=20)
    assert not descriptor.describe(image, mask).any()
    assert descriptor.describe(image, 1 - mask).any()
    assert 10 < len(descriptor.describe(GRAVEL)) <= 20


def test_features_are_shares_of_the_nearest_training_word():
    model = SIFTWords(words=8).fit([GRAVEL, FLAT])
    nearest = cdist(sparse_sift(GRAVEL.T.copy()), model.vocabulary_).argmin(axis=1)
    features = model.transform([GRAVEL.T, FLAT])
    assert_allclose(features[0], np.bincount(nearest, minlength=8) / len(nearest))
    assert not features[1].any()
    assert model.empty_share_ == 0.5
    assert_array_equal(SIFTWords(words=8).fit([GRAVEL, FLAT]).vocabulary_, model.vocabulary_)


def test_fewer_descriptors_than_words_is_explained():
    with pytest.raises(InputError, match="0 SIFT descriptors, too few for 64 words"):
        SIFTWords().fit([FLAT])


@pytest.mark.parametrize(("corner", "nearest"), [((18, 26), (1, 2)), ((0, 61), (0, 6))])
def test_an_object_between_the_grids_centres_gets_the_nearest_patch(corner, nearest):
    image, mask = data.gravel()[:64, :64].copy(), np.zeros((64, 64), np.uint8)
    mask[corner[0] : corner[0] + 3, corner[1] : corner[1] + 3] = 1
    found = SIFTWords(keypoints="dense").describe(image, mask)
    assert_array_equal(found, [dense_sift(image)[nearest]])
