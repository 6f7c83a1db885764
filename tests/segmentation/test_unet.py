from concurrent.futures import ThreadPoolExecutor
from copy import copy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.config.catalog import Catalog
from morphotex.errors import ConfigError, InputError
from morphotex.model.state import State
from morphotex.segmentation import UNetSegmenter
from morphotex.segmentation.matching import f1, match
from morphotex.segmentation.morphology import components
from morphotex.segmentation.unet.crops import Crops, windows
from morphotex.segmentation.unet.flows import flows_of, objects_in
from morphotex.segmentation.unet.intensity import levels


def field(seed, shape=(160, 160), pairs=6):
    """Bright discs of radius 9 to 12, in touching pairs."""
    random, labels = np.random.default_rng(seed), np.zeros(shape, np.int32)
    image = np.zeros(shape, np.float32)
    while labels.max() < 2 * pairs:
        centre, radii = random.uniform(25, np.array(shape[::-1]) - 25), random.integers(9, 13, 2).tolist()
        angle = random.uniform(0, np.pi)
        if labels[cv2.circle(np.zeros(shape), centre.astype(int), 24, 1, -1) > 0].any():
            continue
        for radius, side in zip(radii, (-1, 1), strict=True):
            place = (centre + side * (radius - 2) * np.array([np.cos(angle), np.sin(angle)])).astype(int)
            cv2.circle(labels, place, radius, int(labels.max()) + 1, -1)
            cv2.circle(image, place, radius, random.uniform(90, 130), -1)
    return cv2.GaussianBlur(image, (0, 0), 0.8) + random.normal(20, 2, shape).astype(np.float32), labels


FIELDS = [field(seed) for seed in range(2)]
IMAGE, LABELS = field(2, (203, 261), pairs=12)


def score(found, true=LABELS):
    return f1([match(found, true).tally()])


def maps_of(labels):
    return np.dstack([np.where(labels > 0, 9, -9), flows_of(labels)]).astype(np.float32)


@pytest.fixture(scope="module")
def trained():
    return UNetSegmenter().fit(*zip(*FIELDS, strict=True))


def test_two_fields_teach_it_to_part_touching_objects(trained):
    assert score(components(LABELS > 0)[0]) < 0.7
    assert score(trained.instances(IMAGE)) > 0.95
    assert score(components(trained.segment(IMAGE) == 1)[0]) > 0.95
    assert (trained.diameter_, trained.dark_) == (pytest.approx(21, abs=2), False)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image / 40,
        lambda image: image + 80,
        lambda image: np.dstack([0 * image, 0 * image, image]).clip(0).astype(np.uint8),
    ],
    ids=["dim", "glowing", "blue"],
)
def test_exposure_and_colour_do_not_matter(trained, change):
    assert score(trained.instances(change(IMAGE))) > 0.95


def test_a_lone_pair_is_found_and_an_empty_field_stays_empty(trained):
    image, labels = field(3, (300, 300), pairs=1)
    assert score(trained.instances(image), labels) == 1
    for empty in (field(3, pairs=0)[0], np.zeros((40, 9), np.float32), np.full((1, 1), 7, np.uint8)):
        np.testing.assert_array_equal(trained.instances(empty), np.zeros(empty.shape, np.int32), strict=True)


def test_a_diameter_adapts_it_to_another_magnification(trained):
    enlarged = copy(trained).set_params(diameter=3 * trained.diameter_)
    assert score(enlarged.instances(cv2.resize(IMAGE, None, fx=3, fy=3))[1::3, 1::3]) > 0.95


def test_tiles_give_the_objects_of_the_whole_field(trained):
    image, labels = field(4, (64, 2500), pairs=30)
    whole = trained.instances_of(trained.maps(image), image.shape)
    assert score(trained.instances(image), whole) == 1
    assert score(whole, labels) > 0.95


def test_a_stored_network_gives_the_same_maps(trained):
    state = State(Catalog())
    restored = state.unpack(state.pack(trained))
    np.testing.assert_array_equal(restored.maps(IMAGE), trained.maps(IMAGE))
    assert all(array.dtype != np.uint8 or len(array) == 2 for array in state.arrays.values())  # No skops.


def test_easy_data_end_early_and_dark_objects_in_colour_are_learned():
    def stained(image):
        return (np.array([240, 220, 235]) - image[..., None] * [1, 1.3, 0.6]).astype(np.uint8)

    # 768 objects would have 1,108 steps.
    segmenter = UNetSegmenter().fit_instances([(stained(image), labels) for image, labels in FIELDS] * 32)
    assert (segmenter.dark_, segmenter.steps_ < 500) == (True, True)
    assert score(segmenter.instances(stained(IMAGE))) > 0.95


