import struct
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from morphotex.errors import ImageError
from morphotex.io.dicom import identifiers
from morphotex.io.folders import images_among
from morphotex.io.images import decode_image, decode_pixels, decode_stored, read_header
from tests.data.files import encoded, noise

pydicom = pytest.importorskip("pydicom")
from pydicom import uid  # noqa: E402

from tests.io.scans import frame, head, item, scan, written  # noqa: E402

PIXELS = noise(top=4096, dtype=np.uint16)
ORANGE = np.full((16, 16, 3), (200, 90, 30), np.uint8)


def lossless(file, values, syntax):
    """Return a file's bytes with ``values`` as its samples, whatever their unused bits hold."""
    words, bits = values.view(f"u{values.itemsize}"), file.BitsStored
    file.PixelData = words.astype(words.dtype.newbyteorder("<" if syntax.is_little_endian else ">")).tobytes()
    if syntax == uid.RLELossless:
        file.compress(syntax)
    encode = {
        uid.JPEGLosslessSV1: lambda: imagecodecs.ljpeg_encode(words & (2**bits - 1), bitspersample=bits),
        uid.JPEGLSLossless: lambda: imagecodecs.jpegls_encode(words),
        uid.JPEG2000Lossless: lambda: imagecodecs.jpeg2k_encode(values, codecformat="j2k", reversible=True),
        uid.HTJ2KLossless: lambda: imagecodecs.htj2k_encode(values, reversible=True),
    }.get(syntax)
    return written(file, syntax, encode and encode())


@pytest.mark.parametrize(
    "syntax",
    [
        *(uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian),
        *(uid.DeflatedExplicitVRLittleEndian, uid.RLELossless),
        *(uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.HTJ2KLossless),
    ],
    ids=lambda syntax: syntax.keyword,
)
@settings(max_examples=12)
@given(
    bits=st.sampled_from([8, 10, 12, 16]),
    signed=st.booleans(),
    slope=st.sampled_from([1, 2, 0.5]),
    intercept=st.sampled_from([0, -1024]),
    seed=st.integers(0, 99),
)
def test_every_lossless_syntax_gives_the_stored_values_and_their_units(
    syntax, bits, signed, slope, intercept, seed
):
    levels = noise((33, 41), seed, 2**bits, np.int32) - signed * 2 ** (bits - 1)
    values = levels.astype(f"{'ui'[signed]}{1 + (bits > 8)}")
    data = lossless(frame(values, bits=bits, RescaleSlope=slope, RescaleIntercept=intercept), values, syntax)
    assert_array_equal(decode_stored(data).values, values, strict=True)
    assert_array_equal(decode_pixels(data), levels * slope + intercept)
    assert read_header(data)[:2] == (33, 41)


@pytest.mark.parametrize("predictor", range(1, 8))
def test_lossless_jpeg_may_use_any_predictor(predictor):
    stream = imagecodecs.jpeg8_encode(PIXELS, lossless=True, predictor=predictor, bitspersample=12)
    assert_array_equal(decode_pixels(written(frame(PIXELS, bits=12), uid.JPEGLossless, stream)), PIXELS)


@pytest.mark.parametrize("planar", [0, 1])
@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.HTJ2KLossless])
def test_lossless_colour_keeps_its_values_whatever_the_planar_configuration_says(syntax, planar):
    colour = noise((33, 41, 3))
    file = pydicom.dcmread(BytesIO(lossless(frame(colour, "RGB"), colour, syntax)))
    file.PlanarConfiguration = planar
    assert_array_equal(decode_pixels(written(file)), colour)


def test_the_viewing_window_clips_nothing():
    assert_array_equal(decode_pixels(scan(PIXELS, WindowCenter=40, WindowWidth=80)), PIXELS)


def test_12_bit_lossy_jpeg_is_read():
    ramp = np.add.outer(np.arange(32), np.arange(48)).astype(np.uint16) * 50
    stream = imagecodecs.jpeg8_encode(ramp, 98, bitspersample=12)
    assert_allclose(decode_pixels(written(frame(ramp, bits=12), uid.JPEGExtended12Bit, stream)), ramp, atol=8)


def unmarked(stream):
    """Remove the JFIF or Adobe segment, and number the components."""
    stream = stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]
    return stream.replace(b"R\x11\0G\x11\0B\x11\0", b"\1\x11\0\2\x11\0\3\x11\0").replace(
        b"R\0G\0B\0", b"\1\0\2\0\3\0"
    )


