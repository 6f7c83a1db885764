import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from morphotex.data.legend import infer_legend
from morphotex.errors import ConfigError, ImageError
from morphotex.image import LabelMap
from morphotex.io.masks import decode_mask, encode_mask
from morphotex.masks.legend import describe_legend, has_nuclei
from tests.segmentation.scenes import dice, disc, drawn, one_cell

CELL = one_cell(0)
OBJECT = CELL > 0


def encoded(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(buffer, kind, **options)
    return buffer.getvalue()


def painted(mask, colours):
    return np.array(colours, np.uint8)[mask.astype(int)]


def with_palette(mask, colours):
    picture = Image.fromarray(mask.astype(np.uint8))
    picture.putpalette(np.ravel(colours).tolist())
    return picture


@pytest.fixture
def read(tmp_path):
    def masks(*contents, stated=None):
        paths = [tmp_path / f"{number}.img" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        legend = infer_legend(paths, stated)
        return [decode_mask(content, legend).array for content in contents]

    return masks


BINARY = {
    "0 and 1": encoded(painted(OBJECT, [0, 1])),
    "0 and 255": encoded(painted(OBJECT, [0, 255])),
    "one bit": encoded(OBJECT),
    "rgb": encoded(painted(OBJECT, [(0, 0, 0), (255, 255, 255)])),
    "dark red": encoded(painted(OBJECT, [(0, 0, 0), (128, 0, 0)])),
    "16 bits": encoded(OBJECT.astype(np.uint16) * 65535),
    "float": encoded(OBJECT.astype(np.float32), "TIFF"),
    "alpha": encoded(painted(OBJECT, [(0, 0, 0, 0), (0, 0, 0, 255)])),
    "gif": encoded(painted(OBJECT, [0, 255]), "GIF"),
    "pgm with a maximum of 1": b"P5 %d %d 1\n" % OBJECT.shape[::-1] + OBJECT.tobytes(),
    "jpeg": encoded(painted(OBJECT, [0, 255]), "JPEG", quality=80),
}
OTHER_BACKGROUNDS = {
    "black on white": encoded(painted(OBJECT, [255, 0])),
    "palette": encoded(with_palette(OBJECT, [(68, 1, 84), (253, 231, 36)])),
}


@pytest.mark.parametrize("convention", [*BINARY, *OTHER_BACKGROUNDS])
def test_every_convention_for_one_object_gives_the_same_mask(read, convention):
    np.testing.assert_array_equal(read((BINARY | OTHER_BACKGROUNDS)[convention])[0], OBJECT)


def test_conventions_can_be_mixed_in_one_data_set(read):
    *masks, empty = read(*BINARY.values(), encoded(np.zeros_like(CELL)))
    assert all(np.array_equal(mask, OBJECT) for mask in masks)
    assert not empty.any()


@pytest.mark.parametrize(
    "colours",
    [(0, 128, 255), (0, 255, 128), (0, 1, 2), (0, 2, 1), ((255, 0, 0), (0, 0, 128), (0, 0, 255))],
    ids=str,
)
def test_the_enclosed_colour_is_the_nucleus(read, colours):
    np.testing.assert_array_equal(read(encoded(painted(CELL, colours)))[0], CELL)


def test_blurred_and_compressed_edges_keep_their_regions(read):
    grey = painted(CELL, (0, 128, 255))
    for content in (encoded(cv2.GaussianBlur(grey, (0, 0), 0.5)), encoded(grey, "JPEG", quality=85)):
        (mask,) = read(content)
        assert dice(mask == 2, CELL == 2) > 0.97
        assert dice(mask > 0, OBJECT) > 0.97


@pytest.mark.parametrize("numbers", [(1, 2), (127, 255), (3, 700), (1, 200)], ids=str)
def test_numbered_objects_are_one_kind(read, numbers):
    first, second = disc((30, 30), 15), disc((55, 45), 15)
    labelled = np.where(first, numbers[0], second * numbers[1]).astype(np.uint16)
    np.testing.assert_array_equal(read(encoded(labelled))[0], first | second)


def test_an_object_may_fill_most_of_the_border(read):
    tissue = ~disc((0, 0), 40)
    np.testing.assert_array_equal(read(encoded(tissue))[0], tissue)


def test_a_stated_legend_is_taken_as_it_is(read):
    stated = {0: "background", "128": "nucleus", "#FFFFFF": "Debris"}
    (mask,) = read(encoded(painted(CELL, (0, 128, 255))), stated=stated)
    np.testing.assert_array_equal(mask, painted(CELL, (0, 2, 3)))


@pytest.mark.parametrize(
    ("stated", "message"),
    [({0: "nucleos"}, "Did you mean 'nucleus'"), ({300: "nucleus"}, "not a mask colour")],
)
def test_a_wrong_legend_is_explained(stated, message):
    with pytest.raises(ConfigError, match=message):
        infer_legend([], stated)


def test_a_patch_of_an_unknown_colour_is_refused():
    legend = infer_legend([], {0: "background", 255: "object"})
    with pytest.raises(ImageError, match="patch of 128, but masks are read as 0 for background, 255 for the"):
        decode_mask(encoded(painted(CELL, (0, 128, 255))), legend)


@given(st.integers(4, len(BINARY["rgb"]) - 40))
def test_a_file_cut_short_is_an_image_error(length):
    with pytest.raises(ImageError, match="damaged"):
        decode_mask(BINARY["rgb"][:length])


def test_written_masks_are_read_back(read):
    no_nucleus = drawn([((30, 30), 20)], [], side=64)
    masks = read(*(encode_mask(LabelMap.of_regions(each, cells=True)) for each in (CELL, no_nucleus)))
    np.testing.assert_array_equal(masks, [CELL, no_nucleus])
    assert np.unique(Image.open(io.BytesIO(encode_mask(LabelMap.of_regions(no_nucleus))))).tolist() == [
        0,
        255,
    ]


def test_the_legends_of_real_sets_are_inferred(real_data):
    herlev = describe_legend(infer_legend((real_data / "herlev").glob("*/*-d.bmp")))
    for meaning in ("#0000ff for nucleus", "#000080 for cytoplasm", "#ff0000 for background"):
        assert meaning in herlev
    white_cells = infer_legend((real_data / "wbc_segmentation" / "Dataset 2").glob("*.png"))
    assert white_cells == ((0, 0), (0x808080, 1), (0xFFFFFF, 2))
    assert not has_nuclei(infer_legend((real_data / "busi").glob("*/*_mask.png")))


def test_black_dots_on_white_are_the_objects(tmp_path):
    dots = np.zeros((28, 28), np.uint8)
    dots[5:7, 9:11] = dots[20, 14] = 1
    path = tmp_path / "dots.png"
    Image.fromarray(255 - 255 * dots).save(path)
    np.testing.assert_array_equal(decode_mask(path.read_bytes(), infer_legend([path])).array, dots)
