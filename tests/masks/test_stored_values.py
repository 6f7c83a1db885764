"""A mask means the same in every file format, and as an array."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from skimage.measure import label

from morphotex.descriptors import Shape
from morphotex.errors import ImageError
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.masks import decode_mask
from morphotex.masks.legend import NUMBERED
from morphotex.masks.regions import as_mask
from tests.data.files import encoded
from tests.masks.writers import WRITERS, dicom, indexed, read_together, tiff
from tests.segmentation.scenes import disc, drawn, one_cell

CELL = one_cell(0)
BLACK, WHITE, RED, BLUE = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 0, 255)
THREE = label(disc((20, 20), 9, 64) | disc((20, 45), 8, 64) | disc((48, 30), 10, 64))
AT_THE_EDGE = disc((5, 20), 22, 64)


def scene(kind, random):
    """Return a mask's stored values, and the regions that they stand for."""
    centre, radius = random.uniform(12, 28, 2), random.uniform(8, 12)
    inner, outer = disc(centre, radius / 2, 40), disc(centre, radius, 40)
    if kind == "object":
        blocks = np.kron(random.random((5, 5)) < 0.5, np.ones((8, 8), int))
        blocks[:8, :16] = 0
        return blocks * random.choice([1, 255]), blocks
    if kind == "numbered":
        numbers = np.kron(random.permutation(256)[:16].reshape(4, 4), np.pad(np.ones((6, 6), int), 2))
        return numbers, numbers > 0
    if kind == "rim":
        return np.select([inner, outer], [1, 255]), np.select([inner, outer], [1, 4])
    cell = np.select([inner, outer], [2, 1])
    return cell * 255 // 2 if kind == "grey cell" else cell, cell


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6))
def test_what_other_programs_write_is_read_back(tmp_path_factory, writer, seed):
    random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("masks")
    for kind in ("object", "numbered", "rim", "coded cell", "grey cell"):
        values, regions = zip(scene(kind, random), scene(kind, random), strict=True)
        legend, read = read_together(folder, [WRITERS[writer](each) for each in values])
        assert_array_equal(read, regions, kind)
        assert_array_equal([decode_mask(each, legend).array for each in values], regions, kind)


@given(st.integers(0, 10**6), st.floats(0.05, 0.8))
def test_booleans_are_read_back_whatever_the_objects_cover(tmp_path_factory, seed, share):
    mask = np.random.default_rng(seed).random((21, 27)) < share
    files = [tiff(mask), tiff(mask, compression="packbits"), encoded(mask), encoded(mask, "TIFF")]
    assert_array_equal(read_together(tmp_path_factory.mktemp("masks"), files)[1], [mask] * 4)
    assert_array_equal(decode_mask(mask).array, mask)


@pytest.mark.parametrize("mask", [AT_THE_EDGE, ~AT_THE_EDGE, np.ones((9, 9), bool), np.zeros((9, 9), bool)])
def test_a_one_bit_tiff_is_not_inverted(tmp_path, mask):
    assert_array_equal(read_together(tmp_path, [tiff(mask)])[1][0], mask)


@pytest.mark.parametrize("value", [np.float16(1), np.uint64(2**63), np.int8(127), np.float64(0.9)], ids=repr)
def test_the_object_may_have_any_one_value(value):
    assert_array_equal(decode_mask(tiff(AT_THE_EDGE * value)).array, AT_THE_EDGE)


def test_a_dicom_segmentation_of_packed_bits_is_read():
    mask = AT_THE_EDGE[:23, :38].astype(np.uint8)
    bits = np.packbits(mask, bitorder="little").tobytes()
    file = dicom(mask, Modality="SEG", BitsAllocated=1, BitsStored=1, HighBit=0, PixelData=bits)
    assert_array_equal(decode_mask(file).array, mask)


@pytest.mark.parametrize(
    "colours", [(WHITE, BLACK), (BLUE, RED), (BLACK, BLACK), (RED, RED), (BLACK, (0, 0, 1))], ids=str
)
def test_index_0_is_the_background_whatever_its_colour(tmp_path, colours):
    masks = [AT_THE_EDGE, AT_THE_EDGE.T, AT_THE_EDGE & False]
    files = [indexed(mask, dict(enumerate(colours))) for mask in masks]
    assert_array_equal(read_together(tmp_path, files)[1], masks)


