import contextlib
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import morphotex.image
from morphotex.data.options import DataOptions
from morphotex.data.units import decoding_of
from morphotex.errors import ImageError
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.images import decode_image, decode_pixels, decode_stored, image_size
from morphotex.scaling import ValueRange, choose_scaling
from tests.data.files import encoded, noise, write

GREY, COLOUR = noise(), noise((24, 32, 3))
LOSSLESS = {"PNG": {}, "BMP": {}, "PPM": {}, "TIFF": {}, "WEBP": {"lossless": True}}


def decode(data):
    return decode_image(data).standard()


def scaled(pixels, scaling):
    return morphotex.image.Image(pixels, scaling=scaling).standard()


def value_range(pixels):
    return morphotex.image.Image(pixels).value_range()


@pytest.mark.parametrize("kind", LOSSLESS)
def test_lossless_formats_give_the_pixels_in_rgb_order(kind):
    image = decode(encoded(COLOUR, kind, **LOSSLESS[kind]))
    assert_array_equal(image, COLOUR)
    assert image.flags.c_contiguous
    assert image.flags.writeable


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "TIFF"])
@pytest.mark.parametrize("pixels", [GREY, GREY > 127], ids=["grey", "one bit"])
def test_grey_stays_grey(kind, pixels):
    assert_array_equal(decode(encoded(pixels, kind)), np.array(Image.fromarray(pixels).convert("L")))


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "GIF"])
def test_a_palette_is_looked_up(kind):
    image = Image.fromarray(COLOUR).quantize(16)
    assert_array_equal(decode(encoded(image, kind)), np.array(image.convert("RGB")))


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "GIF"])
def test_the_stored_values_of_a_palette_image_are_its_indices(kind):
    indices, colours = noise(top=16), noise((16, 3), seed=1)
    image = Image.fromarray(indices, "P")
    image.putpalette(colours.tobytes())
    stored = decode_stored(encoded(image, kind, optimize=False))
    assert_array_equal(stored.values, indices)
    assert_array_equal(stored.palette[:16], colours)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "PPM"])
def test_one_bit_is_stored_as_zero_and_one(kind):
    assert_array_equal(decode_stored(encoded(GREY > 127, kind)).values, (GREY > 127) * 1)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_becomes_the_same_colour(kind):
    image = Image.new("RGB", (16, 16), (200, 90, 30)).convert("CMYK")
    assert_allclose(decode(encoded(image, kind))[8, 8], (200, 90, 30), atol=3)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_alpha_is_composited_on_white(kind, mode):
    image = Image.fromarray(noise((24, 32, len(mode))))
    expected = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    found = Image.fromarray(decode(encoded(image, kind, **LOSSLESS[kind]))).convert("RGB")
    assert_allclose(np.array(found), np.array(expected)[..., :3], atol=1)


def test_a_transparent_palette_entry_is_white():
    image = Image.fromarray(np.array([[0, 1]], np.uint8), "P")
    image.putpalette([0, 0, 0, 10, 20, 30])
    assert decode(encoded(image, transparency=0)).tolist() == [[[255, 255, 255], [10, 20, 30]]]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "L", {"quality": 100}),
        ("PNG", "RGB", {}),
        ("PNG", "RGBA", {}),
        ("WEBP", "RGB", {"lossless": True}),
        ("TIFF", "RGB", {}),
        ("TIFF", "P", {}),
        ("TIFF", "CMYK", {"compression": "tiff_lzw"}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    ],
)
def test_exif_orientation_is_applied_once(tmp_path, kind, mode, options, orientation):
    image = Image.fromarray(COLOUR).convert(mode)
    image.getexif()[0x0112] = orientation
    expected = np.array(ImageOps.exif_transpose(image).convert("L" if mode == "L" else "RGB"))
    (tmp_path / "image").write_bytes(data := encoded(image, kind, exif=image.getexif(), **options))
    assert_allclose(decode(data), expected, atol=2 * (kind == "JPEG"))
    assert image_size(tmp_path / "image") == expected.shape[:2]


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_deep_colour_keeps_every_bit(suffix):
    pixels = noise((8, 9, 3), top=65536, dtype=np.uint16)
    assert_array_equal(decode_pixels(cv2.imencode(suffix, pixels[..., ::-1])[1].tobytes()), pixels)


@pytest.mark.parametrize("deep", [GREY.astype(np.uint16) * 257, GREY / 255, GREY.astype(np.float32)])
def test_a_deep_copy_reads_like_its_8_bit_original(deep):
    assert_allclose(scaled(deep, choose_scaling([value_range(deep)])), GREY, atol=1e-4)
    assert_allclose(scaled(deep, None), GREY, atol=1e-4)


