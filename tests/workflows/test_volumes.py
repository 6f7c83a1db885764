import shutil

import numpy as np
import pandas as pd
import pytest

import morphotex
from morphotex.audit.fingerprints import seen_before, training_fingerprints
from morphotex.errors import ConfigError
from morphotex.extraction.summaries import readable_images
from morphotex.io.units import Measures, choose_decoding
from morphotex.scaling import ValueRange
from morphotex.workflows.predict import predict_files
from morphotex.workflows.reading import settings_for
from morphotex.workflows.workspace import Workspace
from tests.data.files import finding, read, square, write
from tests.io.volumes import SPACING, lesion, saved, sitk, volume
from tests.studies import cross_validated, opened, save_image, texture

MASKS = "{stem}_mask.*"


def study(
    root, count=8, suffix=".nii", spacing=lambda label, n: (1.5, 1.5, 2), alter=lambda units, label, n: units
):
    """Write two classes of lesions whose sizes overlap. The rough ones are noisier."""
    random = np.random.default_rng(0)
    for label, n in ((label, n) for label in ("rough", "smooth") for n in range(count)):
        own, seed = spacing(label, n), random.integers(10**6)
        units, mask = lesion(own, random.uniform(6, 11, 3), seed)
        units += (mask * random.normal(0, 70 * (label == "rough"), mask.shape)).astype(np.int16)
        saved(volume(alter(units, label, n), own), root / label / f"{seed:x}{suffix}")
        saved(volume(mask, own), root / label / f"{seed:x}_mask{suffix}")
    return root


def radiomics(root, *overrides):
    frame = morphotex.features(root, *overrides, masks=MASKS, workspace=root.parent / "work").frame
    return frame.set_index("sample")


def test_the_embedded_scans_train_serve_their_files_and_are_explained(tmp_path):
    run = morphotex.train(None, "data=nodules", workspace=tmp_path)
    assert run.record.settings.title.startswith("radiomics")
    assert run.record.score.beats_chance
    assert {each.kind for each in run.record.findings} & {"shortcut", "related", "duplicate"} == set()
    assert morphotex.promote("nodules", workspace=tmp_path).promoted
    scan = min(next(tmp_path.rglob("malignant")).glob("*[0-9].nii"))
    options = {"masks": "{stem}_mask.nii", "regions": None, "out": tmp_path / "why", "explain": True}
    (answer,) = predict_files(Workspace(tmp_path), "nodules", [scan], **options)
    assert (answer.predicted, answer.details["nearest"][0]["sample"]) == (
        "malignant",
        f"malignant/{scan.name}",
    )
    assert (tmp_path / answer.details["picture"]).stat().st_size > 10_000
    report = run.report.read_text()
    assert "beside size alone" in report
    assert "axial, coronal and sagittal" in report


def test_one_scan_gives_the_same_features_in_any_format_and_orientation(tmp_path):
    units, mask = lesion()
    for number, (suffix, code) in enumerate(
        [(".nii.gz", "LPS"), (".nrrd", "RAS"), (".mha", "ASL"), (".mhd", "IRP")]
    ):
        saved(sitk.DICOMOrient(volume(units), code), tmp_path / "data" / f"scan{number}{suffix}")
        saved(volume(mask), tmp_path / "data" / f"scan{number}_mask.nii")
    frame = radiomics(tmp_path / "data", "descriptor=[radiomics,standard]")
    assert len(frame) == 4
    assert len(frame.drop_duplicates()) == 1


def test_a_lesion_has_its_volume_at_any_spacing(tmp_path):
    for number, spacing in enumerate([(0.5, 0.5, 0.6), SPACING, (1, 1, 1), (1.4, 1.4, 2)]):
        for name, array in zip(("", "_mask"), lesion(spacing), strict=True):
            saved(volume(array, spacing), tmp_path / "data" / f"scan{number}{name}.nii")
    volumes = radiomics(tmp_path / "data")["radiomics.morph_volume"]
    assert volumes.tolist() == pytest.approx([4 / 3 * np.pi * 9 * 7 * 11] * 4, rel=0.02)


