from io import BytesIO

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from morphotex.data.images import decode_raw
from morphotex.errors import ImageError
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
    assert_array_equal(decode_raw(saved(pixels, **options)), pixels)


@pytest.mark.parametrize("pixels", [noise(), DEEP, DEEP.astype(np.float32) / 7])
def test_lzw_keeps_its_values(pixels):
    assert_array_equal(decode_raw(encoded(pixels, "TIFF", compression="tiff_lzw")), pixels)
    assert_array_equal(decode_raw(cv2.imencode(".tif", pixels)[1].tobytes()), pixels)


def test_deep_lzw_is_turned_upright_once():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert_array_equal(
        decode_raw(encoded(DEEP, "TIFF", compression="tiff_lzw", exif=exif)), np.rot90(DEEP, -1)
    )


def test_separate_colour_planes_are_interleaved():
    planes = noise((3, 24, 32), top=65536, dtype=np.uint16)
    data = saved(planes, photometric="rgb", planarconfig="separate")
    assert_array_equal(decode_raw(data), planes.transpose(1, 2, 0))


@pytest.mark.parametrize(("pixels", "white"), [(noise(), 255), (DEEP, 65535)])
def test_white_is_zero_is_inverted(pixels, white):
    assert_array_equal(decode_raw(saved(pixels, photometric="miniswhite")), white - pixels)


def test_a_thumbnail_is_not_a_page():
    buffer = BytesIO()
    with tifffile.TiffWriter(buffer) as file:
        file.write(DEEP)
        file.write(DEEP[::4, ::4], subfiletype=1)
    assert_array_equal(decode_raw(buffer.getvalue()), DEEP)


@pytest.mark.parametrize("options", [{}, {"imagej": True, "truncate": True}, {"truncate": True}])
def test_a_stack_is_refused_however_it_is_stored(options):
    with pytest.raises(ImageError, match="5 pages"):
        decode_raw(saved(np.stack([DEEP] * 5), **options))


def test_further_channels_are_not_dropped_in_silence():
    data = saved(noise((24, 32, 5)), photometric="minisblack", planarconfig="contig")
    with pytest.raises(ImageError, match="5 channels"):
        decode_raw(data)
