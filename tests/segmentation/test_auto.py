import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.measure import label

from morphotex.pixels import Region, as_image
from morphotex.segmentation import AutoSegmenter
from morphotex.segmentation.matching import f1, match
from tests.segmentation import fields
from tests.segmentation.fields import (
    DAB,
    HAEMATOXYLIN,
    bright_field,
    f1_of,
    filled,
    fluorescence,
    grain,
    nuclei,
)
from tests.segmentation.scenes import BLUE_STAIN, RED_STAIN, dice, drawn, one_cell, stained

find = AutoSegmenter().find
FIELD, NOTHING = nuclei(1), np.zeros((256, 256), np.int32)
ROWS, COLUMNS = np.mgrid[-1:1:256j, -1:1:256j].astype(np.float32)
DOME = np.exp(-0.7 * (ROWS**2 + COLUMNS**2))


@pytest.mark.parametrize(("diameter", "spacing"), [(9, 1.6), (14, 1.2), (30, 1.05), (70, 1.2), (140, 1.6)])
@pytest.mark.parametrize("polarity", ["bright", "dark"])
def test_size_and_polarity_are_read_and_touching_nuclei_parted(diameter, spacing, polarity):
    true = nuclei(diameter, diameter, max(256, 5 * diameter), spacing)
    found = find(fluorescence(true) if polarity == "bright" else 255 - fluorescence(true))
    assert f1_of(found.instances, true) > 0.94
    assert found.appearance == (polarity, "grey", pytest.approx(diameter, rel=0.2))
    assert (found.doubt, label(found.mask).max()) == (None, found.instances.max())


def with_spots(image, places):
    image = image / 50
    image[places] = 255
    return image


@pytest.mark.parametrize("true", [FIELD, nuclei(5, share=0.1)], ids=["full", "nearly empty"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda true: fluorescence(true, light=(COLUMNS + 1.5) / 2.5),
        lambda true: 0.4 * fluorescence(true) + 100 * DOME,
        lambda true: with_spots(fluorescence(true), np.s_[2:7, 2:7]),
        lambda true: with_spots(fluorescence(true), np.s_[3::23, 5::29]),
        lambda true: as_image((30_000 + fluorescence(true)).astype(np.uint16)),
        lambda true: fluorescence(true, noise=0.25),
    ],
    ids=["dim side", "glow", "speck", "hot pixels", "narrow 16 bits", "noise"],
)
def test_every_nucleus_survives_a_spoilt_field(true, spoil):
    found = find(spoil(true)).instances
    assert len(match(found, true).pairs) == true.max() >= found.max() - 1


def test_chromatin_does_not_split_a_nucleus():
    image = 20 + 70 * filled(FIELD) * np.exp(0.25 * grain(FIELD.shape, 1.5))
    assert f1_of(find(image.clip(0, 255)).instances, FIELD) > 0.95


