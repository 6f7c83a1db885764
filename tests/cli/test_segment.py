import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from shapely.geometry import shape

from tests.segmentation import fields
from tests.segmentation.fields import film
from tests.segmentation.scenes import cell_folder, dice, disc, drawn, one_cell, sputum_field, stained
from tests.studies import save_image


@pytest.fixture(autouse=True)
def smears(workspace):
    crowded = drawn([((48, 48), 40)], [((35, 35), 8), ((35, 61), 8), ((62, 48), 8)])
    for name, mask in {"=one": one_cell(0, 96), "deep/three": crowded, "blank": 0 * crowded}.items():
        save_image(f"smears/{name}.png", stained(mask)[..., ::-1])


def test_masks_overlays_measurements_and_verdicts_need_no_labels(cli):
    document = cli("segment", "smears", "--out", "found", "classifier=nucleus_rules", "--json")
    one, blank, three = document["images"]
    assert [image["verdict"] for image in (one, blank, three)] == ["normal", "not assessable", "suspicious"]
    assert three["reason"] == "multinucleation (most_in_a_cell 3 > 2)"
    assert (blank["status"], document["findings"][-1]["files"]) == ("implausible", ["blank.png"])
    assert dice(cv2.imread(f"found/{one['mask']}", 0) == 255, one_cell(0, 96) == 2) > 0.9
    assert cv2.imread(f"found/{three['overlay']}").shape == (384, 384, 3)

    objects = pd.read_csv("found/objects.csv")
    assert objects["sample"].unique().tolist() == ["'=one.png", "deep/three.png"]
    nuclei = (
        objects.query("sample == 'deep/three.png' and kind == 'nucleus'")
        .round()
        .sort_values(["row", "column"])
    )
    assert nuclei[["row", "column"]].to_numpy().tolist() == [[35, 35], [35, 61], [62, 48]]
    assert nuclei["area"].tolist() == pytest.approx([197] * 3, rel=0.2)


def test_labels_outlines_and_rows_agree_in_the_pixels_of_the_file(cli):
    crop = ["segment=kmeans", "preprocess=crop", "preprocess.margin=0.05"]
    (image,) = cli("segment", "smears/deep/three.png", "--out", "found", *crop, "--json")["images"]
    objects, labels = pd.read_csv("found/objects.csv"), tifffile.imread(f"found/{image['labels']}")
    assert (image["objects"], image["nuclei"], labels.shape) == (1, 3, (96, 96))
    assert objects["kind"].tolist() == ["cell"] + ["nucleus"] * 3
    assert objects["object"].tolist() == [1] * 4
    nuclei, red = objects[1:], cv2.imread("smears/deep/three.png")[..., 2]
    assert nuclei["area"].tolist() == sorted(np.bincount(labels.ravel())[1:], reverse=True)
    assert nuclei["mean_red"].tolist() == pytest.approx([red[labels == n].mean() for n in nuclei["label"]])

    features = json.loads(Path(f"found/{image['outlines']}").read_text())["features"]
    assert [shape(feature["geometry"]).area for feature in features] == objects["area"].tolist()
    names = [roi.name for roi in roifile.roiread(f"found/{image['rois']}")]
    assert names == ["1 cell", "1 nucleus", "2 nucleus", "3 nucleus"]


def test_each_file_is_measured_in_its_own_units_and_channels(cli):
    spots = sum(disc((row, column), 6) for row in (20, 48, 76) for column in (20, 48, 76)).astype(np.uint16)
    planes = np.stack(
        [np.full_like(spots, 7) + 30_000 * disc((20, 20), 9).astype(np.uint16), 100 + 900 * spots]
    )
    names = {"axes": "CYX", "Labels": ["GFP", "DAPI"], "unit": "um"}
    Path("fields").mkdir()
    tifffile.imwrite("fields/a.tif", planes, imagej=True, resolution=(2, 2), metadata=names)
    tifffile.imwrite("fields/b.tif", planes[1] * 60)
    tifffile.imwrite("fields/c.tif", planes[[1] * 5], imagej=True, metadata={"axes": "ZYX"})
    otsu = ("segment=otsu", "segment.keep=all")
    assert "'c.tif': It is a volume" in cli("segment", "fields", "--out", "found", *otsu, status=2).err
    images, objects = pd.read_csv("found/images.csv"), pd.read_csv("found/objects.csv")
    assert (images["objects"].tolist()[:2], images["channel"][0]) == ([9, 9], "DAPI")
    a, b = (rows for _, rows in objects.groupby("sample"))
    assert (set(a["mean_DAPI"]), sorted(a["max_GFP"])) == ({1000}, [7] * 8 + [30_007])
    assert (set(a["area_um2"]), set(b["mean_intensity"]), b["area_um2"].count()) == ({113 / 4}, {60_000}, 0)

    (image,) = cli("segment", "fields/a.tif", "--out", "gfp", "--channel", "gfp", *otsu, "--json")["images"]
    assert (image["objects"], image["channel"]) == (1, "GFP")
    assert (
        "no channel 'RFP'" in cli("segment", "fields/a.tif", "--out", "x", "--channel", "RFP", status=2).err
    )


