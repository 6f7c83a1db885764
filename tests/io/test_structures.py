import numpy as np
import pydicom
import pytest
import shapely
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from morphotex.descriptors import Radiomics
from morphotex.errors import ImageError
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.images import decode_image
from morphotex.io.volumes.masks import volume_mask
from tests.io.scans import written
from tests.io.series import AXIAL, phantom, saved, segmentation, slices, square, structure_set
from tests.io.test_series import FEET_FIRST, OBLIQUE, SAGITTAL, assert_as_simpleitk_reads, decoded

UNITS = phantom(shape=(8, 21, 23))
FILES = slices(UNITS)
IMAGE = decoded(FILES)
LABELS = np.zeros(UNITS.shape, np.int16)
LABELS[2:5, 3:12, 4:15], LABELS[3, 5:8, 6:9], LABELS[6, 14:18, 2:5] = 1, 0, 2
CONTOURS = {
    "GTV-1": [*((n, square(3, 4, 12, 15)) for n in (2, 3, 4, 4)), (3, square(5, 6, 8, 9))],
    "Node": [(6, square(14, 2, 18, 5))],
}


@pytest.mark.parametrize("cosines", [AXIAL, FEET_FIRST, SAGITTAL, OBLIQUE])
@pytest.mark.parametrize("kind", ["RTSTRUCT", "BINARY", "FRACTIONAL", "LABELMAP"])
def test_structures_with_holes_are_chosen_by_name_or_number(kind, cosines):
    files, labels = slices(UNITS, cosines=cosines), decoded(slices(LABELS, cosines=cosines)).array
    mask = (
        structure_set(files, CONTOURS) if kind == "RTSTRUCT" else segmentation(files, LABELS, CONTOURS, kind)
    )
    image = decoded(files)
    for roi, expected in [
        (["gtv-1"], labels == 1),
        (["G*"], labels == 1),
        (["2"], labels == 2),
        (["Node", "1"], labels > 0),
    ]:
        assert np.array_equal(volume_mask([mask], image, roi), expected)
    with pytest.raises(ImageError, match=r"several structures\. Choose with --roi from: GTV-1, Node"):
        volume_mask([mask], image, ())
    with pytest.raises(ImageError, match=r"no structure 'CTV'.*GTV-1, Node"):
        volume_mask([mask], image, ["CTV"])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(3, 12), st.booleans())
def test_a_contour_holds_the_centres_that_shapely_finds_in_it(seed, corners, is_traced):
    random = np.random.default_rng(seed)
    turns = np.exp(2j * np.pi * (np.arange(corners) + random.uniform(0, 0.4, corners)) / corners)
    points = 10 + (turns * random.uniform(5, 9, corners)).view(float).reshape(-1, 2)
    polygon = shapely.Polygon(points := points.round() if is_traced else points)
    laid = volume_mask([structure_set(FILES, {"GTV": [(1, points)]})], IMAGE, ())
    centres = shapely.points(*np.indices(UNITS.shape[1:]))
    clear = is_traced | (shapely.distance(polygon.boundary, centres) > 0.002)
    assert np.array_equal(laid[1][clear], shapely.covers(polygon, centres)[clear])
    assert laid.sum() == laid[1].sum()


def test_the_body_is_never_taken_unasked_and_markers_do_not_count():
    body, marker = [(1, square(0, 0, 20, 20))], [(1, [(4, 4)])]
    lone = structure_set(FILES, {"Isocentre": marker, "Empty": [], "Node": CONTOURS["Node"]})
    assert np.array_equal(volume_mask([lone], IMAGE, ()), LABELS == 2)
    for mask in structure_set(FILES, {"BODY": body}), structure_set(FILES, {"Haut": body}, {1: "EXTERNAL"}):
        with pytest.raises(ImageError, match="only the outline of the body"):
            volume_mask([mask], IMAGE, ())
        assert volume_mask([mask], IMAGE, ["1"]).sum() == 400


def test_a_name_may_be_in_any_of_several_files():
    masks = [structure_set(FILES, {name: own}) for name, own in CONTOURS.items()]
    assert np.array_equal(volume_mask(masks, IMAGE, ["Node"]), LABELS == 2)
    assert np.array_equal(volume_mask(masks, IMAGE, ()), LABELS > 0)