@pytest.mark.parametrize(
    ("ranges", "scaling"),
    [
        ([None, None], None),
        ([(90, 2000), None, (100, 3900)], (0, 4095)),
        ([(30000, 30200), (30100, 30500)], (30000, 30500)),
        ([(-1000, 400)], (-1000, 400)),
        ([(0.001, 0.004)], (0.001, 0.004)),
        ([(-5, -5)], (-5, -4)),
    ],
)
def test_one_scaling_serves_a_data_set(ranges, scaling):
    assert choose_scaling(bounds and ValueRange(*bounds) for bounds in ranges) == scaling


def test_files_are_scaled_by_the_deep_ones_among_them(tmp_path):
    write(tmp_path, "shallow.png shallow.jpg")
    write(tmp_path, "low.png", np.array([[700, 800]], np.uint16))
    write(tmp_path, "high.tif", np.array([[750, 900]], np.uint16))
    (tmp_path / "broken.tif").touch()

    def scaling_of(paths):
        return decoding_of(((path.name, ImageRef(path)) for path in paths), DataOptions()).scaling

    assert scaling_of([*tmp_path.iterdir(), tmp_path / "gone.png"]) == (700, 900)
    assert scaling_of(tmp_path.glob("shallow.*")) is None


def test_a_hot_pixel_does_not_flatten_12_bit_data():
    pixels = noise((128, 128), top=4096, dtype=np.uint16)
    pixels[3, 3] = 65535
    image = scaled(pixels, choose_scaling([value_range(pixels)]))
    assert image[3, 3] == 255
    assert 120 < image.mean() < 135


@given(st.integers(-5000, 60000), st.integers(2, 5000), st.integers(0, 99))
def test_scaling_keeps_order_ties_and_half_the_range(low, span, seed):
    raw = noise(seed=seed, top=span, dtype=np.int32) + low
    image = scaled(raw, choose_scaling([value_range(raw)]))
    assert_array_equal(np.unique(raw, return_inverse=True)[1], np.unique(image, return_inverse=True)[1])
    assert image.dtype == np.float32
    assert 0 <= image.min() < image.min() + 127 < image.max() <= 255


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "GIF"])
def test_pages_are_never_dropped_in_silence(kind):
    data = encoded(GREY, kind, save_all=True, append_images=[Image.fromarray(noise(seed=s)) for s in (1, 2)])
    with pytest.raises(ImageError, match="3 pages"):
        decode(data)


def test_the_pixel_limit_is_read_from_the_header():
    data = bytearray(encoded(GREY))
    data[16:24] = struct.pack(">II", 40000, 40000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(ImageError, match=r"40000 x 40000 pixels, past the limit of 120 megapixels"):
        decode(bytes(data))


@pytest.mark.parametrize("kind", [*LOSSLESS, "JPEG", "GIF"])
def test_a_file_cut_short_is_refused(kind):
    data = encoded(COLOUR, kind)
    with pytest.raises(ImageError, match="cut short"):
        decode(data[: len(data) * 3 // 4])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a PNG"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (encoded(np.full((4, 4), np.nan, np.float32), "TIFF"), "NaN"),
    ],
    ids=["empty", "web page", "pointer", "NaN"],
)
def test_the_cause_is_named(data, cause):
    with pytest.raises(ImageError, match=cause):
        decode(data)


@pytest.mark.parametrize("kind", [*LOSSLESS, "JPEG", "GIF"])
def test_a_damaged_header_gives_an_image_or_an_image_error(kind):
    random, whole = np.random.default_rng(0), encoded(COLOUR, kind)
    for _ in range(60):
        data = np.frombuffer(whole, np.uint8).copy()
        data[random.integers(2, 140, 2)] = random.integers(0, 256, 2)
        with contextlib.suppress(ImageError):
            assert decode(data.tobytes()).shape[2:] in ((), (3,))


def test_an_image_keeps_its_values_and_says_what_its_axes_are():
    deep = noise((8, 9, 3), top=4096, dtype=np.uint16)
    image = decode_image(cv2.imencode(".png", deep[..., ::-1])[1].tobytes())
    assert_array_equal(image.array, deep, strict=True)
    assert (image.axes, image.channels) == ("YXC", ("red", "green", "blue"))
    assert decode_image(encoded(GREY)).axes == "YX"


@pytest.mark.parametrize("scaling", [None, (0, 2000)])
@pytest.mark.parametrize("region", [None, (2, 3, 10, 12)])
def test_an_array_reaches_the_stages_as_its_file_does(scaling, region):
    deep = noise(top=1024, dtype=np.uint16)
    deep[-1, -1] = 4095
    expected = np.minimum(deep * 255.0 / (scaling or (0, 4095))[1], 255)
    for source in (deep, encoded(deep)):
        found = ImageRef(source, region=region).pixels(Decoding(scaling))
        assert_allclose(found, expected[2:10, 3:12] if region else expected, atol=1e-4)