@pytest.mark.parametrize(("name", "keeps_gain"), [("t2", False), ("pet", True)])
def test_mr_is_normalised_and_pet_keeps_its_units(tmp_path, name, keeps_gain):
    units, mask = lesion()
    units = np.maximum(units + 200, 0).astype(np.float32)
    for gain in (1, 3):
        saved(volume(units * gain), tmp_path / "data" / f"{name}_{gain}.nii")
        saved(volume(mask), tmp_path / "data" / f"{name}_{gain}_mask.nii")
    first, second = radiomics(tmp_path / "data", "descriptor.spacing=null")["radiomics.stat_mean"]
    assert second / first == pytest.approx(3 if keeps_gain else 1)
    assert (first == pytest.approx(units[mask > 0].mean())) == keeps_gain


@pytest.mark.parametrize(
    ("low", "high", "pixel", "name", "modality"),
    [
        (-1024, 1400, 0.7, "T1/scan", "CT"),
        (-90, 240, 0.7, "liver_ct/scan", "CT"),
        (-90, 240, 0.7, "scan", ""),
        (0, 900, 0.9, "scan", "MR"),
        (0, 3000, 1.5, "mri/scan_adc", ""),
        (0, 14.5, 1.0, "scan", ""),
        (0, 30_000, 4.1, "scan", ""),
        (0, 4000, 0.0003, "scan", ""),
        (1, 9, 2, "phantom", ""),
        (0, 900, 0.9, "pt_07", "MR"),
        (-90, 240, 0.7, "T1/scan T2/scan", ""),
    ],
)
def test_the_modality_is_told_from_values_spacing_and_names(low, high, pixel, name, modality):
    measures = Measures((9, 9, 9), (3, pixel, pixel), ranges=(ValueRange(low, high),))
    assert choose_decoding([measures] * len(names := name.split()), names)[0].modality == modality


@pytest.mark.parametrize(("tops", "modality"), [((400, 400, 400, 310), ""), ((400, 520, 730, 310), "MR")])
def test_scans_that_were_cut_to_one_window_are_not_taken_for_mr(tops, modality):
    scans = [Measures((9, 9, 9), (3, 0.7, 0.7), ranges=(ValueRange(0, top),)) for top in tops]
    assert choose_decoding(scans, "abcd")[0].modality == modality


def test_the_automatic_search_starts_from_radiomics_and_tries_no_stage_for_pictures(tmp_path):
    data = study(tmp_path / "data", count=1)
    (settings,) = settings_for(Workspace(tmp_path), data, ["experiment=auto"], tune=True)
    assert [stage.name for stage in settings.recipe.chain("descriptor")] == ["radiomics"]
    assert settings.recipe.alternatives.keys() == {"descriptor", "classifier"}


