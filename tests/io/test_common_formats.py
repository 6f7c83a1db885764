import struct
import zlib
from io import BytesIO

import cv2
import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from morphotex.errors import ImageError
from morphotex.io.images import (
    decode_image,
    decode_pixels,
    decode_stored,
    image_size,
    read_header,
)
from tests.data.files import encoded, noise

COLOUR = noise((24, 32, 3))
PHOTO = encoded(cv2.resize(noise((16, 16, 3)), (128, 128)), "JPEG")


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


@given(
    written=st.sampled_from(
        [
            *(("PNG", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
            *(("BMP", mode) for mode in ("1", "L", "P", "RGB")),
            *(("JPEG", mode) for mode in ("L", "RGB", "CMYK")),
            *(("WEBP", mode) for mode in ("RGB", "RGBA")),
            *(("GIF", mode) for mode in ("L", "P")),
            *(("PPM", mode) for mode in ("1", "L", "RGB")),
        ]
    ),
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    orientation=st.integers(1, 8),
    progressive=st.booleans(),
)
def test_whatever_pillow_writes_looks_as_it_does_in_pillow(written, shape, orientation, progressive):
    kind, mode = written
    image = Image.fromarray(noise((*shape, 4 if "A" in mode else 3), orientation)).convert(mode)
    data = encoded(image, kind, exif=turned(orientation), progressive=progressive, lossless=True, exact=True)
    expected = np.array(ImageOps.exif_transpose(Image.open(BytesIO(data))).convert("RGBA"))
    pixels = decode_pixels(data)
    assert_allclose(np.array(Image.fromarray(pixels).convert("RGBA")), expected, atol=2 * (mode == "CMYK"))
    assert read_header(data)[:2] == shape


def prefixed_webp():
    data = encoded(COLOUR, "WEBP", lossless=True, exif=turned(6))
    start = data.index(b"EXIF")
    size = int.from_bytes(data[start + 4 : start + 8], "little")
    body = data[8:start] + b"EXIF" + struct.pack("<I", size + 6) + b"Exif\0\0" + data[start + 8 :]
    return b"RIFF" + struct.pack("<I", len(body)) + body


def late_png():
    data = encoded(COLOUR)
    return data[:-12] + chunk(b"eXIf", turned(6).tobytes()[6:]) + data[-12:]


@pytest.mark.parametrize("written", [prefixed_webp, late_png])
def test_the_orientation_is_found_wherever_writers_put_it(tmp_path, written):
    (path := tmp_path / "image").write_bytes(written())
    assert_array_equal(decode_pixels(written()), np.rot90(COLOUR, -1))
    assert (image_size(path), read_header(path.read_bytes()).orientation) == ((32, 24), 6)


@pytest.mark.parametrize("exif", [turned(0).tobytes(), turned(9).tobytes(), b"Exif\0\0nonsense"])
def test_a_meaningless_orientation_turns_nothing(exif):
    assert_array_equal(decode_pixels(encoded(COLOUR, exif=exif)), COLOUR)


@pytest.mark.parametrize("maxval", [1, 2, 15, 100, 255, 1023, 65535])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_a_netpbm_file_s_maxval_is_white(magic, maxval):
    shape = (5, 7, 3) if magic in ("P3", "P6") else (5, 7)
    values = noise(shape, top=maxval + 1, dtype="u1" if maxval < 256 else ">u2")
    body = values.tobytes() if magic in ("P5", "P6") else (" ".join(map(str, values.flat)) + "\n").encode()
    stored = decode_stored(f"{magic}\n# a comment\n7 5\n{maxval}\n".encode() + body)
    assert_array_equal(stored.values, values)
    assert_allclose(stored.pixels(), values * max(255 / maxval, 1.0), atol=0.99)


@pytest.mark.parametrize(("bits", "packed"), [(2, b"\x1b"), (4, b"\x01\x23")])
def test_shallow_grey_png_keeps_its_numbers_and_spans_black_to_white(bits, packed):
    header = chunk(b"IHDR", struct.pack(">IIB4x", 4, 1, bits))
    stored = decode_stored(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"\0" + packed)) + chunk(b"IEND", b"")
    )
    assert stored.values.tolist() == [[0, 1, 2, 3]]
    assert_array_equal(stored.pixels()[0], np.arange(4) * 255 // (2**bits - 1))


@pytest.mark.parametrize("greys", [[0, 255], [255, 0], [0, 1, 2], [9, 200, 30]])
def test_a_bmp_with_a_short_palette_of_greys_is_grey(greys):
    indices = noise(top=len(greys))
    image = Image.fromarray(indices, "P")
    image.putpalette(np.repeat(greys, 3).tolist())
    assert_array_equal(decode_pixels(encoded(image, "BMP")), np.take(greys, indices))


@pytest.mark.parametrize("kind", ["PNG", "GIF"])
def test_a_palette_has_the_file_s_length_and_transparency(kind):
    image = Image.fromarray(noise(top=4), "P")
    image.putpalette([9, 0, 0, 0, 9, 0, 0, 0, 9, 7, 7, 7])
    palette = decode_stored(encoded(image, kind, transparency=1, optimize=False)).palette
    assert palette.tolist() == [[9, 0, 0, 255], [0, 9, 0, 0], [0, 0, 9, 255], [7, 7, 7, 255]]


@pytest.mark.parametrize(
    "damaged",
    [
        PHOTO[:2000] + PHOTO[3000:],
        PHOTO[:2000] + PHOTO[1500:],
        PHOTO[:2000] + b"\xff\x45" + PHOTO[2002:],
        PHOTO[:2000] + bytes(1000) + PHOTO[3000:],
    ],
    ids=["bytes lost", "bytes repeated", "a stray marker", "bytes zeroed"],
)
def test_a_jpeg_that_is_damaged_in_the_middle_is_refused(damaged):
    with pytest.raises(ImageError, match="damaged"):
        decode_image(damaged)


@pytest.mark.parametrize(
    "quirky",
    [
        PHOTO + b"a maker's trailer",
        PHOTO[:-2] + bytes(300) + PHOTO[-2:],
        PHOTO[:20] + b"\0\0\0" + PHOTO[20:],
        PHOTO[:11] + b"\2" + PHOTO[12:],
        PHOTO.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0"),
    ],
    ids=["trailer", "padding", "gap in the header", "unknown JFIF version", "empty scan parameters"],
)
def test_a_jpeg_with_a_harmless_quirk_is_read(quirky):
    assert quirky != PHOTO
    assert_array_equal(decode_pixels(quirky), np.array(Image.open(BytesIO(PHOTO))))


@pytest.mark.parametrize("sampling", ["411", "420", "422", "440", "444"])
def test_every_jpeg_subsampling_gives_opencv_s_pixels(sampling):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    data = cv2.imencode(".jpg", noise((37, 45, 3)), [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor])[1]
    assert_array_equal(decode_pixels(data.tobytes()), cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


def test_a_12_bit_jpeg_is_not_called_damaged():
    with pytest.raises(ImageError, match="12-bit JPEG"):
        decode_pixels(bytes(imagecodecs.jpeg8_encode(noise(top=4096, dtype=np.uint16), bitspersample=12)))


def test_a_gif_whose_frame_is_vast_is_refused():
    frame = b",\0\0\0\0\x20\0\x18\0"
    data = encoded(noise(), "GIF")
    assert frame in data
    with pytest.raises(ImageError):
        decode_pixels(data.replace(frame, frame[:5] + b"\xff" * 4))