def test_the_nuclear_dye_of_a_colour_picture_is_the_blue_one_if_it_has_any():
    dye, other = (fluorescence(true).astype(np.uint8) for true in (FIELD, nuclei(2, 40)))
    for stain, picture in (("blue", [0 * dye, other, dye // 2]), ("green", [0 * dye, dye, 0 * dye])):
        found = find(np.dstack(picture))
        assert (found.appearance.stain, f1_of(found.instances, FIELD)) == (stain, 1)


EMPTY = {
    "constant": np.full((64, 64), 9, np.uint8),
    "black": np.zeros((64, 64, 3), np.uint8),
    "noise": fluorescence(NOTHING),
    "grain": 100 + 5 * grain(NOTHING.shape, 3),
    "photons": np.random.default_rng(0).poisson(0.3, NOTHING.shape).astype(np.uint8),
    "glow": fluorescence(NOTHING) + 100 * DOME,
    "steep shading": 200 - 75 * (ROWS**2 + COLUMNS**2) + 3 * grain(NOTHING.shape, 0.3),
    "hot pixels": with_spots(fluorescence(NOTHING), np.s_[3::23, 5::29]),
    "vignetted glass": bright_field(((1 - DOME) / 2, HAEMATOXYLIN)),
    "red cells": fields.film(24, white=0)[0],
}


@pytest.mark.parametrize("image", EMPTY.values(), ids=EMPTY)
def test_an_empty_field_has_no_objects(image):
    found = find(image)
    assert (found.instances.max(), found.mask.max(), found.doubt) == (0, 0, "Nothing was found.")


@pytest.mark.parametrize(
    ("image", "doubt"),
    [
        (fluorescence(nuclei(6, 5, spacing=3)), "pixels wide"),
        (100 + 30 * (filled(FIELD) + grain(FIELD.shape, 0.3)), "noise"),
        (120 + 60 * filled(FIELD * (FIELD % 2)) - 60 * filled(FIELD * (1 - FIELD % 2)), "segment.polarity"),
        (fluorescence(nuclei(1, 12, spacing=1)), "no clear gaps"),
        (fields.section(nuclei(1, 150, 900, 1.05)), "chromatin"),
        (
            cv2.resize(
                np.where(ROWS**2 + 1.4 * COLUMNS**2 < 0.9, 230 - fluorescence(FIELD) / 2, 0), (400, 400)
            ),
            "crop",
        ),
    ],
)
def test_it_says_why_it_doubts(image, doubt):
    assert doubt in find(image).doubt


def test_a_stated_polarity_and_diameter_are_obeyed():
    both = nuclei(1, share=0.15)
    odd = both * (both % 2)
    image = 120 + 40 * filled(odd) - 90 * filled(both - odd) + grain(FIELD.shape, 0.3)
    assert find(image).appearance.polarity == "dark"
    found = AutoSegmenter(polarity="bright", diameter=20).find(image)
    assert (found.appearance, f1_of(found.instances, odd)) == (("bright", "grey", 20), 1)


@pytest.mark.parametrize("diameter", [10, 22, 60])
def test_nuclei_are_found_in_stained_stroma(diameter):
    true = nuclei(diameter, diameter, max(256, 6 * diameter), 1.3)
    found = find(fields.section(true))
    assert found.appearance == ("dark", "haematoxylin", pytest.approx(diameter, rel=0.25))
    assert f1_of(found.instances, true) > 0.94


def test_blue_and_brown_nuclei_count_and_brown_cytoplasm_does_not():
    true = nuclei(2, spacing=2.2)
    brown = true * (true % 2)
    cytoplasm = cv2.dilate(np.uint8(true - brown), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15)))
    dab = 1.3 * filled(brown) + filled(cytoplasm * (true == 0))
    found = find(bright_field((0.7 * filled(true - brown) + 0.1, HAEMATOXYLIN), (dab, DAB)))
    assert (found.appearance.stain, f1_of(found.instances, true)) == ("haematoxylin and DAB", 1)


def test_brown_pigment_among_eosin_is_no_nucleus():
    image, true = fields.section(nuclei(3, share=0.5)), nuclei(3, share=0.5)
    cv2.circle(image, (244, 244), 9, (190, 120, 70), cv2.FILLED)
    found = find(image)
    assert (found.appearance.stain, f1_of(found.instances, true)) == ("haematoxylin", 1)


@pytest.mark.parametrize(("diameter", "white"), [(14, 6), (24, 1), (60, 4)])
def test_a_blood_film_gives_a_nucleus_for_each_white_cell_whatever_its_lobes(diameter, white):
    image, true = fields.film(diameter, diameter, white)
    found = find(image)
    assert (found.appearance.stain, f1_of(found.instances, true)) == ("blood film", 1)
    assert label(found.mask > 0).max() == white


@pytest.mark.parametrize("stain", [BLUE_STAIN, RED_STAIN])
def test_separate_cells_on_glass_give_their_nuclei_and_cytoplasm(stain):
    centres = [(row, column) for row in range(35, 300, 58) for column in range(35, 300, 58)]
    true = drawn([(centre, 24) for centre in centres], [(centre, 7) for centre in centres], 300)
    found = find(stained(true, stain))
    assert f1_of(found.instances, label(true == Region.NUCLEUS)) == 1
    assert dice(found.mask == Region.CYTOPLASM, true == Region.CYTOPLASM) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_crop_gives_the_nucleus_and_cytoplasm_of_its_cell(seed):
    true = one_cell(seed, 96)
    found = find(stained(true))
    assert (found.appearance.stain, found.instances.max()) == ("one cell", 1)
    assert min(dice(found.mask == region, true == region) for region in (1, 2)) > 0.9


def test_a_large_field_is_read_from_samples_and_loses_nothing_at_the_seams():
    true = nuclei(1, 12, 1800, 3)
    found = find(fluorescence(true))
    assert f1_of(found.instances, true) == 1


@given(
    st.one_of(
        arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)),
        arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))),
    ),
    st.sampled_from(["auto", "dark", "bright"]),
    st.integers(1, 5),
)
def test_any_image_gives_consecutive_numbers_that_cover_the_masks_nuclei(image, polarity, zoom):
    image = image.repeat(zoom, axis=0).repeat(zoom, axis=1)
    found = AutoSegmenter(polarity=polarity).find(image)
    assert (found.instances.dtype, found.instances.shape) == (np.int32, image.shape[:2])
    assert np.bincount(found.instances.ravel())[1:].all()
    assert found.instances[found.mask == Region.NUCLEUS].all()


@pytest.mark.parametrize(("name", "least"), [("bbbc039_nuclei", 0.9), ("consep_cells", 0.4)])
def test_public_fields(real_data, name, least):
    images, labels = (sorted((real_data / name / part).iterdir()) for part in ("images", "instances"))
    tallies = []
    for image, true in (
        (cv2.imread(str(a), -1), cv2.imread(str(b), -1)) for a, b in zip(images, labels, strict=True)
    ):
        tallies.append(
            match(find(as_image(image[..., ::-1] if image.ndim == 3 else image)).instances, true).tally()
        )
    assert f1(tallies) > least