def test_a_seed_repeats_training_in_any_thread_and_with_any_ids():
    def maps(seed, factor=1):
        fields = [(image, labels * factor) for image, labels in FIELDS]
        return UNetSegmenter(steps=3, random_state=seed).fit_instances(fields).maps(IMAGE[:40, :40])

    with ThreadPoolExecutor(2) as pool:
        same, other = pool.map(maps, (5, 6))
    np.testing.assert_array_equal(maps(5, factor=10**8), same)
    assert not np.array_equal(same, other)


@pytest.mark.parametrize("shape", [(3, 3), (8, 40000)])
def test_fields_of_extreme_shapes_are_learned_from(shape):
    mask = np.zeros(shape, bool)
    mask[:, -3:] = True
    segmenter = UNetSegmenter(steps=2, width=64).fit([mask], [mask])
    assert segmenter.diameter_ == pytest.approx(2 * np.sqrt(mask.sum() / np.pi))
    assert np.isfinite(segmenter.maps(IMAGE[:9, :9])).all()


def test_misuse_is_explained():
    with pytest.raises(ConfigError, match="Train it with task=instances"):
        UNetSegmenter().instances(IMAGE)
    with pytest.raises(InputError, match="No training mask marks an object"):
        UNetSegmenter().fit([IMAGE], [0 * LABELS])
    with pytest.raises(InputError, match=r"shape \(202, 261\)"):
        UNetSegmenter().fit([IMAGE], [LABELS[1:]])
    with pytest.raises(ConfigError, match="multiple of 32"):
        UNetSegmenter(width=48).fit([IMAGE], [LABELS])
    with pytest.raises(ConfigError, match="far larger than the masks' objects"):
        UNetSegmenter(diameter=5000).fit([IMAGE], [LABELS * (LABELS == 1)])


def test_a_discs_flows_point_at_its_centre():
    offsets = np.indices((41, 41)).transpose(1, 2, 0) - 20
    distance = np.linalg.norm(offsets, axis=2)
    flows, ring = flows_of((distance < 18).astype(np.int32)), (distance > 0) & (distance < 18)
    assert ((flows * -offsets).sum(axis=2)[ring] / distance[ring]).min() > 0.95
    assert not flows[distance >= 18].any()


@given(st.integers(0, 360), st.integers(40, 300), st.integers(20, 60))
def test_the_flows_of_bent_and_touching_objects_lead_back_to_them(start, sweep, radius):
    labels = np.zeros((150, 150), np.int32)
    for number in (1, 2):
        cv2.ellipse(labels, (75, 75), (radius + 9 * (number - 1),) * 2, 0, start, start + sweep, number, 9)
    found = objects_in(maps_of(labels))
    assert match(found, labels).ious.tolist() == [pytest.approx(1, abs=0.02)] * 2


def test_an_object_with_weak_flows_is_dropped():
    maps = maps_of(LABELS)
    maps[LABELS == 3, 1:] *= 0.3
    np.testing.assert_array_equal(objects_in(maps) < 0, LABELS == 3)
    assert score(objects_in(maps, min_confidence=0.25)) == 1


@pytest.mark.parametrize("zoom", [1, 2.5])
def test_crops_show_their_labels_and_give_ignored_pixels_no_weight(zoom):
    labels = np.where(LABELS % 5 == 1, -1, LABELS)
    random, image = np.random.default_rng(0), (labels > 0).astype(np.float32)
    crops = Crops(list(windows((image, labels), labels.size, random)), zoom, random)
    images, ids, weights = map(np.stack, zip(*[crops.draw() for _ in range(30)], strict=True))
    assert np.mean((images[..., 0] > 0.5)[ids >= 0] == (ids > 0)[ids >= 0]) > 0.97
    assert (ids < 0).any()
    np.testing.assert_array_equal(weights == 0, ids < 0)


def test_a_large_field_is_cut_down_to_the_parts_with_objects():
    labels = np.zeros((2048, 2048), np.int32)
    labels[1300:1310, 600:610], labels[10:15, 2000:2005] = 70, 9
    kept = list(windows((labels, labels), 3 * 256**2, np.random.default_rng(0)))
    assert sorted((ids.shape, ids.sum()) for _, ids in kept) == [((256, 256), area) for area in (0, 25, 100)]


def test_a_bright_speck_does_not_dim_the_objects():
    speck = cv2.circle(IMAGE.copy(), (5, 5), 12, 5000, -1)
    assert levels(speck, False, 20).contrast == pytest.approx(levels(IMAGE, False, 20).contrast, rel=0.05)