@pytest.mark.parametrize(
    ("photometric", "syntax", "stream"),
    [
        ("YBR_FULL_422", uid.JPEGBaseline8Bit, encoded(ORANGE, "JPEG", subsampling=1)),
        ("YBR_FULL_422", uid.JPEGBaseline8Bit, unmarked(encoded(ORANGE, "JPEG"))),
        ("RGB", uid.JPEGBaseline8Bit, encoded(ORANGE, "JPEG")),
        ("RGB", uid.JPEGBaseline8Bit, unmarked(encoded(ORANGE, "JPEG", keep_rgb=True))),
        ("YBR_FULL", uid.JPEGBaseline8Bit, encoded(ORANGE, "JPEG", keep_rgb=True)),
        ("RGB", uid.JPEGLosslessSV1, imagecodecs.jpeg8_encode(ORANGE, lossless=True, outcolorspace="RGB")),
        ("RGB", uid.JPEGLSLossless, imagecodecs.jpegls_encode(ORANGE)),
        ("YBR_RCT", uid.JPEG2000Lossless, encoded(ORANGE, "JPEG2000", no_jp2=True, mct=1)),
        ("YBR_ICT", uid.JPEG2000, encoded(ORANGE, "JPEG2000", mct=1, irreversible=True)),
    ],
    ids=lambda value: "" if len(value) > 12 else value,
)
def test_compressed_colour_is_converted_exactly_once(photometric, syntax, stream):
    file = frame(ORANGE, "RGB", PhotometricInterpretation=photometric)
    assert_allclose(decode_pixels(written(file, syntax, stream)), ORANGE, atol=2)


@pytest.mark.parametrize("planar", [0, 1])
@pytest.mark.parametrize(("photometric", "mode"), [("RGB", "RGB"), ("YBR_FULL", "YCbCr")])
def test_plain_colour_becomes_rgb(planar, photometric, mode):
    colour = noise((6, 8, 3))
    samples = np.array(Image.fromarray(colour).convert(mode))
    stored = samples.transpose(2, 0, 1) if planar else samples
    data = scan(samples, photometric, PlanarConfiguration=planar, PixelData=stored.tobytes())
    assert_allclose(decode_pixels(data), colour, atol=3 * (mode != "RGB"))


def test_a_retired_colour_model_is_not_taken_for_rgb():
    with pytest.raises(ImageError, match="colour model"):
        decode_pixels(scan(ORANGE, "RGB", PhotometricInterpretation="HSV"))


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("high_bit", [11, 13, 15])
def test_overlays_in_unused_bits_are_no_part_of_the_values(signed, high_bit):
    values = (PIXELS.astype(np.int16) - 2048) if signed else PIXELS
    used = 4095 << high_bit - 11
    words = (values.view(np.uint16) << high_bit - 11) & used | noise(seed=1, top=65536, dtype=np.uint16) & (
        65535 - used
    )
    assert_array_equal(
        decode_pixels(scan(values, bits=12, HighBit=high_bit, PixelData=words.tobytes())), values
    )


def test_one_bit_is_stored_as_zero_and_one_and_shown_black_and_white():
    bits = noise(top=2)
    packed = np.packbits(bits, bitorder="little").tobytes()
    data = scan(bits, BitsAllocated=1, BitsStored=1, HighBit=0, PixelData=packed)
    assert_array_equal(decode_stored(data).values, bits)
    assert_array_equal(decode_pixels(data), bits * 255)


@pytest.mark.parametrize(
    ("photometric", "shape", "inverted"),
    [
        ("MONOCHROME1", None, True),
        ("MONOCHROME1", "INVERSE", True),
        ("MONOCHROME2", "INVERSE", True),
        ("MONOCHROME2", "IDENTITY", False),
    ],
)
def test_white_at_zero_is_inverted_once(photometric, shape, inverted):
    stored = decode_stored(scan(PIXELS, photometric, 12, PresentationLUTShape=shape))
    assert_array_equal(stored.pixels(), 4095 - PIXELS if inverted else PIXELS)
    assert_array_equal(stored.values, PIXELS)
    assert stored.white_is_zero == inverted


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("kind", ["US", "OW"])
@pytest.mark.parametrize("first", [0, 10, -100])
def test_the_modality_lut_comes_before_the_inversion(photometric, kind, first):
    values = (noise(top=100, dtype=np.int16) + first - 10).astype(np.int16)
    squares = np.arange(64, dtype="<u2") ** 2
    table = item()
    table.add_new("LUTDescriptor", "US", [64, first % 65536, 12])
    table.add_new("LUTData", kind, squares.tolist() if kind == "US" else squares.tobytes())
    expected = (values - first).clip(0, 63) ** 2
    found = decode_pixels(scan(values, photometric, ModalityLUTSequence=[table]))
    assert_array_equal(found, 4095 - expected if photometric == "MONOCHROME1" else expected)


