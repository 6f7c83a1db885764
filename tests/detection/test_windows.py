import weakref

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from morphotex.detection import WindowDetector, pyramid
from morphotex.detection.boxes import overlaps, sides
from morphotex.detection.scoring import Tally, hits
from morphotex.errors import ConfigError, ImageError, InputError
from tests.detection.scenes import discs, speckled


def quick(**settings):
    return WindowDetector(**{"rounds": 40, "mining_passes": 1} | settings)


def average_precision(detector, images, truths):
    boxes, scores = zip(*map(detector.candidates, images), strict=True)
    return Tally.of(boxes, scores, truths).curve().average_precision()[0]


@pytest.fixture(scope="module")
def detector():
    return quick().fit(*discs(10, seed=0))


@pytest.mark.parametrize("family", ["hog", "lbp", "haar", "colour"])
def test_each_family_finds_a_dark_disc_in_speckle(family):
    assert average_precision(quick(features=[family]).fit(*discs(16, seed=0)), *discs(10, seed=1)) > 0.85


def test_every_object_of_a_larger_image_is_found_once_and_nothing_else(detector):
    rng = np.random.default_rng(2)
    centres = [(row, column) for row in range(14, 200, 45) for column in range(14, 300, 45)]
    image, truth = speckled(rng, centres, [(11, 11)] * len(centres), shape=(210, 300))
    boxes, scores = detector.detect(image)
    assert len(boxes) == len(truth) == hits(boxes, truth).sum()
    assert overlaps(boxes, truth).max(axis=1).mean() > 0.8
    assert (np.diff(scores) <= 0).all()
    assert len(detector.detect(speckled(rng, [], [])[0])[0]) == 0


def test_a_scan_in_bands_finds_what_a_whole_scan_does(detector, monkeypatch):
    centres = [(row, 40) for row in range(14, 600, 45)]
    image = speckled(np.random.default_rng(2), centres, [(11, 11)] * len(centres), shape=(610, 80))[0]
    whole = detector.candidates(image)
    monkeypatch.setattr(pyramid, "_BAND_CELLS", 1)
    for banded, expected in zip(detector.candidates(image), whole, strict=True):
        np.testing.assert_allclose(banded, expected, atol=1e-3)


def test_windows_take_the_shape_of_the_training_boxes():
    images, truths = discs(8, seed=1, stretch=1.8)
    detector = quick().fit(*discs(10, seed=0, stretch=1.8))
    height, width = sides(detector.detect(images[0])[0])[0]
    assert width / height == pytest.approx(1.8**2, rel=0.25)
    assert average_precision(detector, images, truths) > 0.85


def test_boxes_that_mark_nothing_teach_nothing():
    (images, _), (_, truths) = discs(20, seed=3), discs(20, seed=4)
    assert average_precision(quick().fit(images[:10], truths[:10]), images[10:], truths[10:]) < 0.2


def test_a_seed_repeats_the_fit_from_images_that_are_never_all_in_memory(detector):
    images, truths = discs(10, seed=0)
    handed_out, alive = [], []

    class OnDemand:
        def __len__(self):
            return len(images)

        def __getitem__(self, number):
            alive.append(sum(image() is not None for image in handed_out))
            image = images[number].copy()
            handed_out.append(weakref.ref(image))
            return image

    again = clone(detector).fit(OnDemand(), truths)
    assert max(alive) <= 2
    np.testing.assert_array_equal(again.candidates(images[0])[0], detector.candidates(images[0])[0])


def test_grey_colour_and_deep_copies_of_an_image_give_the_same_box(detector):
    (image,), _ = discs(1, seed=5)
    for copy in (np.dstack([image] * 3), image.astype(np.uint16) * 256, image / 255):
        assert overlaps(detector.detect(copy)[0], detector.detect(image)[0]) > 0.9


def test_an_image_smaller_than_any_window_is_refused(detector):
    with pytest.raises(ImageError, match="193 x 3 pixels, but the smallest objects"):
        detector.detect(np.zeros((3, 193), np.uint8))


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[]], "No training image has a box"),
        ([[], []], "1 images but 2 lists"),
        ([[[300, 300, 320, 320]]], "No box lies inside"),
        ([[[10, 10, 14, 14]]], "about 8 pixels a side or more"),
        ([[[10, 10, 30, 30]]], "Nothing tells the boxes"),
        ([[[0, 0, 48, 48]]], "no background"),
    ],
)
def test_useless_training_data_is_refused(boxes, message):
    with pytest.raises(InputError, match=message):
        quick().fit([np.zeros((48, 48), np.uint8)], boxes)


def test_misuse_is_named():
    with pytest.raises(ConfigError, match="Did you mean 'haar'"):
        WindowDetector(features=["har"]).fit(*discs(1, seed=0))
    with pytest.raises(NotFittedError):
        WindowDetector().detect(np.zeros((48, 48)))
