import re

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions
from morphotex.data.targets import Masks
from morphotex.errors import ImageError, InputError
from morphotex.model.inputs import image_refs
from tests.data.files import encoded, read
from tests.io.scans import frame, item
from tests.io.series import enhanced, phantom, saved, segmentation, slices, square, structure_set, uid_of
from tests.io.test_series import CORONAL, SAGITTAL

UNITS = phantom(shape=(8, 10, 12))
CONTOURS = {"GTV": [(3, square(2, 2, 6, 7))]}
OUTLINED = np.zeros(UNITS.shape, np.uint8)
OUTLINED[3, 2:6, 2:7] = 1


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def sizes(dataset):
    return sorted(len(sample.files) or 1 for sample in dataset.samples)


def message(dataset, kind):
    return " ".join(finding.message for finding in dataset.findings if finding.kind == kind)


@pytest.mark.parametrize("layout", ["{label}/{name}", "{label}/{name}/2.1-CT/DICOM", "{name}/{label}"])
def test_a_series_is_named_for_its_folder_and_takes_its_class_from_the_folders(tmp_path, layout):
    folders = {f"patient{n}": layout.format(label="ab"[n % 2], name=f"patient{n}") for n in range(4)}
    for name, folder in folders.items():
        saved(tmp_path / folder, slices(UNITS, name), "IM{}")
    dataset = read(tmp_path)
    assert {s.id: s.label for s in dataset.samples} == dict(zip(folders.values(), "abab", strict=True))
    assert len(set(dataset.groups)) == 4
    assert np.array_equal(dataset.samples[0].image.open(dataset.decoding)[0].array, UNITS)
    assert sizes(read(tmp_path, volumes=False)) == [1] * 32


def test_the_volumes_of_one_folder_are_told_apart_and_the_rest_is_set_aside(tmp_path):
    study = {"PatientID": "id-of-a", "StudyInstanceUID": uid_of("a", "study")}
    report = item(SOPClassUID=uid.XRayRadiationDoseSRStorage, SOPInstanceUID="1.2", Modality="SR", **study)
    report.ensure_file_meta()
    report.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    volumes = [
        *slices(UNITS, series="echoes", EchoNumbers=1),
        *slices(UNITS[:7], series="echoes", EchoNumbers=2),
        *slices(UNITS[:6], series="views", cosines=SAGITTAL),
        *slices(UNITS[:5], series="views", cosines=CORONAL),
        *slices(UNITS[:4], series="times"),
        *slices(UNITS[:4], series="times", InstanceNumber=[5, 6, 7, 8]),
        enhanced(slices(UNITS, series="enhanced")),
    ]
    others = [
        *slices(UNITS[:3], series="scout", ImageType=("ORIGINAL", "PRIMARY", "LOCALIZER")),
        *slices(UNITS[:3], series="3 planes", SeriesDescription="3-Plane Loc"),
        *slices(UNITS[:1], series="views"),
        frame(np.zeros((8, 8, 3), np.uint8), "RGB", Modality="CT", **study),
        report,
    ]
    paths = saved(tmp_path / "all", volumes + others)
    dataset = read(tmp_path, labelled=False)
    assert sorted(len(s.image.open(dataset.decoding)[0].shape) for s in dataset.samples) == [3] * 7
    assert sizes(dataset) == [1, 4, 4, 5, 6, 7, 8]
    (aside,) = (finding.files for finding in dataset.findings if finding.kind == "not_in_series")
    assert {tmp_path / name for name in aside} == set(paths[len(volumes) :])
    assert len(set(dataset.groups)) == 1


@pytest.mark.parametrize(
    ("kept", "cause"), [([0, 1, 2, 4, 5, 6, 7], "1 missing slice"), ([*range(8), 2], "1 doubled slice")]
)
def test_a_flawed_series_stays_one_sample_and_says_why(tmp_path, kept, cause):
    saved(tmp_path, [slices(UNITS)[n] for n in kept])
    (sample,) = (dataset := read(tmp_path, labelled=False)).samples
    with pytest.raises(ImageError, match=cause):
        sample.image.open(dataset.decoding)


