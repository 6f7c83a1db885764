import io
import tracemalloc
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from scipy.spatial.transform import Rotation

from morphotex.errors import ImageError
from morphotex.io.decoding import Decoding
from morphotex.io.dicom_slice import skimmed
from morphotex.io.image_ref import ImageRef
from morphotex.io.images import decode_image, read_header
from morphotex.io.volumes.listing import listed, sort_files
from tests.io.scans import frame, item, written
from tests.io.series import AXIAL, enhanced, phantom, saved, slices
from tests.io.test_dicom_pixels import lossless

UNITS = phantom()
SAGITTAL, CORONAL, FEET_FIRST = (0, 1, 0, 0, 0, -1), (1, 0, 0, 0, 0, -1), (-1, 0, 0, 0, 1, 0)
OBLIQUE = tuple(Rotation.from_euler("xyz", (20, -15, 100), degrees=True).as_matrix()[:2].flat)


def decoded(files):
    return decode_image(*map(written, files))


def assert_as_simpleitk_reads(image, paths):
    theirs = sitk.DICOMOrient(sitk.ReadImage(paths), "LPS")
    assert np.allclose(image.array, sitk.GetArrayViewFromImage(theirs), rtol=1e-6)
    assert image.spacing == pytest.approx(theirs.GetSpacing()[::-1], abs=1e-4)
    assert (image.affine @ (1, 2, 3, 1))[:3] == pytest.approx(
        theirs.TransformIndexToPhysicalPoint((3, 2, 1)), abs=1e-3
    )


@pytest.mark.parametrize("cosines", [AXIAL, SAGITTAL, CORONAL, FEET_FIRST, OBLIQUE])
def test_a_series_in_any_direction_is_what_simpleitk_reads(tmp_path, cosines):
    paths = saved(tmp_path, slices(UNITS, cosines=cosines))
    image = decode_image(*(path.read_bytes() for path in sorted(paths)))
    assert (image.modality, image.array.dtype) == ("CT", np.int16)
    assert_as_simpleitk_reads(image, sitk.ImageSeriesReader.GetGDCMSeriesFileNames(tmp_path))


FILES = [*map(written, slices(UNITS, InstanceNumber=[5, 1, 1, 9, 2, 8, 3, 7]))]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.permutations(FILES))
def test_only_positions_order_the_slices(files):
    assert np.array_equal(decode_image(*files).array, UNITS)


@pytest.mark.parametrize("modality", ["PT", "CT"])
def test_each_slice_has_its_own_rescale(modality):
    slopes = [1, 0.25, 3, 40, 1, 0.001, 2, 7]
    files = slices(UNITS, Modality=modality, RescaleSlope=slopes, RescaleIntercept=0)
    for image in decoded(files), decoded([enhanced(files[::-1])]):
        assert np.allclose(image.array, (UNITS + 1024) * np.array(slopes)[:, None, None], rtol=1e-6)
        assert image.modality == modality


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.JPEGLosslessSV1,
        uid.JPEG2000Lossless,
    ],
)
@pytest.mark.parametrize("signed", [0, 1])
def test_the_syntax_and_nested_fields_do_not_matter(syntax, signed):
    files = slices(
        UNITS, BitsStored=12, HighBit=11, PixelRepresentation=signed, RescaleIntercept=signed * 1024 - 1024
    )
    for file in files:
        icon = item(
            Rows=1, PixelSpacing=[9, 9], ImagePositionPatient=[0, 0, 0], ReferencedImageSequence=[item()]
        )
        icon.is_undefined_length_sequence_item, file.IconImageSequence = True, [icon, item(Rows=2)]
        file["IconImageSequence"].is_undefined_length = True
    stored = UNITS if signed else (UNITS + 1024).astype(np.uint16)
    contents = [lossless(file, values, syntax) for file, values in zip(files, stored, strict=True)]
    assert (skimmed(contents[0]) is not None) == syntax.is_little_endian
    image = decode_image(*contents)
    assert np.array_equal(image.array, UNITS)
    assert image.spacing == (2.5, 0.8, 0.6)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(132, 1000), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_is_read_or_refused(at, junk):
    damaged = FILES[0][:at] + junk + FILES[0][at + len(junk) :]
    headers = {str(n): listed(data, lambda: damaged) for n, data in enumerate([damaged, *FILES[1:]])}
    assert sum(map(len, sort_files({n: own for n, own in headers.items() if own}, True).volumes)) >= 7
    with suppress(ImageError):
        decode_image(damaged, *FILES[1:])


def test_values_past_16_signed_bits_are_kept():
    (units := UNITS.astype(int))[5, 2, 3] = 60_000
    assert np.array_equal(decoded(slices(units, Modality="MR")).array, units)


@pytest.mark.parametrize(("padding", "becomes"), [(63_536, -1000), (0, -1024)])
def test_padding_becomes_air_unless_it_is_near_it(padding, becomes):
    (units := UNITS.astype(int))[:, :3] = padding - 1024
    array = decoded(slices(units, PixelPaddingValue=padding)).array
    assert (array[:, :3] == becomes).all()
    assert np.array_equal(array[:, 3:], UNITS[:, 3:])


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless]
)
def test_an_enhanced_object_is_its_series(syntax):
    file = enhanced(files := slices(UNITS, cosines=CORONAL))
    if syntax.is_compressed:
        file.compress(syntax)
    image, expected = decode_image(data := written(file, syntax)), decoded(files)
    assert np.array_equal(image.array, expected.array)
    assert np.allclose(image.affine, expected.affine)
    assert read_header(data)[:3] == (20, 24, 4 * UNITS.size)