@pytest.mark.parametrize("sequence", ["SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"])
def test_an_enhanced_object_s_frame_has_its_own_rescale_and_spacing(sequence):
    groups = item(
        PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-1024)],
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.7])],
    )
    image = decode_image(scan(PIXELS, NumberOfFrames=1, **{sequence: [groups]}))
    assert_array_equal(image.array, PIXELS - 1024.0)
    assert image.spacing == (0.5, 0.7)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"RescaleIntercept": -1024}, PIXELS - 1024.0), ({"DoseGridScaling": 0.25}, PIXELS / 4)],
    ids=["intercept alone", "dose"],
)
def test_a_partial_rescale_is_applied(fields, expected):
    assert_array_equal(decode_pixels(scan(PIXELS, **fields)), expected)


REGION = {
    "PhysicalUnitsXDirection": 3,
    "PhysicalUnitsYDirection": 3,
    "PhysicalDeltaX": 0.02,
    "PhysicalDeltaY": 0.01,
}


@pytest.mark.parametrize(
    ("fields", "spacing"),
    [
        ({"PixelSpacing": [0.1, 0.2], "ImagerPixelSpacing": [3, 3]}, (0.1, 0.2)),
        ({"ImagerPixelSpacing": [0.1, 0.2]}, (0.1, 0.2)),
        ({"SequenceOfUltrasoundRegions": [item(**REGION), item(PhysicalUnitsXDirection=4)]}, (0.1, 0.2)),
        ({"PixelSpacing": [0, 0]}, None),
        ({"PixelSpacing": 1}, None),
        ({}, None),
    ],
)
def test_the_spacing_is_found_where_each_modality_keeps_it(fields, spacing):
    assert decode_image(scan(PIXELS, **fields)).spacing == spacing


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian])
def test_a_palette_is_looked_up_from_its_first_index(syntax):
    indices, colours = noise(top=16, dtype=np.uint16) + 300, noise((16, 3), top=65536, dtype=np.uint16)
    file = frame(indices, "PALETTE COLOR")
    for name, entries in zip(("Red", "Green", "Blue"), colours.T, strict=True):
        file.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [16, 300, 16])
        order = "<u2" if syntax.is_little_endian else ">u2"
        file.add_new(f"{name}PaletteColorLookupTableData", "OW", entries.astype(order).tobytes())
    stored = decode_stored(lossless(file, indices, syntax))
    assert_array_equal(stored.values, indices)
    assert_array_equal(stored.pixels(), colours[indices - 300])
    assert_array_equal(stored.palette[300:316], colours >> 8)


def test_a_palette_of_32_bit_indices_is_not_built():
    file = frame(PIXELS, "PALETTE COLOR", BitsAllocated=32, BitsStored=32, HighBit=31)
    with pytest.raises(ImageError, match="damaged"):
        decode_pixels(lossless(file, PIXELS.astype(np.uint32), uid.ExplicitVRLittleEndian))


def test_float_pixels_are_read_with_their_padding():
    values = np.array([[0.5, np.nan], [1.5, 2.5]], np.float32)
    file = frame(
        PIXELS[:2, :2], BitsAllocated=32, FloatPixelData=values.tobytes(), FloatPixelPaddingValue=np.nan
    )
    del file.PixelData, file.BitsStored, file.HighBit, file.PixelRepresentation
    image = decode_image(written(file))
    assert image.value_range()[:2] == (0.5, 2.5)
    assert image.missing.tolist() == [[False, True], [False, False]]


OUTSIDE = head(padding=-5) == -5