LONG = phantom(shape=(24, 4, 4))
SINGLE = {
    "radiographs": lambda name: slices(UNITS[:4], name, Modality="DX"),
    "ultrasound": lambda name: slices(UNITS[:4], name, Modality="US"),
    "one of each patient": lambda name: slices(UNITS[:1], name),
    "unrelated": lambda name: [slices(UNITS, f"{name}{n}")[n] for n in range(4)],
    "key slices": lambda name: [slices(LONG, name)[n] for n in ((2, 3, 4) if name == "a" else (1, 9, 20))],
    "every fifth": lambda name: slices(LONG, name)[::5],
    "runs": lambda name: [(files := slices(LONG, name))[0], *files[1:3], *files[19:22]],
}


@pytest.mark.parametrize("kind", SINGLE)
def test_single_pictures_stay_single(tmp_path, kind):
    files = sum(len(saved(tmp_path / name, SINGLE[kind](name))) for name in "abc")
    assert sizes(read(tmp_path)) == [1] * files


def test_slices_that_were_sorted_into_classes_stay_single(tmp_path):
    for name in "p1", "p2":
        files = slices(UNITS, name)
        saved(tmp_path / "clear" / name, files[:4])
        saved(tmp_path / "tumour" / name, files[4:])
    assert sizes(read(tmp_path)) == [1] * 16


