import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_fill_holes
from skimage.filters import threshold_otsu

from morphotex.errors import ImageError
from morphotex.segmentation import DyeThreshold, Otsu
from morphotex.segmentation.dye import dyed
from morphotex.segmentation.morphology import components
from tests.segmentation.fields import film
from tests.segmentation.scenes import RED_STAIN, dice, disc, one_cell, stained


@given(st.integers(0, 2**16))
def test_otsu_equals_scikit_image(seed):
    grey = np.random.default_rng(seed).beta(2, 4, (30, 30)).dot(255).astype(np.uint8)
    mask = Otsu("bright", keep="all", min_pixels=0).segment(grey)
    np.testing.assert_array_equal(mask, binary_fill_holes(grey > threshold_otsu(grey)))


@pytest.mark.parametrize("levels", [(30, 200), (200, 30)])
def test_otsu_finds_a_dark_or_bright_object_without_holes_or_specks(levels):
    cell, other = disc((48, 48), 10), disc((15, 15), 13)
    grey = np.where((cell & ~disc((48, 48), 4)) | other | disc((90, 90), 2), *levels).astype(np.uint8)
    for keep, expected in {"largest": other, "central": cell, "all": cell | other}.items():
        np.testing.assert_array_equal(Otsu(keep=keep).segment(grey), expected)


def test_a_constant_image_has_no_object():
    assert not Otsu().segment(np.full((30, 30), 90, np.uint8)).any()


@pytest.mark.parametrize(
    ("dye", "colour", "cell", "printed"),
    [
        ("blue", (120, 150, 210), True, False),
        ("blue", (235, 235, 240), False, True),
        ("red", (220, 130, 160), True, False),
        ("red", (60, 70, 150), False, True),
        ("red", (240, 235, 236), False, False),
    ],
)
def test_the_dye_rules_on_single_colours(dye, colour, cell, printed):
    pixel = np.array([[colour]], np.uint8)
    assert (dyed(pixel, dye, 20).item(), dyed(pixel, dye, 20, as_printed=True).item()) == (cell, printed)


def test_each_dye_finds_only_its_own_cells():
    mask = one_cell(1)
    image = stained(mask, RED_STAIN, noise=2)
    assert dice(DyeThreshold(dye="red", keep="largest").segment(image) == 1, mask > 0) > 0.93
    assert not DyeThreshold(dye="blue", theta=70).segment(image).any()


def test_the_dye_rules_refuse_a_grey_image():
    with pytest.raises(ImageError, match="grey"):
        DyeThreshold().segment(np.zeros((9, 9), np.uint8))


def test_each_white_cell_of_a_film_is_thresholded_and_a_crop_stays_whole():
    image, nuclei = film(0)
    each = Otsu("dark", keep="each")
    cells = components(each.segment(image))[0]
    assert cells.max() == len(np.unique(cells[nuclei > 0][cells[nuclei > 0] > 0])) == nuclei.max()
    crop = stained(one_cell(0))
    assert (each.segment(crop) == Otsu("dark").segment(crop)).all()
