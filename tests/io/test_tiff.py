import struct
from io import BytesIO

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.color import lab2xyz

from morphotex.errors import ImageError
from morphotex.io.images import decode_image, decode_pixels, decode_stored, read_header
from tests.data.files import encoded, noise

DEEP = noise(top=4096, dtype=np.uint16)
RAMP = np.arange(256, dtype=np.uint16) * 257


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


@pytest.mark.parametrize("bits", [2, 4, 6, 10, 12, 14])
def test_white_is_zero_is_inverted_within_the_stored_bits(bits):
    white = 2**bits - 1
    values = noise(top=white + 1, dtype=np.uint8 if bits < 8 else np.uint16)
    stored = decode_stored(saved(values, photometric="miniswhite", bitspersample=bits))
    assert_array_equal(stored.values, values)
    assert_allclose(stored.pixels(), (white - values) * (255 / white if bits < 8 else 1), atol=0.99)


def test_white_is_zero_leaves_alpha_alone():
    pixels = np.dstack([noise(), np.full((24, 32), 255, np.uint8)])
    data = saved(pixels, photometric="miniswhite", extrasamples=["unassalpha"])
    assert_array_equal(decode_image(data).array, 255 - noise())


def test_a_boolean_array_is_stored_as_it_was_written():
    assert_array_equal(decode_stored(saved(noise() > 99)).values, noise() > 99)


@pytest.mark.parametrize("place", ["after", "before", "above"])
@pytest.mark.parametrize(
    ("pixels", "photometric"),
    [(DEEP, "minisblack"), (np.full((24, 32, 4), (55, 165, 225, 0), np.uint8), "separated")],
)
def test_a_thumbnail_is_neither_a_page_nor_the_picture(place, pixels, photometric):
    picture = {"data": pixels, "photometric": photometric, "metadata": None}
    thumbnail = {
        "data": noise((6, 8, 3)),
        "subfiletype": 1,
        "subifds": int(place == "above"),
        "metadata": None,
    }
    with tifffile.TiffWriter(buffer := BytesIO()) as file:
        for page in (picture, thumbnail) if place == "after" else (thumbnail, picture):
            file.write(**page)
    assert_array_equal(decode_pixels(buffer.getvalue()), DEEP if pixels is DEEP else 255 - pixels[..., :3])
    assert read_header(buffer.getvalue())[:2] == (24, 32)


@pytest.mark.parametrize("options", [{}, {"imagej": True, "truncate": True}, {"truncate": True}])
def test_a_stack_is_no_single_picture_however_it_is_stored(options):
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


@given(
    dtype=st.sampled_from(["u1", "u2", "i2", "u4", "i8", "f4", "f8"]),
    shape=st.tuples(st.integers(5, 40), st.integers(5, 40)),
    layout=st.sampled_from([None, "contig", "separate"]),
    compression=st.sampled_from([None, "lzw", "zlib", "packbits", "zstd"]),
    orientation=st.integers(1, 8),
    options=st.fixed_dictionaries(
        {"byteorder": st.sampled_from("<>"), "bigtiff": st.booleans()},
        optional={"tile": st.just((16, 16)), "rowsperstrip": st.just(3)},
    ),
)
def test_whatever_tifffile_writes_comes_back_upright(dtype, shape, layout, compression, orientation, options):
    pixels = noise((*shape, 3) if layout else shape, orientation, 256 if dtype == "u1" else 30000, dtype)
    data = saved(
        pixels.transpose(2, 0, 1) if layout == "separate" else pixels,
        photometric="rgb" if layout else "minisblack",
        planarconfig=layout,
        compression=compression,
        extratags=[(274, "H", 1, orientation)],
        **options,
    )
    mirrored = orientation in (2, 4, 5, 7)
    turns = {1: 0, 2: 0, 3: 2, 4: 2, 5: 1, 6: 3, 7: 3, 8: 1}[orientation]
    assert_array_equal(
        decode_pixels(data), np.rot90(pixels[:, ::-1] if mirrored else pixels, turns), strict=True
    )
    rows, columns, nbytes, stated = read_header(data)[:4]
    assert (rows, columns, stated) == (*shape, orientation)
    assert nbytes >= pixels.nbytes


@pytest.mark.parametrize("step", [1, 256, 257], ids=["8 bits", "high byte", "16 bits"])
def test_a_colour_map_is_read_at_either_depth(step):
    colours = noise((256, 3), seed=1)
    data = saved(noise(), photometric="palette", colormap=colours.T.astype(np.uint16) * step)
    assert_array_equal(decode_pixels(data), colours[noise()])


def test_a_palette_may_come_with_alpha():
    image = Image.fromarray(noise((24, 32, 3))).quantize(16).convert("PA")
    image.putalpha(Image.fromarray(noise(seed=1)))
    assert_array_equal(decode_pixels(encoded(image, "TIFF")), np.array(image.convert("RGBA")))