def test_the_sputum_experiment_judges_each_nucleus_beside_its_neighbours(cli):
    signs = ("distortion", "multinucleation", "no", "size")
    for seed, sign in enumerate(signs):
        save_image(f"fields/{sign}.png", stained(sputum_field(seed, sign), seed=seed)[..., ::-1])
    images = cli("segment", "fields", "--out", "found", "experiment=sputum", "--json")["images"]
    assert [(image["reason"].split()[0], image["reason"].count(";")) for image in images] == [
        (sign, 0) for sign in signs
    ]
    assert [image["nuclei"] - image["objects"] for image in images] == [0, 2, 0, 0]
    dyed = cli("segment", "fields/no.png", "--out", "dyed", "experiment=sputum", "segment.dye=red", "--json")
    assert dyed["objects"] == 0


def test_with_no_options_it_counts_a_field_and_says_what_it_took_it_for(cli):
    labels = fields.nuclei(0)
    save_image("field.tif", fields.fluorescence(labels))
    printed, count = cli("segment", "field.tif", "--out", "found").out, len(np.unique(labels)) - 1
    assert f"Nuclei: {count}\n" in printed
    assert "bright nuclei, about 2" in printed
    objects = pd.read_csv("found/objects.csv")
    assert (set(objects["kind"]), objects["label"].tolist()) == ({"nucleus"}, [*range(1, count + 1)])


def test_a_damaged_file_is_named_and_the_rest_are_written(cli):
    Path("smears/torn.png").write_bytes(b"not a picture")
    assert "'torn.png'" in cli("segment", "smears", "--out", "found", "segment=otsu", status=2).err
    assert pd.read_csv("found/images.csv")["status"].tolist()[2:] == ["ok", "error"]
    assert len(list(Path("found/masks").iterdir())) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["smears", "--out", "smears/found"], "among the images"),
        (["absent", "--out", "found"], "absent"),
        (["smears", "--out", "found", "segment=bayes"], "learns nothing"),
        (["smears", "--out", "found", "segment.k=3,4"], "cannot sweep"),
        (["smears", "--out", "found", "segment.k=1"], "segment.k cannot be 1"),
        (["smears", "--out", "found", "classifier=svm"], "Only classifier=nucleus_rules"),
        (["smears", "--out", "found", "descriptor=hog"], "plays no part"),
    ],
)
def test_wrong_usage_is_explained_and_writes_nothing(cli, arguments, message):
    assert message in cli("segment", *arguments, status=2).err
    assert not list(Path().rglob("found"))


def test_a_trained_segmenter_is_saved_applied_and_put_in_front_of_a_classifier(cli):
    data = ["--data", cell_folder(Path("drawn")), "--masks", "{stem}.png"]
    run = cli("train", *data, "--name", "nuclei", "task=segment", "evaluation.folds=2", "--json")
    assert run["metrics"]["dice"]["value"] > 0.9
    assert "Dice 0.9" in Path(run["report"]).read_text(encoding="utf-8")

    new = cell_folder(Path("new"), count=1, seed=1)
    one, blank = cli("predict", "nuclei/1", new / "00.bmp", "smears/blank.png", "--out", "found", "--json")
    assert (one["status"], one["nuclei"], blank["status"]) == ("ok", 1, "unfamiliar")
    assert dice(cv2.imread(one["mask"], 0) == 255, one_cell((1, 0)) == 2) > 0.9

    random = np.random.default_rng(0)
    for name, radius in (("large", 13), ("small", 7)):
        for number in range(4):
            centre = random.uniform(24, 40, 2)
            mask = drawn([(centre, 22)], [(centre + random.uniform(-5, 5, 2), radius)], side=64)
            save_image(f"classes/{name}/{number}.png", stained(mask, noise=8, seed=number)[..., ::-1])
    recipe = ["segment=model", "segment.model=nuclei/1", "descriptor=shape", "classifier=min_distance"]
    cli("train", "--data", "classes", *recipe, "evaluation.folds=2")
    answers = cli("predict", "classes/1", "classes/large/0.png", "classes/small/0.png", "--json")
    assert [answer["predicted"] for answer in answers] == ["large", "small"]


def test_a_classifier_says_when_its_mask_cannot_be_assessed(cli):
    random = np.random.default_rng(0)
    for name, count in (("crowded", 3), ("plain", 1)):
        for number in range(4):
            places = np.array([(35, 35), (35, 61), (62, 48)])[:count] + random.integers(-4, 5, (count, 2))
            mask = drawn([(random.uniform(46, 50, 2), 42)], [(place, 7) for place in places])
            save_image(f"classes/{name}/{number}.png", stained(mask, noise=8, seed=number)[..., ::-1])
    shutil.copy("smears/blank.png", "classes/plain")
    recipe = ["segment=kmeans", "descriptor=nuclei", "classifier=nucleus_rules", "evaluation.folds=2"]
    findings = cli("train", "--data", "classes", *recipe, "--json")["findings"]
    assert [f["files"] for f in findings if f["kind"] == "implausible_segmentation"] == [["plain/blank.png"]]

    three, blank = cli("predict", "classes/1", "smears/deep/three.png", "smears/blank.png", "--json")
    assert (three["predicted"], three["rule"][:27]) == ("crowded", "suspicious: multinucleation")
    assert (blank["status"], blank["rule"][:14]) == ("unfamiliar", "not assessable")
    assert "Nothing was found" in blank["message"]


def test_the_size_that_is_stated_for_a_blood_film_is_called_the_red_cells(cli, tmp_path):
    cv2.imwrite(str(tmp_path / "film.png"), film(24)[0][..., ::-1])
    said = cli("segment", str(tmp_path / "film.png"), "--out", str(tmp_path / "found")).out
    assert "Nuclei: 6" in said
    assert "blood film, red cells, about 2" in said