def test_slices_with_labels_or_masks_of_their_own_stay_single(tmp_path):
    paths = [path for name in "ab" for path in saved(tmp_path / name, slices(UNITS, name), name + "{}.dcm")]
    (tmp_path / "rows.csv").write_text(
        "file,label\n" + "".join(f"{p.stem},{'xy'[n % 2]}\n" for n, p in enumerate(paths))
    )
    assert sizes(read(tmp_path, labels="rows.csv")) == [1] * 16
    for path in paths:
        path.with_name(f"{path.stem}_mask.png").write_bytes(encoded(OUTLINED[3] * 255))
    assert sizes(read(tmp_path, masks="{stem}_mask.png")) == [1] * 16
    to_segment = read_dataset(DataOptions(path=tmp_path), samples_dir=tmp_path, labelled=False, target=Masks)
    assert sizes(to_segment) == [1] * 16


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Patient, study and series, as The Cancer Imaging Archive names them."""
    root = tmp_path_factory.mktemp("archive")
    for n in range(4):
        study, files = root / f"LUNG1-00{n}/09-18-2008-StudyID-NA-6933{n}", slices(UNITS, n)
        saved(study / f"0.000000-NA-8204{n}", files, "1-{:03}.dcm")
        put(study / f"3.000000-NA-7823{n}/1-1.dcm", structure_set(files, CONTOURS))
        put(study / f"300.000000-Segmentation-9.55{n}/1-1.dcm", segmentation(files, OUTLINED, CONTOURS))
    (root / "labels.csv").write_text(
        "PatientID,label\n" + "".join(f"LUNG1-00{n},{'xy'[n % 2]}\n" for n in range(4))
    )
    return root


def test_the_masks_that_refer_to_a_series_are_offered_and_found(archive):
    offered = re.findall("--masks '(.*?)'", message(read(archive, labels="labels.csv"), "masks"))
    assert offered == ["RTSTRUCT", "SEG"]
    for template in *offered, "../300.000000-Segmentation-*/1-1.dcm":
        dataset = read(archive, labels="labels.csv", masks=template, group="PatientID")
        assert [(s.label, s.group) for s in dataset.samples] == [
            ("xy"[n % 2], f"LUNG1-00{n}") for n in range(4)
        ]
        named = image_refs(archive, template, volumes=True)
        assert [(name, ref.mask) for name, ref in named] == [
            (str(archive / s.id), s.mask) for s in dataset.samples
        ]
        for sample in dataset.samples:
            assert sample.mask.parents[1] == sample.path.parents[1]
            assert np.array_equal(sample.image.open(dataset.decoding)[1].array, OUTLINED)


@pytest.mark.parametrize(
    ("place", "template"),
    [
        ("a/p{n}/CT/RS.1.2.{n}.dcm", "RS.*.dcm"),
        ("a/p{n}/mask/RS.dcm", "../mask/RS.dcm"),
        ("a/p{n}/mask.nii.gz", "mask.nii.gz"),
        ("a/p{n}/CT_mask.nii.gz", "{stem}_mask.nii.gz"),
        ("masks/p{n}.nii.gz", "masks/{folder}.nii.gz"),
    ],
)
def test_a_template_starts_in_a_series_or_beside_it(tmp_path, place, template):
    for n in range(3):
        paths = saved(tmp_path / f"a/p{n}/CT", files := slices(UNITS, n))
        put(mask := tmp_path / place.format(n=n), structure_set(files, CONTOURS))
        if "nii" in place:
            (outline := sitk.GetImageFromArray(OUTLINED)).CopyInformation(sitk.ReadImage(paths))
            sitk.WriteImage(outline, mask)
    (offered, *_) = re.findall("--masks '(.*?)'", message(read(tmp_path, labelled=False), "masks"))
    for each in template, offered:
        dataset = read(tmp_path, masks=each, labelled=False)
        assert [s.mask for s in dataset.samples] == [tmp_path / place.format(n=n) for n in range(3)]
    ((_, ref),) = image_refs(tmp_path / "a/p1/CT", template, volumes=True)
    assert ref.mask == tmp_path / place.format(n=1)


def test_the_modality_or_the_mask_chooses_among_a_study_s_series(tmp_path):
    saved(tmp_path / "CT", slices(UNITS))
    saved(tmp_path / "PET", pet := slices(UNITS, series="pet", Modality="PT"))
    put(tmp_path / "RS.dcm", structure_set(pet, CONTOURS))
    chosen = [
        read(tmp_path, False, **options).ids for options in ({}, {"modality": "CT"}, {"masks": "rtstruct"})
    ]
    assert chosen == [["CT", "PET"], ["CT"], ["PET"]]


def test_a_series_of_masks_is_no_sample(tmp_path):
    for name in "p1", "p2":
        saved(tmp_path / name / "roi scan", slices(UNITS, name))
        saved(tmp_path / name / "masks", slices(OUTLINED.astype(int), name, series="masks"))
    assert read(tmp_path, labelled=False).ids == ["p1/roi scan", "p2/roi scan"]
    assert len(image_refs(tmp_path, volumes=True)) == 2


def test_an_rtstruct_is_no_sample_and_outlines_a_nifti_file(tmp_path):
    sitk.WriteImage(sitk.ReadImage(saved(tmp_path / "dicom", slices(UNITS))), tmp_path / "a.nii")
    put(tmp_path / "data/a.nii", (tmp_path / "a.nii").read_bytes())
    put(tmp_path / "data/a.dcm", structure_set(slices(UNITS), CONTOURS))
    assert read(tmp_path / "data", labelled=False, infer_masks=False).ids == ["a.nii"]
    (sample,) = (dataset := read(tmp_path / "data", labelled=False, masks="{stem}.dcm")).samples
    assert np.array_equal(sample.image.open(dataset.decoding)[1].array, OUTLINED)
    with pytest.raises(InputError, match=re.escape("found by --masks '{stem}.dcm'")):
        read(tmp_path / "data", labelled=False, masks="RTSTRUCT")


def test_predict_takes_a_series_as_its_folder_or_its_files(tmp_path):
    paths = saved(tmp_path / "ct", files := slices(UNITS))
    put(mask := tmp_path / "ct/RS.dcm", structure_set(files, CONTOURS))
    for given in tmp_path, tmp_path / "ct", [mask, *paths]:
        ((name, ref),) = image_refs(given, "RTSTRUCT", volumes=True)
        assert (name, ref.mask, set(dict(ref.files))) == (str(tmp_path / "ct"), mask, set(paths))
    assert [name for name, _ in image_refs(paths, volumes=False)] == [*map(str, paths)]