@pytest.mark.parametrize("pixels", [noise(), DEEP])
@pytest.mark.parametrize(
    "table", [(0 * RAMP, RAMP, 0 * RAMP), (RAMP, RAMP // 2, RAMP[::-1])], ids=["green", "two hues"]
)
def test_an_imagej_lookup_table_does_not_tint_intensities(pixels, table):
    assert_array_equal(
        decode_pixels(saved(pixels, imagej=True, colormap=np.array(table))), pixels, strict=True
    )


def test_imagej_s_indexed_colour_keeps_its_colours():
    colours = np.zeros((256, 3), np.uint8)
    colours[:16] = noise((16, 3))
    data = saved(noise(top=16), imagej=True, colormap=colours.T.astype(np.uint16) * 257)
    assert_array_equal(decode_pixels(data), colours[noise(top=16)])


def test_imagej_s_signed_values_are_shifted_back():
    data = saved(DEEP + 31768, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    assert_array_equal(decode_pixels(data), DEEP - 1000.0)


@pytest.mark.parametrize(
    ("options", "spacing"),
    [
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}}, (0.0005, 0.00025)),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}}, (0.0005, 0.00025)),
        ({"ome": True}, None),
        ({"imagej": True, "metadata": {"unit": "pixel"}}, None),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
    ],
)
def test_only_a_calibrated_file_has_a_spacing(options, spacing):
    assert decode_image(saved(DEEP, **options)).spacing == spacing


@pytest.mark.parametrize("kind", ["unassalpha", "unspecified"])
def test_an_opaque_fourth_channel_changes_nothing(kind):
    colour = noise((24, 32, 3), top=4096, dtype=np.uint16)
    data = saved(np.dstack([colour, np.full_like(DEEP, 65535)]), photometric="rgb", extrasamples=[kind])
    assert_array_equal(decode_image(data).array, colour)


def test_a_deep_cut_out_lies_on_its_brightest_value():
    pixels = np.array([[[10, 20, 900, 65535], [0, 0, 0, 0]]], np.uint16)
    assert decode_image(saved(pixels)).array.tolist() == [[[10, 20, 900], [900, 900, 900]]]


def test_premultiplied_alpha_is_not_applied_twice():
    data = saved(np.full((8, 8, 4), (100, 50, 0, 128), np.uint8), extrasamples=["assocalpha"])
    assert_allclose(decode_image(data).array[0, 0], np.array([100, 50, 0]) + 127, atol=1)


@pytest.mark.parametrize(
    ("dtype", "fill", "declared"),
    [
        ("f4", -9999, "-9999"),
        ("f4", np.nan, "nan"),
        ("f4", -1.1, "-1.1"),
        ("u2", 65535, "65535"),
        ("f4", -3.4e38, None),
        ("f8", 1.79e308, None),
        ("f4", 9.96921e36, None),
    ],
)
def test_no_data_is_black_and_no_part_of_the_range(dtype, fill, declared):
    pixels = np.tile(np.array([100, 1000, 500], dtype), (8, 4))
    pixels[2:5, 3:9] = fill
    image = decode_image(saved(pixels, extratags=[(42113, "s", 0, declared)] if declared else []))
    assert image.value_range()[:2] == (100, 1000)
    assert_array_equal(image.standard() == 0, np.pad(np.ones((3, 6), bool), ((2, 3), (3, 3))))


def test_a_transparency_mask_is_no_page_and_says_what_is_missing():
    with tifffile.TiffWriter(buffer := BytesIO()) as file:
        file.write(DEEP, metadata=None)
        file.write(DEEP < 4000, photometric="mask", subfiletype=4, metadata=None)
    assert_array_equal(decode_image(buffer.getvalue()).missing, DEEP >= 4000)


@pytest.mark.parametrize("length", [1, 3, 150, 1200])
def test_pages_that_are_linked_in_a_loop_are_counted_once(length):
    data = bytearray(saved(np.stack([DEEP[:4, :5]] * length), photometric="minisblack", metadata=None))
    with tifffile.TiffFile(BytesIO(data)) as file:
        struct.pack_into("<I", data, file.pages.next_page_offset, file.pages.first.offset)
    if length == 1:
        assert_array_equal(decode_pixels(bytes(data)), DEEP[:4, :5])
    else:
        with pytest.raises(ImageError, match=f"holds {length if length < 1000 else 'at least 1000'} pages"):
            decode_pixels(bytes(data))


def test_a_pyramid_gives_its_base_and_an_unmarked_thumbnail_is_not_the_picture():
    def nested(first, below, subfiletype):
        with tifffile.TiffWriter(buffer := BytesIO()) as file:
            file.write(first, subifds=1, tile=(16, 16))
            file.write(below, subfiletype=subfiletype, tile=(16, 16))
        return buffer.getvalue()

    assert_array_equal(decode_pixels(nested(DEEP, DEEP[::2, ::2], 1)), DEEP)
    with pytest.raises(ImageError, match="2 pages"):
        decode_pixels(nested(DEEP[::2, ::2], DEEP, 0))