def test_spect_gives_its_first_place_and_a_step():
    detector = item(ImagePositionPatient=[0, 0, 50], ImageOrientationPatient=[*AXIAL])
    fields = {"ImageType": ["ORIGINAL", "PRIMARY", "RECON TOMO"], "DetectorInformationSequence": [detector]}
    image = decoded([frame(UNITS, Modality="NM", PixelSpacing=[4, 4], SpacingBetweenSlices=-3, **fields)])
    assert np.array_equal(image.array, UNITS[::-1])
    assert (image.spacing, image.affine[2, 3]) == ((3, 4, 4), 29)


def test_a_cine_loop_is_no_volume():
    loop = frame(UNITS.astype(np.uint8), Modality="US", PixelSpacing=[1, 1], SpacingBetweenSlices=1)
    with pytest.raises(ImageError, match="8 pages or frames"):
        decoded([loop])


def test_a_ball_that_was_scanned_with_a_tilted_gantry_is_a_ball():
    down, origin = np.array([0, np.cos(0.4), np.sin(0.4)]), np.array([-15, -16, -22])
    index = np.moveaxis(np.indices((30, 50, 50)), 0, -1)
    places = origin + index @ np.array([(0, 0, 1), 0.8 * down, (0.6, 0, 0)])
    units = np.clip(10.5 - np.linalg.norm(places, axis=-1), 0, 1) * 1000
    image = decoded(slices(units, cosines=(1, 0, 0, *down), step=(0, 0, 1), origin=origin))
    assert image.array.sum() / 1000 * np.prod(image.spacing) == pytest.approx(4 / 3 * np.pi * 1000, rel=0.01)
    inside = np.argwhere(image.array > 500)
    assert np.linalg.eigvalsh(np.cov((inside * image.spacing).T)) == pytest.approx([20] * 3, rel=0.03)
    assert image.affine @ (*inside.mean(axis=0), 1) == pytest.approx((0, 0, 0, 1), abs=0.1)


def at(heights, **fields):
    return slices(UNITS, ImagePositionPatient=[[0, 0, height] for height in heights], **fields)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (at([0, 1, 2, 5, 6, 7, 9, 10]), "3 missing slices.* follows slice 3 of the 8"),
        (at([0, 1, 2, 2, 3, 4, 5, 6]), "1 doubled slice.* slice 3 lies where slice 4"),
        (at([0, 1, 2, 3, 4.4, 5.8, 7.2, 8.6]), "uneven spacing, from 1 to 1.4 mm"),
        (at([0, 1, 2, 3, 5, 7, 9, 11], SliceThickness=[1] * 4 + [2] * 4), "uneven spacing, from 1 to 2 mm"),
        (slices(UNITS, ImagePositionPatient=[[n % 2, 0, n] for n in range(8)]), "shifted against each other"),
        (slices(UNITS, PixelSpacing=[[1, 1]] * 7 + [[1, 2]]), "differ in size, pixel spacing"),
        (slices(UNITS) * 2, "8 doubled slices"),
        ([enhanced(at([0, 1, 2, 3] * 2))], "holds 2 volumes"),
    ],
)
def test_what_makes_no_grid_is_refused_with_its_cause(files, cause):
    with pytest.raises(ImageError, match=cause):
        decoded(files)


def test_positions_that_were_rounded_are_even():
    assert decoded(at((np.arange(8) * 0.625).round(1))).spacing[0] == pytest.approx(0.625, abs=0.005)


def test_a_slice_that_is_cut_short_is_counted_out():
    with pytest.raises(ImageError, match="Slice 3 of 8"):
        decode_image(*FILES[:2], FILES[2][:-100], *FILES[3:])


def test_too_many_voxels_are_refused_from_the_first_header():
    large = written(slices(UNITS, Rows=10_000, Columns=10_000)[0])
    with pytest.raises(ImageError, match="10000 x 10000 x 6 voxels"):
        decode_image(large, *[b"never read"] * 5)


def test_reading_holds_little_more_than_the_volume(tmp_path):
    (units := phantom(shape=(60, 128, 128)))[:, :9] = -3024
    paths = saved(tmp_path, slices(units + 2000, cosines=FEET_FIRST, RescaleIntercept=-3024))
    ref = ImageRef(paths[0], files=tuple((path, "") for path in sorted(paths)))
    ref.open(decoding := Decoding(modality="CT", shape=units.shape))
    tracemalloc.start()
    image, peak = ref.open(decoding)[0], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert image.array.min() == -1000
    assert peak < 1.4 * units.nbytes


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_a_zip_file_is_the_one_series_in_it():
    files = {f"scan/IM{n}": content for n, content in enumerate(FILES)} | {"README.txt": b"Notes"}
    packed = zipped(files)
    assert np.array_equal(decode_image(packed).array, UNITS)
    assert read_header(packed).slices == 8
    other = {f"other/{n}": written(file) for n, file in enumerate(slices(UNITS, "b"))}
    for refused, cause in [
        (zipped(files | other), "2 DICOM series"),
        (packed[:-30], "damaged, cut short"),
        (zipped(files, zipfile.ZIP_BZIP2), "with Deflate"),
        (zipped(dict.fromkeys(map(str, range(20_001)), b""), zipfile.ZIP_STORED), "more than 20,000 files"),
    ]:
        with pytest.raises(ImageError, match=cause):
            decode_image(refused)