def test_a_mask_of_another_frame_of_reference_is_refused():
    other = slices(UNITS, "b")
    for mask in structure_set(other, CONTOURS), segmentation(other, LABELS, CONTOURS):
        with pytest.raises(ImageError, match="another frame of reference"):
            volume_mask([mask], IMAGE, ["Node"])
    with pytest.raises(ImageError, match="no RTSTRUCT or SEG"):
        volume_mask([written(FILES[0])], IMAGE, ())


@pytest.mark.parametrize(("spacing", "degrees"), [((0.3, 0.4, 1.25), 0), ((0.5, 0.5, 0.5), 25)])
def test_masks_lie_over_a_resampled_nifti_file(tmp_path, spacing, degrees):
    grid = sitk.Image([int(50 / step) for step in spacing], sitk.sitkInt16)
    grid.SetSpacing(spacing)
    grid.SetOrigin((-25.1, 2.1 if degrees else -10.1, 10.1))
    grid.SetDirection(sitk.VersorTransform((1, 0, 0), np.radians(degrees)).GetMatrix())
    sitk.WriteImage(grid, file := tmp_path / "scan.nii")
    image = decode_image(file.read_bytes())
    box = np.zeros_like(LABELS)
    box[2:6, 3:17, 4:20] = 1
    centre = IMAGE.affine @ (*np.argwhere(box).mean(axis=0), 1)
    contours = {"GTV": [(n, square(3, 4, 17, 20)) for n in range(2, 6)]}
    for mask in structure_set(FILES, contours), segmentation(FILES, box, ["GTV"]):
        laid = volume_mask([mask], image, ())
        assert laid.sum() * np.prod(spacing) == pytest.approx(box.sum() * 2.5 * 0.8 * 0.6, rel=0.06)
        assert image.affine @ (*np.argwhere(laid).mean(axis=0), 1) == pytest.approx(centre, abs=0.65)


def test_centres_on_a_contour_fall_alike_in_a_series_and_its_nifti_file(tmp_path):
    sitk.WriteImage(sitk.ReadImage(saved(tmp_path, FILES)), file := tmp_path / "scan.nii")
    mask = structure_set(FILES, {"GTV": [(2, [(3, 4), (3, 15), (12, 15), (16.5, 9), (12, 4)])]})
    assert np.array_equal(
        *(volume_mask([mask], image, ()) for image in (IMAGE, decode_image(file.read_bytes())))
    )


def test_a_nifti_mask_lies_over_a_series(tmp_path):
    sitk.WriteImage(
        sitk.ReadImage(saved(tmp_path, slices(LABELS, cosines=SAGITTAL))), file := tmp_path / "m.nii"
    )
    laid = volume_mask([file.read_bytes()], decoded(slices(UNITS, cosines=SAGITTAL)), ["2"])
    assert np.array_equal(laid, decoded(slices(LABELS, cosines=SAGITTAL)).array == 2)


def opened(folder, mask, modality=""):
    files = tuple((path, "") for path in sorted(folder.iterdir()))
    return ImageRef(files[0][0], mask, files=files).open(Decoding(modality=modality, shape=(1, 1, 1)))


def test_ibsis_series_and_rtstruct_give_what_its_nifti_files_do(real_data):
    root = real_data / "ibsi/ibsi_1_ct_radiomics_phantom"
    pairs = [
        opened(root / kind / "image", next((root / kind / "mask").iterdir()), "CT")
        for kind in ("dicom", "nifti")
    ]
    (image, mask), (theirs, their_mask) = pairs
    assert np.array_equal(image.array, theirs.array)
    assert np.array_equal(mask.array, their_mask.array)
    assert image.spacing == theirs.spacing
    radiomics = Radiomics(masks=True, dimensions=3, spacing=2, bin_width=25)
    assert np.array_equal(*(radiomics.measure(image, mask.array) for image, mask in pairs))


@pytest.mark.parametrize("name", ["PET", "MR_T1"])
def test_real_contours_fill_as_ibsi_filled_them(real_data, name):
    root = real_data / "dicom_series/STS_002"
    image, mask = opened(folder := root / name / "image", root / name / "mask/RS.dcm")
    assert_as_simpleitk_reads(image, sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder))
    assert np.array_equal(mask.array, opened(folder, root / f"{name}_mask.nii.gz")[1].array)


def test_frames_that_start_within_a_byte(real_data):
    root = real_data / "dicom_series/seg_bitpacking_phantom"
    mask = opened(root / "image", file := root / "mask/mask.dcm")[1].array
    assert mask[:, [0, -1]][..., [0, -1]].all()
    assert np.array_equal(mask, pydicom.dcmread(file).pixel_array)
