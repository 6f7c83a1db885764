import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

from morphotex.pixels import Region, foreground, to_grey
from morphotex.segmentation import FuzzySegmenter, HopfieldSegmenter, KMeansSegmenter, MeanShiftSegmenter
from morphotex.segmentation.morphology import split_objects
from morphotex.segmentation.naming import Layers
from tests.segmentation.scenes import BLUE_STAIN, RED_STAIN, dice, disc, drawn, one_cell, stained

SMEAR = drawn([((48, 48), 24), ((14, 80), 12)], [((44, 38), 8), ((52, 58), 7), ((14, 80), 6)])
SEGMENTERS = [
    KMeansSegmenter(),
    KMeansSegmenter(k=3, naming="gap", colour_space="rgb"),
    KMeansSegmenter(k=3, distance="cityblock", colour_space="hsv"),
    KMeansSegmenter(k=3, distance="cosine", colour_space="rgb"),
    KMeansSegmenter(k=2, dye="blue", theta=30, naming="gap", colour_space="ycbcr"),
    FuzzySegmenter(),
    HopfieldSegmenter(k=3),
    MeanShiftSegmenter(),
]


@pytest.mark.parametrize("segmenter", SEGMENTERS, ids=repr)
def test_each_segmenter_finds_drawn_nuclei_and_cells(segmenter):
    mask = segmenter.segment(stained(SMEAR))
    assert dice(mask == Region.NUCLEUS, SMEAR == Region.NUCLEUS) > 0.88
    assert dice(foreground(mask), SMEAR > 0) > 0.93


@pytest.mark.parametrize("zoom", [0.6, 3, 9])
def test_the_same_settings_suit_any_size(zoom):
    image = cv2.resize(stained(SMEAR), None, fx=zoom, fy=zoom)
    truth = cv2.resize(SMEAR, image.shape[:2], interpolation=cv2.INTER_NEAREST_EXACT)
    assert dice(KMeansSegmenter(k=3).segment(image) == Region.NUCLEUS, truth == Region.NUCLEUS) > 0.88


def test_with_position_mean_shift_parts_distant_things_of_one_colour():
    left, right = disc((48, 20), 9), disc((48, 76), 9)
    image = BLUE_STAIN[2 * (left | right)].astype(np.uint8)
    for reach, apart in ((None, False), (0.3, True)):
        shift = MeanShiftSegmenter(bandwidth=0.1, reach=reach, smoothing=0)
        labels = shift.clusterer(left.size).fit_predict(shift.points(image)).reshape(left.shape)
        assert set(labels[left]).isdisjoint(labels[right]) == apart
        np.testing.assert_array_equal(shift.segment(image) == Region.NUCLEUS, left | right)


def test_bright_nuclei_on_a_dark_field_are_found():
    image = 255 - to_grey(stained(SMEAR))
    assert dice(KMeansSegmenter(k=3).segment(image) == Region.NUCLEUS, SMEAR == Region.NUCLEUS) > 0.9


@pytest.mark.parametrize(
    ("side", "radius", "field", "spot"),
    [(256, 6, 10, 200), (96, 12, 100, 220), (512, 6, 220, 60)],
    ids=["small and bright", "bright on grey", "small and dark"],
)
def test_one_object_in_a_blank_field_is_found(side, radius, field, spot):
    for seed in range(6):
        truth = disc(np.random.default_rng(seed).integers(20, side - 20, 2), radius, side)
        mask = KMeansSegmenter().segment(stained(truth.astype(int), np.array([field, spot]), 3, seed))
        assert label(mask > 0).max() == 1
        assert dice(mask == Region.NUCLEUS, truth) > 0.7  # The default blur widens so small an object.


@pytest.mark.parametrize(("keep", "cells", "nuclei"), [("all", 2, 3), ("cell", 1, 2), ("central", 1, 1)])
def test_keep_chooses_how_much_stays(keep, cells, nuclei):
    mask = KMeansSegmenter(k=3, keep=keep).segment(stained(SMEAR))
    assert (label(mask > 0).max(), label(mask == Region.NUCLEUS).max()) == (cells, nuclei)


