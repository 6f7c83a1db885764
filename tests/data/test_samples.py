from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from skimage import data

from morphotex.data.samples import sample_path, write_sample
from morphotex.data.samples.drawing import png
from morphotex.errors import ConfigError
from morphotex.io.images import decode_image
from morphotex.workflows.reading import load_dataset
from tests.data.files import finding, noise, read
from tests.studies import cross_validated


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("samples")


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([(), (3,)]))
def test_pillow_reads_the_png_writer_s_files(rows, columns, channels):
    pixels = noise((rows, columns, *channels))
    assert_array_equal(np.array(Image.open(BytesIO(png(pixels)))), pixels)


def test_cells_has_patients_and_masks_and_is_what_data_dvc_pins(place):
    dataset = load_dataset(workspace=place)
    pinned = yaml.safe_load((Path(__file__).parents[2] / "data.dvc").read_text())
    assert dataset.version == pinned["outs"][0]["md5"]
    assert dataset.classes == {"abnormal": 60, "normal": 60, "reactive": 60}
    assert len(set(dataset.groups)) == 36
    assert set(np.unique(decode_image(dataset.samples[0].mask.read_bytes()).standard())) == {0, 128, 255}


def test_textures_are_tiles_of_the_photographs(place):
    dataset = load_dataset(None, "data=textures", workspace=place)
    assert dataset.version == "1faaa7cc10f71e3d12e22470756cded7.dir"
    assert_array_equal(
        decode_image(dataset.samples[9].path.read_bytes()).standard(), data.brick()[64:128, 64:128]
    )


def test_a_sample_says_what_it_is_wherever_it_is_copied(tmp_path):
    write_sample("cells", tmp_path / "real patients")
    assert "synthetic" in finding(read(tmp_path / "real patients"), "embedded_sample").message


def test_a_sample_is_made_once_and_again_for_another_release(tmp_path):
    (marker := sample_path("textures", tmp_path) / "marker").touch()
    sample_path("textures", tmp_path)
    assert marker.exists()
    (tmp_path / "textures.stamp").write_bytes(b"older")
    assert any(sample_path("textures", tmp_path).iterdir())
    assert not marker.exists()


def test_an_unknown_sample_gets_the_nearest_name(tmp_path):
    with pytest.raises(ConfigError, match="Did you mean 'cells'"):
        sample_path("cell", tmp_path)


def test_cells_rewards_a_good_kernel_width_without_being_solved(place):
    recipe = ("descriptor=mltrp", "classifier=rvm")
    narrow, wide = (
        cross_validated(None, *recipe, f"classifier.width={width}", workspace=place).metrics[
            "balanced_accuracy"
        ]
        for width in (0.25, 1)
    )
    assert narrow.value + 0.15 < wide.value < 0.95
    assert wide.low > 0.5
