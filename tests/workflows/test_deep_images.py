from dataclasses import replace

import numpy as np
import pytest
import tifffile

import morphotex
from morphotex.errors import InputError
from tests.data.files import finding
from tests.studies import cross_validated, save_image, texture, texture_folder

pytest.importorskip("pydicom")
from tests.io.scans import head, scan


def slices(root, padded, padding=-3024, seed=0, **fields):
    """Write twelve CT slices, the first ``padded`` of which have padding."""
    for number in range(12):
        (folder := root / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        units = head(seed + number, padding if number < padded else None)
        (folder / f"{number}.dcm").write_bytes(scan(units, **{"Modality": "CT"} | fields))
    return root


def floats(root, fill):
    """Write two classes of float images, one of which has a patch of ``fill``."""
    for name, blur in {"coarse": 2, "fine": 0.7}.items():
        (root / name).mkdir(parents=True)
        for number in range(20):
            pixels = texture(blur, (number, len(name))).astype(np.float32) / 255
            if (name, number) == ("fine", 3):
                pixels[5:15, 5:15] = fill
            tifffile.imwrite(root / name / f"{number}.tif", pixels)
    return root


@pytest.mark.parametrize("fields", [{"PixelPaddingValue": -3024}, {}])
@pytest.mark.parametrize("padded", [1, 12])
def test_padding_does_not_change_the_features_of_ct(tmp_path, padded, fields):
    plain, marked = slices(tmp_path / "plain", 0), slices(tmp_path / "marked", padded, **fields)
    expected, found = (
        morphotex.features(root, "descriptor=glcm", workspace=tmp_path).frame for root in (plain, marked)
    )
    assert found.equals(expected)


def test_ct_keeps_soft_tissue_apart_beside_air_and_bone(tmp_path):
    """Two tissues differ only in a texture of 15 HU, in slices that run from padding to metal."""
    for name, blur in {"coarse": 2, "fine": 0.6}.items():
        (tmp_path / name).mkdir()
        for number in range(10):
            tissue = texture(blur, (number, len(name))).astype(float)
            units = np.rint(40 + 15 * (tissue - tissue.mean()) / tissue.std()).astype(np.int16)
            units[:3], units[3:6], units[-2:, :9] = -3024, -1000, 3000
            (tmp_path / name / f"{number}.dcm").write_bytes(scan(units, Modality="CT"))
    result = cross_validated(tmp_path, "descriptor=glcm", "classifier=naive_bayes")
    assert result.score.value == 1
    assert (result.model.decoding.modality, result.model.decoding.window) == ("CT", (-160, 240))


@pytest.mark.parametrize("work", [cross_validated, morphotex.features])
def test_undeclared_padding_in_other_images_is_refused_with_the_way_out(tmp_path, work):
    with pytest.raises(InputError, match=r"0\.dcm.* filled with -3024.* PixelPaddingValue"):
        work(slices(tmp_path / "ct", 12, Modality="OT"), "descriptor=glcm", workspace=tmp_path)


def test_undeclared_padding_is_no_obstacle_to_a_model_that_has_its_scaling(tmp_path):
    recipe = "descriptor=glcm", "classifier=naive_bayes"
    morphotex.train(slices(tmp_path / "ct", 0, Modality="OT"), *recipe, workspace=tmp_path)
    run = morphotex.evaluate("ct/1", slices(tmp_path / "new", 12, seed=50, Modality="OT"), workspace=tmp_path)
    assert len(run.outcomes) == 12


@pytest.mark.parametrize(
    ("fill", "left_out"), [(-3.4e38, ()), (-9999, ("fine/3.tif",)), (1e20, ("fine/3.tif",))]
)
def test_a_patch_of_no_data_in_one_image_does_not_flatten_the_others(tmp_path, fill, left_out):
    result = cross_validated(floats(tmp_path, fill), "descriptor=glcm", "classifier=naive_bayes")
    assert result.model.decoding.scaling == (0, 1)
    assert (
        tuple(file for each in result.findings if each.kind == "unreadable" for file in each.files)
        == left_out
    )
    assert len(set(result.dataset.groups)) == 40 - len(left_out)
    assert result.score.value > 0.9


def test_a_model_of_8_bit_images_reads_12_bits_alike_from_a_file_and_an_array(tmp_path):
    model = cross_validated(texture_folder(tmp_path / "data"), "descriptor=glcm", "classifier=logistic").model
    shallow = texture(1.2, 99)
    deep = np.rint(shallow * (4095 / 255)).astype(np.uint16)
    original, as_file, as_array = model.predict([shallow, save_image(tmp_path / "deep.png", deep), deep])
    assert as_file == replace(as_array, sample=as_file.sample)
    assert as_file.probabilities == pytest.approx(original.probabilities, abs=0.02)


def disc(spacing, radius=12, noise=0):
    """A round lesion in a field of 48 mm."""
    rows, columns = (np.arange(0, 48, step) - 24.3 for step in spacing)
    inside = np.hypot(rows[:, None], columns) < radius
    return (inside * 900 + np.random.default_rng(noise).integers(0, 90, inside.shape)).astype(np.uint16)


def test_a_lesion_has_its_size_in_millimetres_at_any_spacing(tmp_path):
    for number, spacing in enumerate([(0.5, 0.5), (1, 1), (0.8, 0.4), (0.7, 0.7)]):
        (tmp_path / f"{number}.dcm").write_bytes(scan(disc(spacing), PixelSpacing=list(spacing)))
        save_image(tmp_path / f"{number}_mask.png", (disc(spacing) >= 900) * np.uint8(255))
    options = {"masks": "{stem}_mask.png", "workspace": tmp_path / "w"}
    table = morphotex.features(tmp_path, "descriptor=[shape,standard]", **options)
    frame = table.frame
    assert frame["shape.area"].tolist() == pytest.approx([np.pi * 12**2] * 4, rel=0.03)
    assert frame["shape.major_axis"].tolist() == pytest.approx([24] * 4, rel=0.03)
    assert np.ptp(frame["shape.perimeter"]) < 0.04 * np.pi * 24
    assert np.exp(frame["standard.size.log_area"]).tolist() == pytest.approx([np.pi * 12**2] * 4, rel=0.03)
    assert "resampled" in finding(table, "units").message


def test_a_model_of_sizes_reads_another_spacing_and_refuses_none(tmp_path):
    for name, radius in {"small": 8, "large": 12}.items():
        (tmp_path / name).mkdir()
        for n, step in enumerate(np.linspace(0.4, 1, 8).round(2).tolist()):
            pixels = disc((step, step), radius + n % 3 / 4, noise=n + radius * 9)
            (tmp_path / name / f"{n}.dcm").write_bytes(scan(pixels, PixelSpacing=[step] * 2))
    recipe = "descriptor=shape", "descriptor.features=basic", "segment=otsu", "data.infer_groups=false"
    model = cross_validated(tmp_path, *recipe, "classifier=naive_bayes").model
    small, large, bare, mistaken = model.predict(
        [
            scan(disc((0.25, 0.25), 8), PixelSpacing=[0.25] * 2),
            scan(disc((1.3, 1.3), 12), PixelSpacing=[1.3] * 2),
            disc((1, 1)),
            scan(disc((1, 1)), PixelSpacing=[1000] * 2),
        ]
    )
    assert (small.predicted, large.predicted) == ("small", "large")
    assert "does not state its pixel spacing" in bare.message
    assert "Check the units" in mistaken.message


def test_calibrated_tiffs_are_measured_in_millimetres_too(tmp_path):
    for name, microns in {"a.tif": 0.5, "b.TIFF": 1}.items():
        options = {"imagej": True, "resolution": (1 / microns,) * 2, "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / name, disc((microns, microns)), **options)
    frame = morphotex.features(tmp_path, "descriptor=shape", "segment=otsu", workspace=tmp_path / "w").frame
    assert frame["shape.area"].tolist() == pytest.approx([np.pi * 0.012**2] * 2, rel=0.03)
