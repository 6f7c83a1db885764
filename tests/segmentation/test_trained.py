import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.errors import ConfigError, InputError
from morphotex.segmentation import BayesSegmenter, KMeansSegmenter, RefinedKMeans
from tests.segmentation.scenes import dice, disc, drawn, one_cell, stained

MASKS = [one_cell(seed) for seed in range(5)]
IMAGES = [stained(mask, noise=25, seed=seed) for seed, mask in enumerate(MASKS)]


@pytest.mark.parametrize(("loss_ratio", "sputum"), [(1, 1), (1.49, 1), (1.51, 0), (2, 0)])
def test_bayes_takes_the_decision_of_least_risk(loss_ratio, sputum):
    # One colour holds 30 of the 100 sputum pixels and 20 of the 900 others: its posterior is 0.6.
    image = np.repeat(np.array([100, 10, 100, 200], np.uint8), [30, 70, 20, 880]).reshape(1, -1)
    bayes = BayesSegmenter(loss_ratio=loss_ratio, pseudo_count=0, clean=False)
    bayes.fit([image], [np.arange(1000).reshape(1, -1) < 100])
    assert bayes.segment(np.array([[100, 10, 200, 150]], np.uint8)).tolist() == [[sputum, 1, 0, 0]]


def test_a_colour_never_seen_is_background_even_when_objects_are_the_majority():
    image, mask = np.array([[10, 10, 10, 200]], np.uint8), [[1, 1, 1, 0]]
    assert BayesSegmenter(clean=False).fit([image], [mask]).segment(np.array([[100]], np.uint8)).item() == 0


@given(st.floats(0.01, 100), st.sampled_from(["rgb", "hsv", "ycbcr", "lab", "grey"]))
def test_raising_the_loss_ratio_only_shrinks_the_mask(ratio, space):
    wide, narrow = (
        BayesSegmenter(loss_ratio=value, colour_space=space, bins=8, clean=False).fit(IMAGES[:2], MASKS[:2])
        for value in (ratio, 3 * ratio)
    )
    assert ((narrow.segment(IMAGES[4]) > 0) <= (wide.segment(IMAGES[4]) > 0)).all()


def test_bayes_tells_nucleus_from_cytoplasm():
    mask = BayesSegmenter(bins=8).fit(IMAGES[:4], MASKS[:4]).segment(IMAGES[4])
    assert dice(mask == 2, MASKS[4] == 2) > 0.9
    assert dice(mask > 0, MASKS[4] > 0) > 0.95


def test_the_networks_learn_what_clustering_cannot_know():
    """The references here are the cytoplasm alone: a ring that no cut of the dark clusters gives."""
    rings = [mask == 1 for mask in MASKS]
    unseen = drawn([((50, 45), 33)], [((50, 45), 18)])
    image = stained(unseen, noise=25)
    assert dice(RefinedKMeans().fit(IMAGES, rings).segment(image) == 1, unseen == 1) > 0.93
    assert dice(KMeansSegmenter().segment(image) > 0, unseen == 1) < 0.87


def test_empty_references_teach_empty_masks():
    refined = RefinedKMeans().fit(IMAGES[:1], [disc((-9, -9), 1, 64)])
    assert not refined.segment(IMAGES[1]).any()


@pytest.mark.parametrize("segmenter", [BayesSegmenter(), RefinedKMeans()], ids=repr)
def test_misuse_is_explained(segmenter):
    with pytest.raises(ConfigError, match="must first learn from masks"):
        segmenter.segment(IMAGES[0])
    with pytest.raises(InputError, match="5 images and 4 masks"):
        segmenter.fit(IMAGES, MASKS[:4])
