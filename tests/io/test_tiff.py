from io import BytesIO

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from morphotex.errors import ImageError
from morphotex.io.images import decode_image, decode_pixels
from tests.data.files import encoded, noise

DEEP = noise(top=4096, dtype=np.uint16)


def saved(pixels, **options):
    buffer = BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("dtype", ["u2", ">u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "tile": (16, 16)}, {"bigtiff": True}])
def test_every_depth_keeps_its_values(dtype, options):
    pixels = DEEP.astype(dtype)
    assert_array_equal(decode_pixels(saved(pixels, **options)), pixels)


@pytest.mark.parametrize("pixels", [noise(), DEEP, DEEP.astype(np.float32) / 7])
def test_lzw_keeps_its_values(pixels):
    assert_array_equal(decode_pixels(encoded(pixels, "TIFF", compression="tiff_lzw")), pixels)
    assert_array_equal(decode_pixels(cv2.imencode(".tif", pixels)[1].tobytes()), pixels)


def test_deep_lzw_is_turned_upright_once():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert_array_equal(
        decode_pixels(encoded(DEEP, "TIFF", compression="tiff_lzw", exif=exif)), np.rot90(DEEP, -1)
    )


def test_separate_colour_planes_are_interleaved():
    planes = noise((3, 24, 32), top=65536, dtype=np.uint16)
    data = saved(planes, photometric="rgb", planarconfig="separate")
    assert_array_equal(decode_pixels(data), planes.transpose(1, 2, 0))


@pytest.mark.parametrize(("pixels", "white"), [(noise(), 255), (DEEP, 65535)])
def test_white_is_zero_is_inverted(pixels, white):
    assert_array_equal(decode_pixels(saved(pixels, photometric="miniswhite")), white - pixels)


def test_a_thumbnail_is_not_a_page():
    buffer = BytesIO()
    with tifffile.TiffWriter(buffer) as file:
        file.write(DEEP)
        file.write(DEEP[::4, ::4], subfiletype=1)
    assert_array_equal(decode_pixels(buffer.getvalue()), DEEP)


@pytest.mark.parametrize("options", [{}, {"imagej": True, "truncate": True}, {"truncate": True}])
def test_a_stack_is_refused_however_it_is_stored(options):
    with pytest.raises(ImageError, match="5 pages"):
        decode_pixels(saved(np.stack([DEEP] * 5), **options))


def test_further_channels_are_not_dropped_in_silence():
    data = saved(noise((24, 32, 5)), photometric="minisblack", planarconfig="contig")
    with pytest.raises(ImageError, match="5 channels"):
        decode_pixels(data)


@pytest.mark.parametrize("compression", ["lzw", "zstd", "packbits"])
def test_compressed_deep_colour_planes_keep_their_values(compression):
    planes = noise((3, 24, 32), top=65536, dtype=np.uint16)
    data = saved(planes, photometric="rgb", planarconfig="separate", compression=compression)
    assert_array_equal(decode_pixels(data), planes.transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("mode", "compression"), [("YCbCr", None), ("YCbCr", "jpeg"), ("RGB", "jpeg"), ("L", "jpeg")]
)
def test_other_colour_models_and_jpeg_give_the_same_colour(mode, compression):
    image = Image.new("RGB", (32, 32), (200, 90, 30)).convert(mode)
    expected = np.array(image.convert("L" if mode == "L" else "RGB"), float)
    assert decode_image(encoded(image, "TIFF", compression=compression)).array == pytest.approx(
        expected, abs=3
    )


@pytest.mark.parametrize("compression", [None, "group4"])
def test_one_bit_is_black_and_white(compression):
    bits = noise() > 127
    assert_array_equal(decode_pixels(encoded(bits, "TIFF", compression=compression)), bits * 255)
