from dataclasses import replace

import numpy as np
import pytest
import tifffile

import morphotex
from morphotex.errors import InputError
from morphotex.extraction.summaries import readable_images
from morphotex.io.images import scaling_of
from tests.data.files import finding, read
from tests.studies import cross_validated, opened, save_image, texture, texture_folder

pytest.importorskip("pydicom")
from tests.io.scans import head, scan


def slices(root, padded, padding=-3024, seed=0, **fields):
    """Write twelve CT slices, the first ``padded`` of which have padding."""
    for number in range(12):
        (folder := root / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        units = head(seed + number, padding if number < padded else None)
        (folder / f"{number}.dcm").write_bytes(scan(units, Modality="CT", **fields))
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


@pytest.mark.parametrize(("padded", "padding"), [(1, -32768), (12, -3024)])
def test_declared_padding_does_not_change_the_features(tmp_path, padded, padding):
    plain, marked = (
        slices(tmp_path / "plain", 0),
        slices(tmp_path / "marked", padded, padding, PixelPaddingValue=padding),
    )
    assert scaling_of(marked.rglob("*.dcm")) == (-1000, 100)
    with opened(marked) as (_, extractor, dataset, _):
        assert readable_images(extractor, dataset)[0].decoding.scaling == (-1000, 100)
    expected, found = (
        morphotex.features(root, "descriptor=glcm", workspace=tmp_path).frame for root in (plain, marked)
    )
    assert found.equals(expected)


@pytest.mark.parametrize("padded", [1, 12])
@pytest.mark.parametrize("work", [cross_validated, morphotex.features])
def test_undeclared_padding_is_refused_with_the_way_out(tmp_path, work, padded):
    with pytest.raises(InputError, match=r"0\.dcm.* filled with -3024.* PixelPaddingValue"):
        work(slices(tmp_path / "ct", padded), "descriptor=glcm", workspace=tmp_path)


def test_undeclared_padding_is_no_obstacle_to_a_model_that_has_its_scaling(tmp_path):
    recipe = "descriptor=glcm", "classifier=naive_bayes"
    morphotex.train(slices(tmp_path / "ct", 0), *recipe, workspace=tmp_path)
    run = morphotex.evaluate("ct/1", slices(tmp_path / "new", 12, seed=50), workspace=tmp_path)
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


@pytest.fixture
def lesions(tmp_path):
    """One lesion of 24 mm at two spacings."""
    for name, spacing in {"fine": 0.5, "coarse": 1.0}.items():
        (folder := tmp_path / "scans" / name).mkdir(parents=True)
        lesion = np.hypot(*np.mgrid[:64, :64] - 32) * spacing < 12
        (folder / "1.dcm").write_bytes(scan(lesion.astype(np.uint16) * 900, PixelSpacing=[spacing] * 2))
    return tmp_path / "scans"


@pytest.mark.parametrize("work", [cross_validated, morphotex.features])
def test_sizes_are_not_measured_in_pixels_that_differ(tmp_path, lesions, work):
    with pytest.raises(InputError, match=r"descriptor=shape cannot .* 4.0 times the area"):
        work(lesions, "descriptor=shape", "segment=otsu", workspace=tmp_path)


def test_the_default_measures_sizes_only_with_masks_or_a_segmenter(tmp_path, lesions):
    for folder in ("fine", "coarse"):
        save_image(lesions / folder / "1_mask.png", np.pad(np.full((24, 24), 255, np.uint8), 20))
    masked = {"masks": "{stem}_mask.png", "workspace": tmp_path}
    with pytest.raises(InputError, match="descriptor=standard cannot"):
        cross_validated(lesions, **masked)
    with pytest.raises(InputError, match="descriptor=standard cannot"):
        morphotex.features(lesions, "segment=otsu", workspace=tmp_path)
    assert len(morphotex.features(lesions, workspace=tmp_path).frame) == 2
    assert len(morphotex.features(lesions, "descriptor.blocks=[colour,regions]", **masked).frame) == 2


def test_check_foresees_that_refusal(tmp_path, lesions):
    checked = morphotex.check(lesions, "descriptor=shape", "segment=otsu", workspace=tmp_path)
    assert "descriptor=shape cannot" in finding(checked, "cannot_train").message


def test_pixel_spacings_that_differ_are_reported_with_other_features(tmp_path, lesions):
    told = finding(morphotex.features(lesions, "descriptor=glcm", workspace=tmp_path), "spacing")
    assert "0.5 mm in 'fine/1.dcm' to 1 mm in 'coarse/1.dcm'" in told.message
    assert not told.is_note


@pytest.mark.parametrize(("resolution", "kinds"), [(2.02, set()), (4, {"spacing"})])
def test_calibrated_tiffs_are_compared_too(tmp_path, resolution, kinds):
    for name, pixels_a_micron in {"a.tif": 2, "b.TIFF": resolution}.items():
        options = {"imagej": True, "resolution": (pixels_a_micron,) * 2, "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / name, texture(1, 0), **options)
    tifffile.imwrite(tmp_path / "c.tif", texture(1, 0), resolution=(72, 72))
    assert {each.kind for each in read(tmp_path, labelled=False).findings} == kinds
