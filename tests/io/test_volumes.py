import gzip
import struct
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morphotex.errors import ImageError
from morphotex.io.decoding import Decoding
from morphotex.io.images import decode_image, read_header
from morphotex.model.inputs import image_refs
from tests.io.volumes import ORIGIN, SPACING, lesion, saved, sitk, volume

UNITS, MASK = lesion()
ORIENTATIONS = ["".join(code) for axes in permutations(["LR", "PA", "SI"]) for code in product(*axes)]
SUFFIXES = [".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd"]


def opened(folder, image=None, mask=None, suffix=".nii", roi=(), compress=False):
    path = saved(volume(UNITS) if image is None else image, folder / f"scan{suffix}", compress)
    if mask is not None:
        saved(mask, folder / f"scan_mask{suffix}", compress)
    ((_, ref),) = image_refs(path, f"{{stem}}_mask{suffix}")
    return ref.open(Decoding(roi=roi))


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_voxels_their_place_and_their_mask(tmp_path, suffix, compress):
    image, mask = opened(tmp_path, mask=volume(MASK), suffix=suffix, compress=compress)
    assert np.array_equal(image.array, UNITS)
    assert np.array_equal(mask.array, MASK)
    assert image.spacing == SPACING[::-1]
    place = volume(UNITS).TransformIndexToPhysicalPoint((3, 2, 1))
    assert (image.affine @ (1, 2, 3, 1))[:3] == pytest.approx(place)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(*[st.sampled_from(ORIENTATIONS)] * 2, st.sampled_from([".nii", ".nrrd"]))
def test_image_and_mask_may_each_have_any_orientation(tmp_path_factory, of_image, of_mask, suffix):
    turned = sitk.DICOMOrient(volume(UNITS), of_image), sitk.DICOMOrient(volume(MASK), of_mask)
    image, mask = opened(tmp_path_factory.mktemp("scan"), *turned, suffix)
    assert np.array_equal(image.array, UNITS)
    assert np.array_equal(mask.array, MASK)
    assert image.spacing == SPACING[::-1]
    assert image.affine[:3, 3] == pytest.approx(ORIGIN, abs=1e-4)


def test_a_cropped_mask_and_one_of_the_same_shape_that_is_shifted_lie_where_their_headers_say(tmp_path):
    assert np.array_equal(opened(tmp_path, mask=volume(MASK)[15:50, 8:40, 2:15])[1].array, MASK)
    shifted = volume(MASK, origin=np.add(ORIGIN, (3 * SPACING[0], 0, -SPACING[2])).tolist())
    assert np.array_equal(opened(tmp_path, mask=shifted)[1].array, np.roll(MASK, (-1, 3), (0, 2)))


@pytest.mark.parametrize("spacing", [(0.5, 0.5, 0.5), (1.3, 1.1, 2.0)])
def test_a_mask_on_another_and_oblique_grid_is_resampled_as_itk_does(tmp_path, spacing):
    other = volume(lesion(spacing)[1], spacing)
    other.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.1, -0.05, 0.15).GetMatrix())
    shares = sitk.Resample(sitk.Cast(other, sitk.sitkFloat32), volume(UNITS), interpolator=sitk.sitkLinear)
    expected, found = sitk.GetArrayFromImage(shares) >= 0.5, opened(tmp_path, mask=other)[1].array
    assert np.count_nonzero(found != expected) < 0.005 * expected.sum()


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (volume(MASK, origin=(200, 30, 100)), "covers no voxel .* 21[0-9] mm apart"),
        (volume(MASK, (1, 1, 1), (900, 0, 0)), "covers no voxel"),
        (volume(MASK, origin=(5, 30.25, 100)), "[45][0-9]% of it lies outside"),
        (volume(MASK, (1, 1, 1), (0, 0, 0)), "saved without the volume's header"),
        (volume(UNITS), "mask and not the image"),
    ],
)
def test_a_mask_that_misses_its_volume_is_refused_with_the_cause(tmp_path, mask, cause):
    with pytest.raises(ImageError, match=f"scan_mask.nii.*{cause}"):
        opened(tmp_path, mask=mask)