@given(st.permutations(range(3)), st.sampled_from(["gap", "edges"]))
def test_naming_does_not_depend_on_the_clusters_numbers(numbers, naming):
    image = BLUE_STAIN[SMEAR].astype(np.uint8)
    layers = Layers.of(np.array(numbers)[SMEAR].ravel(), image, to_grey(image))
    np.testing.assert_array_equal(KMeansSegmenter(naming=naming, opening=0).regions(layers), SMEAR)


def test_with_red_dye_blue_things_are_debris():
    truth = np.where(disc((82, 14), 9), Region.DEBRIS, SMEAR)
    mask = KMeansSegmenter(k=4, dye="red", smoothing=0).segment(RED_STAIN[truth].astype(np.uint8))
    np.testing.assert_array_equal(mask, truth)


def test_with_blue_dye_a_nucleus_with_no_cytoplasm_is_debris():
    bare = disc((82, 14), 9)
    image = BLUE_STAIN[np.where(bare, Region.NUCLEUS, SMEAR)].astype(np.uint8)
    mask = KMeansSegmenter(k=3, dye="blue", smoothing=0).segment(image)
    np.testing.assert_array_equal(mask, np.where(bare, Region.DEBRIS, SMEAR))


def test_one_stained_cluster_has_no_gap_and_so_no_nucleus():
    cell = disc((48, 48), 20).astype(np.uint8)
    mask = KMeansSegmenter(k=2, naming="gap", smoothing=0).segment(BLUE_STAIN[cell].astype(np.uint8))
    np.testing.assert_array_equal(mask, cell)


@pytest.mark.parametrize("segmenter", SEGMENTERS, ids=repr)
def test_blank_images_give_empty_masks(segmenter):
    noise = np.random.default_rng(0).normal(200, 3, (60, 60, 3)).astype(np.uint8)
    for image in (noise, np.zeros((20, 20, 3), np.uint8), np.full((1, 1, 3), 9, np.float32)):
        assert not segmenter.segment(image).any()


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from(["none", "blue", "red"]), st.booleans())
def test_any_image_gives_a_mask_of_its_size(rows, columns, dye, flag):
    image = np.random.default_rng(rows).integers(0, 256, (rows, columns, 3), dtype=np.uint8)
    segmenter = KMeansSegmenter(
        dye=dye, theta=20 if flag else None, split=flag, keep="cell" if rows % 2 else "all"
    )
    mask = segmenter.segment(image)
    assert (mask.shape, mask.dtype) == ((rows, columns), np.uint8)
    assert mask.max() <= max(Region)


def test_a_watershed_parts_touching_discs_and_leaves_an_oval_whole():
    pair = disc((48, 32), 17) | disc((48, 62), 17)
    parts = label(split_objects(pair))
    assert parts.max() == 2
    assert np.bincount(parts.ravel())[1:] == pytest.approx(pair.sum() / 2, rel=0.04)
    oval = cv2.ellipse(np.zeros((96, 96), np.uint8), (48, 48), (38, 15), 30, 0, 360, 1, -1).astype(bool)
    np.testing.assert_array_equal(split_objects(oval), oval)


def test_splitting_gives_touching_cells_a_nucleus_each():
    image = stained(drawn([((48, 30), 20), ((48, 66), 20)], [((48, 30), 7), ((48, 66), 7)]))
    counts = [label(KMeansSegmenter(k=3, split=split).segment(image) > 0).max() for split in (False, True)]
    assert counts == [1, 2]


def test_a_seed_repeats_the_mask():
    image = stained(one_cell(3, side=96), noise=25)
    first, again, other = (
        KMeansSegmenter(k=8, random_state=seed).layers(image).numbers for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