@pytest.mark.parametrize("pixels", [noise(), noise((24, 32, 3)), DEEP.astype(np.float32)])
def test_a_file_that_states_no_colour_model_is_not_inverted(pixels):
    stated, private = struct.pack("<HHI", 262, 3, 1), struct.pack("<HHI", 65000, 3, 1)
    data = saved(pixels)
    assert stated in data
    assert_array_equal(decode_pixels(data.replace(stated, private)), pixels)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "f4", "f8"])
@pytest.mark.parametrize("byteorder", "<>")
def test_a_predictor_is_undone(dtype, byteorder):
    pixels = noise((24, 32, 3), top=128, dtype=dtype)
    data = saved(pixels, photometric="rgb", compression="lzw", predictor=True, byteorder=byteorder)
    assert_array_equal(decode_pixels(data), pixels, strict=True)


@pytest.mark.parametrize(("mode", "compression"), [("1", "group4"), ("1", "tiff_lzw"), ("L", "tiff_lzw")])
def test_bits_may_fill_a_byte_from_its_low_end(mode, compression):
    image = Image.fromarray(noise()).convert(mode)
    data = encoded(image, "TIFF", compression=compression, tiffinfo={266: 2})
    assert tifffile.TiffFile(BytesIO(data)).pages.first.fillorder == 2
    assert_array_equal(decode_pixels(data), np.array(image.convert("L")))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("layout", ["contig", "separate"])
@pytest.mark.parametrize("alpha", [[], ["unassalpha"]])
def test_inks_become_rgb_at_their_own_depth(dtype, layout, alpha):
    white, inks = np.iinfo(dtype).max, noise((24, 32, 4))
    opacity = [(noise(seed=1) > 30) * white] * len(alpha)
    samples = np.dstack([inks.astype(dtype) * (white // 255), *opacity]).astype(dtype)
    samples = samples.transpose(2, 0, 1) if layout == "separate" else samples
    found = decode_pixels(saved(samples, photometric="separated", planarconfig=layout, extrasamples=alpha))
    rgb = np.array(Image.frombytes("CMYK", (32, 24), inks.tobytes()).convert("RGB"))
    assert found.dtype == dtype
    assert_allclose(found / white, np.dstack([rgb / 255, *np.divide(opacity, white)]), atol=1.01 / 255)


def test_other_inks_are_not_taken_for_cmyk():
    with pytest.raises(ImageError, match="inks are not"):
        decode_pixels(saved(noise((24, 32, 4)), photometric="separated", extratags=[(332, "H", 1, 2)]))


@pytest.mark.parametrize("photometric", ["cielab", "icclab"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_lab_gives_the_srgb_colours(photometric, dtype):
    lab = np.array([[[100, 0, 0], [50, 0, 0], [60, 40, 30], [40, 20, -50], [70, -35, 20]]])
    # XYZ under D50 light to linear sRGB, with Bradford's adaptation.
    to_linear = [[3.1339, -1.6169, -0.4906], [-0.9788, 1.9161, 0.0335], [0.0719, -0.2290, 1.4052]]
    srgb = 1.055 * (lab2xyz(lab.astype(float), "D50") @ np.transpose(to_linear)) ** (1 / 2.4) - 0.055
    white = np.iinfo(dtype).max
    chroma = (lab[..., 1:] + 128 * (photometric == "icclab")) * (white + 1) / 256
    samples = np.dstack([lab[..., 0] * white / 100, chroma]).round().astype(int).astype(dtype)
    assert_allclose(decode_pixels(saved(samples, photometric=photometric)), 255 * srgb, atol=2)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["YCbCr", "CMYK"])
def test_converted_colours_are_turned_as_rgb_is(mode, orientation):
    image = Image.fromarray(noise((24, 32, 3)))
    found, expected = (
        decode_pixels(encoded(image.convert(each), "TIFF", tiffinfo={274: orientation}))
        for each in (mode, "RGB")
    )
    assert_allclose(found, expected, atol=3)


def test_a_raw_sensor_mosaic_is_not_taken_for_grey():
    with pytest.raises(ImageError, match="CFA"):
        decode_pixels(saved(DEEP, photometric="cfa"))


@pytest.mark.parametrize("mode", ["L", "RGB", "YCbCr"])
def test_a_damaged_jpeg_inside_is_refused(mode):
    data = bytearray(encoded(Image.fromarray(noise((64, 64, 3))).convert(mode), "TIFF", compression="jpeg"))
    data[400:402] = b"\xff\xd9"
    with pytest.raises(ImageError, match="JPEG data is damaged"):
        decode_pixels(bytes(data))


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits"])
@pytest.mark.parametrize(("photometric", "channels"), [("rgb", 3), ("separated", 4)])
def test_a_file_cut_among_its_pixels_is_refused(compression, photometric, channels):
    data = saved(noise((64, 64, channels)), photometric=photometric, compression=compression, rowsperstrip=8)
    with pytest.raises(ImageError, match="cut short"):
        decode_pixels(data[: len(data) // 2])
