"""The counts here are those that the data sets' own documents and file listings give."""

import pytest

from morphotex.workflows.reading import load_dataset
from tests.data.files import read


@pytest.mark.parametrize(
    ("name", "images"), [("busi", 56), ("herlev", 180), ("wbc_segmentation/Dataset 1", 300)]
)
def test_no_mask_is_an_image_with_no_option_given(real_data, name, images):
    dataset = read(real_data / name, labelled=False)
    assert len(dataset) == images
    assert not any(image.endswith(("_mask.png", "-d.bmp")) or image[3:] == ".png" for image in dataset.ids)


def test_no_image_is_taken_for_a_mask(real_data):
    sizes = {"kth_tips": 729, "kidney_ultrasound": 240, "mias": 230, "bccd": 100}
    assert {name: len(read(real_data / name, labelled=False)) for name in sizes} == sizes


def test_a_roboflow_export_keeps_its_parts_and_its_photographs(real_data):
    dataset = read(real_data / "medical_waste")
    assert (len(dataset), len(set(dataset.groups))) == (423, 243)
    assert sum(sample.part == "train" for sample in dataset.samples) == 270


@pytest.mark.parametrize(
    ("config", "folder", "label", "size"),
    [
        ("wbc", "wbc_segmentation", "neutrophil", 176),
        ("wbc", "wbc_segmentation/Dataset 2", "basophil", 3),
        ("herlev", "herlev", "normal_columnar", 36),
        ("busi", "busi", "benign", 26),
    ],
)
def test_the_known_layouts_find_classes_and_masks(real_data, tmp_path, config, folder, label, size):
    dataset = load_dataset(real_data / folder, f"data={config}", workspace=tmp_path)
    assert dataset.classes[label] == size
    assert all(sample.mask.name.startswith(sample.path.stem) for sample in dataset.samples)
