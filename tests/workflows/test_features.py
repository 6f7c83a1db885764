import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import morphotex
from morphotex.descriptors import GLCM, LBP
from morphotex.filters import Median
from tests.studies import save_image, texture, texture_folder

IMAGES = {f"{name}.png": texture(1, n) for n, name in enumerate(["=1+1", "a, b", "Öl"])}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, image in IMAGES.items():
        save_image(tmp_path / "images" / name, image)
    return tmp_path / "images"


@pytest.mark.parametrize(("out", "read"), [("f.csv", pd.read_csv), ("f.parquet", pd.read_parquet)])
def test_the_table_holds_what_the_transformers_give(folder, cli, out, read):
    answer = cli("features", folder, "--out", out, "descriptor=[lbp,glcm]", "preprocess=median", "--json")
    table, filtered = read(out), Median().transform(IMAGES.values())
    assert answer == {"out": out, "samples": 3, "features": 85, "findings": []}
    assert list(table) == ["sample", *LBP().get_feature_names_out(), *GLCM().get_feature_names_out()]
    assert table["sample"].tolist() == ["'=1+1.png" if out == "f.csv" else "=1+1.png", "a, b.png", "Öl.png"]
    assert_allclose(
        table.iloc[:, 1:], np.hstack([LBP().transform(filtered), GLCM().transform(filtered)]), 1e-6
    )


def test_a_small_image_is_named_with_the_size_that_it_needs_and_the_rest_are_written(folder, cli):
    save_image(folder / "sliver.png", np.zeros((3, 193), np.uint8))
    printed = cli("features", folder, "--out", "f.csv", "descriptor=mltrp", status=2)
    assert "'sliver.png' was left out. The image is 193 x 3 pixels" in printed.err
    assert "at least 4 x 4" in printed.err
    assert len(pd.read_csv("f.csv")) == 3


def test_deep_images_share_one_scaling(tmp_path):
    dim = texture(1, 0).astype(np.uint16) * 4
    save_image(tmp_path / "deep" / "dim.png", dim)
    save_image(tmp_path / "deep" / "bright.png", dim * 4)
    overrides = "descriptor=colour", "descriptor.channels=grey"
    means = morphotex.features(tmp_path / "deep", *overrides, workspace=tmp_path).frame["colour.grey.mean"]
    assert means.tolist() == pytest.approx([dim.mean() * 4 * 255 / 4095, dim.mean() * 255 / 4095], abs=0.1)


def test_masks_limit_what_is_described(folder):
    mask = np.zeros((40, 40), np.uint8)
    mask[5:25, 10:30] = 255
    for name in IMAGES:
        save_image(folder / name.replace(".png", "_mask.png"), mask)
    frame = morphotex.features(folder, "descriptor=lbp", masks="{stem}_mask.png").frame
    assert_allclose(frame.iloc[:, 1:], LBP().transform(image[5:25, 10:30] for image in IMAGES.values()), 1e-6)


def test_learned_features_come_with_labels_and_a_warning(tmp_path):
    classes = texture_folder(tmp_path / "classes", count=3)
    table = morphotex.features(
        classes, "descriptor=[dis_sm,dense_sift]", "descriptor.words=5", with_labels=True, workspace=tmp_path
    )
    assert table.frame["label"].tolist() == ["coarse"] * 3 + ["fine"] * 3
    assert_allclose(table.frame.filter(like="word_").sum(axis=1), 1, 1e-6)
    assert [finding.kind for finding in table.findings] == ["learned_features"] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["f.txt"], ".csv or .parquet"),
        (["f.csv", "descriptor=lbp,glcm"], "descriptor=[lbp,glcm]"),
        (["f.csv", "classifier=svm"], "'classifier' does nothing"),
        (["f.csv", "descriptor=lbp", "descriptor.points=40"], "32"),
        (["f.csv", "descriptor=lbp", "descriptor.radius=30"], "at least 61 x 61"),
        (["f.csv", "descriptor=dis_sm"], "labelled images"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(folder, cli, arguments, message):
    assert message in cli("features", folder, "--out", *arguments, "--json", status=2)["error"]["message"]
    assert not list(folder.parent.glob("f.*"))