@pytest.mark.parametrize(
    "colours", [(BLACK, WHITE), (BLACK, (128, 128, 128), WHITE), (RED, WHITE, BLUE)], ids=str
)
def test_a_palette_that_was_reordered_to_save_space_is_read_by_its_colours(tmp_path, colours):
    mask, files = np.minimum(CELL, len(colours) - 1), []
    for turn in range(len(colours)):
        order = np.roll(np.arange(len(colours)), turn)
        files.append(indexed(order[mask], dict(zip(order, colours, strict=True))))
    assert_array_equal(read_together(tmp_path, files)[1], [mask] * len(files))


def test_white_on_black_stays_so_when_pillow_chooses_the_palette():
    picture = Image.fromarray(np.uint8(255) * AT_THE_EDGE).convert("RGB").quantize()
    assert picture.getpalette()[:3] == list(WHITE)
    assert_array_equal(decode_mask(encoded(picture)).array, AT_THE_EDGE)


def test_stated_numbers_are_a_palettes_indices(tmp_path):
    file = indexed(CELL, {0: BLACK, 1: WHITE, 2: RED})
    stated = {0: "background", 1: "nucleus", 2: "debris"}
    assert_array_equal(read_together(tmp_path, [file], stated)[1][0], np.array([0, 2, 3])[CELL])


def test_numbers_beyond_8_bits_can_be_stated(tmp_path):
    stated = {1000: "background", "1001": "cytoplasm", 70000: "nucleus"}
    file = tiff(np.array([1000, 1001, 70000])[CELL])
    assert_array_equal(read_together(tmp_path, [file], stated)[1][0], CELL)


@pytest.mark.parametrize("numbers", [(1, 2, 0), (1, 2, 3), (1, 3, 4), (2, 5, 900), (1, 2, 2**40)], ids=str)
def test_an_array_that_numbers_objects_shows_them_all(numbers):
    mask, image = np.array([0, *numbers])[THREE], np.zeros((64, 64), np.uint8)
    assert_array_equal(ImageRef(image, mask).open(Decoding())[1].array, mask > 0)
    assert_array_equal(as_mask(mask, image), mask > 0)
    assert_array_equal(*(Shape(features="particles").transform([image], [each]) for each in (mask, mask > 0)))


def test_an_array_of_regions_keeps_them():
    with_debris = np.where(disc((4, 4), 3, 64), 3, CELL)
    bare_nuclei = drawn([((50, 50), 6)], [((15, 15), 8), ((15, 40), 8)], side=64)
    with_rim = np.select([CELL == 2, CELL == 1], [1, 4])
    for mask in (CELL, with_debris, bare_nuclei, with_rim, 2 * (CELL == 2)):
        assert_array_equal(as_mask(mask, CELL), mask)


@pytest.mark.parametrize("values", [(0, 128, 255), (0, 2, 1), (0, 0.5, 1)], ids=str)
def test_an_array_of_a_cell_is_read_as_its_file_is(values):
    assert_array_equal(as_mask(np.array(values)[CELL], CELL), CELL)


def test_a_model_trained_on_coloured_cells_takes_an_array_of_regions(tmp_path):
    legend, _ = read_together(tmp_path, [indexed(CELL, {0: RED, 1: WHITE, 2: BLUE})])
    assert_array_equal(decode_mask(CELL, legend).array, CELL)


def test_the_legends_that_released_models_hold_mean_what_they_did():
    """Theirs name the colours that a viewer shows, and ignore nothing."""
    inverted = ((0x000000, 1), (0xFFFFFF, 0))
    assert_array_equal(decode_mask(tiff(CELL > 0), inverted).array, CELL > 0)
    coloured = ((0x0000FF, 2), (0xFF0000, 0), (0xFFFFFF, 1))
    assert_array_equal(decode_mask(indexed(2 - CELL, {2: RED, 1: WHITE, 0: BLUE}), coloured).array, CELL)
    deep = ((0x000000, 0), (0x808080, 1), (0xFFFFFF, 2))
    assert_array_equal(decode_mask(encoded(np.array([0, 32768, 65535], np.uint16)[CELL]), deep).array, CELL)
    assert_array_equal(decode_mask(encoded(np.array([0, 255, 1], np.uint8)[CELL]), NUMBERED).array, CELL > 0)


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((0, 4)), np.zeros((4, 4, 7)), np.full((4, 4), "a")])
def test_an_array_that_is_no_mask_is_refused(array):
    with pytest.raises(ImageError, match="is not a mask"):
        decode_mask(array)


def test_a_photograph_given_as_a_mask_is_refused():
    with pytest.raises(ImageError, match="as a photograph does"):
        decode_mask(np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8))