def test_structures_are_chosen_by_number_or_by_the_names_that_slicer_gives(tmp_path):
    labels = MASK * np.where(np.arange(MASK.shape[2]) < 30, 1, 2).astype(np.uint8)
    assert np.array_equal(opened(tmp_path, mask=volume(labels), roi=("2",))[1].array, labels == 2)
    assert np.array_equal(opened(tmp_path, mask=volume(labels))[1].array, MASK)
    with pytest.raises(ImageError, match="label's number and not 'tumour'"):
        opened(tmp_path, mask=volume(labels), roi=("tumour",))
    assert np.array_equal(opened(tmp_path, mask=volume(labels), roi=("2", "4"))[1].array, labels == 2)
    with pytest.raises(ImageError, match=r"no label 4\. Choose with --roi from: 1, 2"):
        opened(tmp_path, mask=volume(labels), roi=("4",))
    layers = sitk.Compose(volume(MASK), volume((labels == 2) * np.uint8(3)))
    for number, (name, value) in enumerate([("Kidney", 1), ("Tumour", 3)]):
        for field, text in {"Name": name, "Layer": number, "LabelValue": value}.items():
            layers.SetMetaData(f"Segment{number}_{field}", str(text))
    assert np.array_equal(
        opened(tmp_path, mask=layers, suffix=".nrrd", roi=("tumour",))[1].array, labels == 2
    )
    assert np.array_equal(opened(tmp_path, mask=layers, suffix=".nrrd", roi=("3",))[1].array, labels == 2)
    with pytest.raises(ImageError, match=r"no structure 'cyst'.*Kidney, Tumour"):
        opened(tmp_path, mask=layers, suffix=".nrrd", roi=("cyst",))


def test_an_analyze_volume_is_refused_by_name(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    nibabel.save(nibabel.AnalyzeImage(UNITS, np.eye(4)), tmp_path / "old.hdr")
    with pytest.raises(ImageError, match=r"Analyze 7\.5.*Convert it to NIfTI"):
        image_refs(tmp_path / "old.hdr")[0][1].open(Decoding())


def test_nifti_s_scaling_units_byte_order_and_second_version_are_read():
    import nibabel

    for kind, order in product((nibabel.Nifti1Image, nibabel.Nifti2Image), "<>"):
        header = kind.header_class(endianness=order)
        file = kind(UNITS.T[..., None], np.diag([-700, -800, 2500, 1]), header, dtype=np.int16)
        file.header.set_xyzt_units("micron")
        file.header.set_slope_inter(0.5, -10)
        whole = file.to_bytes()
        for content in (whole, gzip.compress(whole[:999]) + gzip.compress(whole[999:])):
            image = decode_image(content)
            assert np.array_equal(image.array, UNITS * 0.5 - 10)
            assert image.spacing == SPACING[::-1]


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_a_file_that_is_cut_short_and_a_time_series_are_refused(tmp_path, suffix):
    content = saved(volume(UNITS), tmp_path / f"a{suffix}").read_bytes()
    with pytest.raises(ImageError, match="cut short"):
        decode_image(content[:-2000])
    with pytest.raises(ImageError, match="holds 3 volumes"):
        decode_image(saved(sitk.JoinSeries([volume(UNITS)] * 3), tmp_path / f"b{suffix}").read_bytes())


@pytest.mark.parametrize("read", [decode_image, read_header])
def test_too_many_voxels_are_refused_from_the_header_alone(tmp_path, read):
    header = bytearray(saved(volume(UNITS), tmp_path / "a.nii").read_bytes()[:352])
    struct.pack_into("<3h", header, 42, 2000, 2000, 2000)
    nrrd = b"NRRD0004\ntype: short\ndimension: 3\nsizes: 2000 2000 2000\nendian: little\nencoding: gzip\n\n"
    meta = b"ObjectType = Image\nNDims = 3\nDimSize = 2000 2000 2000\nElementType = MET_SHORT\n"
    meta += b"ElementDataFile = LOCAL\n"
    for content in (gzip.compress(header), nrrd, meta):
        with pytest.raises(ImageError, match="2000 x 2000 x 2000 voxels, past the limit of 536 million"):
            read(content)


@pytest.mark.parametrize("suffix", [".nhdr", ".mhd"])
def test_a_header_opens_no_file_that_lies_elsewhere(tmp_path, suffix):
    header = saved(volume(UNITS), tmp_path / f"scan{suffix}").read_bytes()
    with pytest.raises(ImageError, match="only the volume's header"):
        decode_image(header.replace(b"scan.raw", bytes(tmp_path / "scan.raw")))