@pytest.mark.parametrize(
    ("stored", "fields"),
    [
        (head(padding=-32768), {"PixelPaddingValue": -32768}),
        (head(padding=-2000), {"PixelPaddingValue": 63536}),
        (head(padding=3000), {"PixelPaddingValue": 3000}),
        (head(padding=-3024) + 1024, {"PixelPaddingValue": -2000, "RescaleIntercept": -1024}),
        (
            head(padding=-3024) + 1024,
            {"PixelPaddingValue": -3024, "RescaleIntercept": -1024, "Modality": "CT"},
        ),
        (
            head(padding=-2000) - OUTSIDE * noise((64, 64)),
            {"PixelPaddingValue": -2000, "PixelPaddingRangeLimit": -2255},
        ),
        (head(padding=-2000) - OUTSIDE * noise((64, 64)), {"PixelPaddingValue": -2100, "Modality": "CT"}),
        (-1 - head(padding=-2000), {"PixelPaddingValue": 1999, "photometric": "MONOCHROME1"}),
    ],
    ids=["low", "unsigned tag", "high", "rescaled", "tag in units", "range", "smeared", "inverted"],
)
def test_padding_is_black_and_no_part_of_the_range(stored, fields):
    image = decode_image(scan(stored, **fields))
    assert image.value_range() == (-1000, 100, False)
    assert_array_equal(image.missing, OUTSIDE)
    assert_allclose(image.standard(), (head() + 1000.0) * 255 / 1100, atol=1e-3)


def test_a_padding_value_in_the_midst_of_the_data_removes_nothing():
    assert_array_equal(decode_image(scan(head(), PixelPaddingValue=0, Modality="CT")).array, head())


@pytest.mark.parametrize(("implicit", "little"), [(True, True), (False, True), (False, False)])
@pytest.mark.parametrize("with_meta", [False, True])
def test_a_file_with_no_preamble_is_found_read_and_grouped(tmp_path, implicit, little, with_meta):
    file = frame(PIXELS, PatientID="7", PixelData=PIXELS.astype("<u2" if little else ">u2").tobytes())
    if with_meta:
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        data = written(file, uid.ImplicitVRLittleEndian if implicit else explicit)[132:]
    else:
        del file.file_meta
        pydicom.dcmwrite(buffer := BytesIO(), file, implicit_vr=implicit, little_endian=little)
        data = buffer.getvalue()
    (tmp_path / "IM1").write_bytes(data)
    (tmp_path / "NOTES").write_text("Scanned twice.")
    assert_array_equal(decode_pixels(data), PIXELS)
    assert images_among(tmp_path, ["IM1", "NOTES"]) == ["IM1"]
    assert identifiers(tmp_path / "IM1")[0] == "7"


@pytest.mark.parametrize(("kind", "syntax"), [("JPEG", uid.JPEGBaseline8Bit), ("JPEG2000", uid.JPEG2000)])
def test_a_stream_larger_than_its_header_says_is_not_decoded(kind, syntax):
    with pytest.raises(ImageError, match="JPEG of 32 x 24 pixels, where its header says 8 x 8"):
        decode_pixels(written(frame(noise((8, 8))), syntax, encoded(noise(), kind)))


def test_a_damaged_jpeg_inside_is_refused():
    stream = encoded(noise(), "JPEG")
    with pytest.raises(ImageError, match="JPEG data is damaged"):
        decode_pixels(written(frame(noise()), uid.JPEGBaseline8Bit, stream[:-120] + stream[-20:]))


def test_a_deflated_file_is_inflated_no_further_than_its_header_warrants():
    large = np.zeros((3000, 3000), np.uint16)
    large[-1, -1] = 9
    assert decode_pixels(written(frame(large), uid.DeflatedExplicitVRLittleEndian))[-1, -1] == 9
    swollen = frame(PIXELS)
    swollen.add_new(0x60003000, "OW", bytes(2**24 + 2**16))
    with pytest.raises(ImageError, match="damaged"):
        decode_pixels(written(swollen, uid.DeflatedExplicitVRLittleEndian))


def test_a_file_of_very_many_fields_is_refused_before_they_are_all_parsed():
    data = scan(PIXELS)
    private = b"".join(struct.pack("<HH2sH", 0x7001, number, b"LO", 0) for number in range(2**16))
    start = data.index(b"\xe0\x7f\x10\x00")
    assert read_header(data[:start] + private + data[start:])[:2] == PIXELS.shape
    with pytest.raises(ImageError, match="far more fields"):
        read_header(data[:start] + private * 2 + data[start:])
