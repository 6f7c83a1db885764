import cv2
import numpy as np
import pytest

from morphotex.segmentation import AutoSegmenter
from morphotex.segmentation.markings import Specimen
from tests.segmentation.fields import f1_of, filled, film, fluorescence, nuclei, section

find = AutoSegmenter().find
FULL, SPARSE = nuclei(1), nuclei(5, share=0.1)
GLOW = (250 * np.exp(-((np.hypot(*np.mgrid[-200:200, -200:200]) / 170) ** 2))).astype(np.uint8)
FIELDS = {
    "full": (fluorescence(FULL).astype(np.uint8), FULL),
    "sparse": (fluorescence(SPARSE), SPARSE),
    "dark": (230 - fluorescence(SPARSE).astype(np.uint8), SPARSE),
    "section": (section(FULL), FULL),
    "film": film(24),
}


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("colour", [0, 255])
@pytest.mark.parametrize("margins", [((3, 3), (3, 3)), ((40, 25), (30, 50)), ((0, 40), (0, 0))])
def test_a_frame_changes_nothing(field, colour, margins):
    image = FIELDS[field][0]
    framed = cv2.copyMakeBorder(image, *margins[0], *margins[1], cv2.BORDER_CONSTANT, value=(colour,) * 3)
    plain, found = find(image), find(framed)
    assert np.array_equal(found.instances, np.pad(plain.instances, margins))
    assert np.array_equal(found.mask, np.pad(plain.mask, margins))


def test_a_frame_is_known_after_jpeg():
    framed = np.pad(FIELDS["full"][0], 37, constant_values=255)
    assert f1_of(find(cv2.imdecode(cv2.imencode(".jpg", framed)[1], 0)).instances, np.pad(FULL, 37)) == 1


@pytest.mark.parametrize(("field", "ink"), [("sparse", 255), ("dark", 0), ("section", 0)])
def test_a_scale_bar_and_its_caption_are_no_nuclei(field, ink):
    true = nuclei(1, side=320)
    true[np.isin(true, true[260:, 200:])] = 0
    grey = fluorescence(true).astype(np.uint8)
    image = {"sparse": grey, "dark": 230 - grey, "section": section(true)}[field]
    image[300:306, 220:300] = ink
    cv2.putText(image, "50 um", (225, 292), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (ink,) * 3, 2)
    found = find(image).instances
    assert not found[275:308, 218:302].any()
    assert f1_of(found, true) > 0.97


@pytest.mark.parametrize("draw", [section, lambda true: 230 - fluorescence(true)])
def test_the_dark_round_an_eyepiece_is_passed_over(draw):
    true, distance = nuclei(1, side=400), np.hypot(*np.mgrid[-200:200, -200:200])
    true[np.isin(true, true[distance > 175])] = 0
    image = draw(true)
    image[distance > 190] = 5
    assert f1_of(find(image).instances, true) > 0.97


@pytest.mark.parametrize(
    "image",
    [200 * filled(SPARSE), 250 * filled(nuclei(0, 140, 256)), fluorescence(FULL), section(FULL), GLOW],
    ids=["black ground", "one large nucleus", "noisy ground", "section", "fading light"],
)
def test_a_picture_with_no_markings_is_left_as_it_is(image):
    assert np.array_equal(Specimen.of(image).image, image)