def test_scans_of_8_bits_are_normalised_if_they_are_said_to_be_mr(tmp_path):
    units, mask = lesion()
    for gain in (1, 2):
        saved(
            volume(np.clip(units // 4 + 40, 0, 127).astype(np.uint8) * gain),
            tmp_path / "data" / f"{gain}.nii",
        )
        saved(volume(mask), tmp_path / "data" / f"{gain}_mask.nii")
    first, second = radiomics(tmp_path / "data", "data.modality=mri")["radiomics.stat_mean"]
    assert first == pytest.approx(second)


def test_each_of_a_patient_s_scans_is_a_channel_in_the_units_of_its_modality(tmp_path):
    units, mask = lesion()
    bright = np.maximum(units + 200, 0).astype(np.float32)
    for gain in (1, 3):
        padded = np.where(units == -1000, -1000 * gain, units).astype(np.int16)
        for name, array in {"ct": padded, "t2": bright * gain, "adc": bright * gain, "mask": mask}.items():
            saved(volume(array), tmp_path / "data" / f"p{gain}_{name}.nii")
    frame = radiomics(tmp_path / "data", "descriptor.spacing=null")
    assert frame.index.tolist() == ["p1.nii", "p3.nii"]
    body = bright[bright >= 0.1 * np.percentile(bright, 99)]
    inside = bright[mask > 0].mean()
    means = {name: frame[f"{name}.radiomics.stat_mean"].tolist() for name in ("ct", "t2", "adc")}
    assert means["t2"] == pytest.approx([(inside - body.mean()) / body.std()] * 2, rel=1e-4)
    assert means["adc"] == pytest.approx([inside, 3 * inside])
    assert means["ct"] == pytest.approx([units[mask > 0].mean()] * 2)
    levels = (units[mask > 0] + 1000) // 25 + 1
    assert frame["ct.radiomics.ih_mean"].tolist() == pytest.approx([levels.mean()] * 2)


def test_a_volume_of_one_slice_gets_the_default_for_volumes(tmp_path):
    for name, array in zip(("", "_mask"), lesion(), strict=True):
        saved(volume(array[8:9]), tmp_path / "data" / f"scan{name}.nii")
    assert "radiomics.stat_mean" in radiomics(tmp_path / "data")


@pytest.mark.parametrize(
    ("override", "advice"),
    [
        ("data.window=lung", "Give the lowest"),
        ("data.window=[400,40]", "Give the lowest"),
        ("data.axes=TYX", "Give Y and X"),
        ("data.modality=adc", "Choose from: CT"),
    ],
)
def test_a_wrong_window_axis_or_modality_gets_advice(tmp_path, override, advice):
    with pytest.raises(ConfigError, match=rf"cannot be .*\. {advice}"):
        morphotex.load_dataset(tmp_path, override, workspace=tmp_path)


def test_a_mark_at_the_edge_of_whole_volumes_is_a_shortcut(tmp_path):
    def marked(units, label, n):
        return np.pad(units[3:-3, 3:-3, 3:-3], 3, constant_values=400) if label == "rough" else units

    assert (
        "No crop removes this" in finding(cross_validated(study(tmp_path, alter=marked)), "shortcut").message
    )


def test_roi_is_refused_where_it_would_do_nothing(tmp_path):
    write(write(tmp_path / "data", "a.png"), "a_mask.png", square())
    for masks, cause in {None: "there are none", MASKS: "single pictures"}.items():
        with pytest.raises(ConfigError, match=cause):
            morphotex.features(tmp_path / "data", masks=masks, roi="2", workspace=tmp_path / "work")


def test_a_model_answers_for_another_format_and_names_what_it_cannot_take(tmp_path):
    root = study(tmp_path / "data", spacing=lambda label, n: (1.2 + n / 10, 1.2 + n / 10, 2))
    result = cross_validated(root, masks=MASKS)
    assert result.score.value == 1
    assert "size_alone" not in {each.kind for each in result.findings}
    scan, mask = sorted((root / "rough").iterdir())[:2]
    other = saved(sitk.DICOMOrient(sitk.ReadImage(scan), "RAI"), tmp_path / "other.mha")
    flat = save_image(tmp_path / "flat.png", texture(1, 0))
    own, converted, picture, bare = result.model.predict(
        [scan, other.read_bytes(), flat, lesion()[0]], masks=[mask, mask, flat, lesion()[1]]
    )
    assert own.probabilities == converted.probabilities
    assert "single picture, and the model takes volumes" in picture.message
    assert "does not state its pixel spacing" in bare.message


def test_without_masks_the_whole_volume_is_measured(tmp_path):
    result = cross_validated(study(tmp_path, alter=lambda units, label, n: units + 40 * (label == "rough")))
    assert (result.score.value, len(result.dataset), result.model.needs) == (1, 16, ())


def test_a_model_that_only_reads_size_is_said_to(tmp_path):
    for label, n in ((label, n) for label in ("small", "large") for n in range(8)):
        arrays = lesion(
            (1.5, 1.5, 2), [5 + n / 4 + 5 * (label == "large")] * 3, seed=[n, len(label), label == "large"]
        )
        for name, array in zip(("", "_mask"), arrays, strict=True):
            saved(volume(array, (1.5, 1.5, 2)), tmp_path / label / f"{label[1]}{n}{name}.nii")
    result = cross_validated(tmp_path, "data.infer_groups=false", masks=MASKS)
    (table,) = (each.table for each in result.exhibits if each.name == "size")
    assert table["balanced_accuracy"].tolist() == [1, 1]
    assert "shortcut" not in {each.kind for each in result.findings}
    assert "size alone does about as well" in finding(result, "size_alone").message


def test_a_slice_spacing_that_goes_with_the_class_is_a_shortcut(tmp_path):
    root = study(tmp_path, spacing=lambda label, n: (1.5, 1.5, 1 + n / 20 + 2 * (label == "rough")))
    assert (
        "slice spacing gives the class away"
        in finding(cross_validated(root, masks=MASKS), "shortcut").message
    )


def test_one_scan_in_two_formats_with_another_lesion_stays_on_one_side(tmp_path):
    scan = min((root := study(tmp_path)).glob("rough/*"))
    saved(sitk.DICOMOrient(image := sitk.ReadImage(scan), "RAS"), root / "smooth" / "again.nrrd")
    elsewhere = np.zeros(image.GetSize()[::-1], np.uint8)
    elsewhere[1:5, 20:26, 5:10] = 1
    saved(volume(elsewhere, image.GetSpacing()), root / "smooth" / "again_mask.nrrd")
    dataset = cross_validated(root, masks=MASKS).dataset
    groups = pd.Series(dataset.groups, dataset.ids)
    assert groups["smooth/again.nrrd"] == groups[f"rough/{scan.name}"]
    assert groups.nunique() == 16


def test_a_training_scan_is_known_in_another_format_with_another_lesion(tmp_path):
    scan = min((root := study(tmp_path / "data", count=2)).glob("rough/*"))
    units, mask = lesion((1.5, 1.5, 2), radii=(4, 4, 4))
    scans = {"again": sitk.DICOMOrient(sitk.ReadImage(scan), "RAS"), "new": volume(units, (1.5, 1.5, 2))}
    for name, image in scans.items():
        saved(image, tmp_path / "test" / name / "scan.nrrd")
        saved(volume(np.roll(mask, 9, 1), (1.5, 1.5, 2)), tmp_path / "test" / name / "scan_mask.nrrd")
    with opened(root, masks=MASKS) as (_, extractor, dataset, _):
        stored = training_fingerprints(extractor, dataset := readable_images(extractor, dataset)[0])
        test = read(tmp_path / "test", masks=MASKS).read_as(dataset.decoding)
        assert seen_before(extractor, test, stored) == {0: "It is a copy of a training image."}


def test_changed_voxels_beside_an_unchanged_header_are_measured_again(tmp_path):
    root = study(tmp_path / "data", count=1, suffix=".mhd")
    before = radiomics(root)
    first, second = (
        next(path for path in (root / name).glob("*.raw") if "mask" not in path.name)
        for name in ("rough", "smooth")
    )
    shutil.copy(second, first)
    assert (radiomics(root) != before).any(axis=1).tolist() == [True, False]


def test_a_stray_picture_is_left_out_and_stages_for_pictures_are_refused(tmp_path):
    save_image((root := study(tmp_path)) / "rough" / "screenshot.png", texture(1, 0))
    told = finding(morphotex.check(root, workspace=tmp_path.parent / "work"), "unreadable")
    assert told.files == ("rough/screenshot.png",)
    (root / "rough" / "screenshot.png").unlink()
    for override, cause in {"segment=otsu": "not in volumes", "preprocess=median": "no filter takes"}.items():
        with pytest.raises(ConfigError, match=cause):
            cross_validated(root, override)
