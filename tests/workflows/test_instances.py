"""The chain as a user meets it: train, promote, predict, serve, evaluate, export and reproduce."""

import base64
import io
import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from fastapi.testclient import TestClient

import morphotex
from morphotex.data.samples import write_sample
from morphotex.errors import InputError
from morphotex.serve.app import create_app
from morphotex.serve.current import Current, Served
from morphotex.serve.limits import Limits
from morphotex.serve.resources import Resources
from tests.studies import cross_validated

NAMES = "data.classes={1:lymphocyte,2:epithelial,3:fibroblast}"
QUICK = (
    "task=instances",
    "evaluation.folds=2",
    "segment=otsu",
    "segment.keep=all",
    "descriptor=colour",
    "classifier=logistic",
    NAMES,
)
MARKS = {"masks": "../masks/{stem}.png", "mask_classes": "../classes/{stem}.png"}
SLIDE = r"(slide\d+)"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A workspace with eight slides in ``old``, two in ``new``, and the model ``cells`` of the first."""
    root = tmp_path_factory.mktemp("chain")
    write_sample("fields", root / "old")
    (root / "old/fields.csv").unlink()
    for file in [*(root / "old").glob("*/slide09*"), *(root / "old").glob("*/slide10*")]:
        (folder := root / "new" / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.move(file, folder)
    morphotex.train(root / "old", *QUICK, name="cells", group_pattern=SLIDE, workspace=root, **MARKS)
    return root


@pytest.fixture
def model(root, monkeypatch):
    monkeypatch.chdir(root)
    return morphotex.load_model("cells/1")


def test_the_model_is_promoted_exported_and_reproduced(model, cli):
    cli("promote", "cells/1")
    cli("export", "cells", "exported")
    exported, registered = (cli("predict", name, "new/images", "--json") for name in ("exported", "cells"))
    assert exported == registered
    assert len(exported) == 4
    cli("reproduce", "cells/1")


def test_a_model_that_tells_no_classes_does_not_replace_one_that_does(model, cli):
    cli("promote", "cells/1", "--force", "--reason", "It may be the champion already.", "--exit-zero")
    morphotex.train("old", *QUICK[:4], name="cells", group_pattern=SLIDE, masks=MARKS["masks"])
    assert "does not know the champion's class" in "".join(cli("promote", "cells/2", status=3))
    runs = (
        morphotex.train("old", *QUICK, "segment.sigma=2", name="cells", group_pattern=SLIDE, **MARKS),
        "cells/1",
    )
    compared = cli("compare", runs[0].run_id, runs[1], "--json")["runs"]
    gaps = [run["difference"]["value"] for run in compared if run.get("difference")]
    assert np.abs(gaps) == pytest.approx([np.ptp([run["score"]["value"] for run in compared])])


def test_evaluate_scores_new_slides_by_the_model_s_classes(model):
    run = morphotex.evaluate("cells/1", "new")
    assert run.metrics["f1"]["value"] > 0.5
    assert run.record.metrics["count_error.lymphocyte"].n == 4
    assert "Counts by class" in run.report.read_text(encoding="utf-8")
    with pytest.raises(InputError, match=r"class '1', which the model does not know.*data\.classes"):
        morphotex.evaluate("cells/1", "new", "data.classes={2:epithelial}", **MARKS)


def test_evaluate_does_not_score_new_images_against_training_s_masks_of_the_same_name(model, root, tmp_path):
    shutil.copytree(root / "old", tmp_path / "old")
    (folder := tmp_path / "old/later").mkdir()
    for old, new in zip(*(sorted(root.glob(f"{part}/images/*")) for part in ("old", "new")), strict=False):
        shutil.copy(new, folder / old.name)
    with pytest.raises(InputError, match="leads to the masks of the training images"):
        morphotex.evaluate("cells/1", folder)


def test_predict_writes_counts_objects_outlines_and_overlays_that_agree(model, root, cli):
    cli("predict", "cells/1", "new/images", "--out", "counted")
    images, objects = (pd.read_csv(f"counted/{name}.csv") for name in ("predictions", "objects"))
    tally = pd.crosstab(objects["sample"], objects["class"]).add_prefix("count_")
    np.testing.assert_array_equal(tally, images[tally.columns])
    np.testing.assert_allclose(images["share_epithelial"], images["count_epithelial"] / images["count"])
    first, own = images.iloc[0], objects[objects["sample"] == images["sample"][0]]
    assert np.bincount(tifffile.imread(first["labels"]).ravel())[1:].tolist() == own["area"].tolist()
    features = json.loads((root / first["outlines"]).read_bytes())["features"]
    assert [each["properties"]["classification"]["name"] for each in features] == own["class"].tolist()
    assert (root / first["overlay"]).is_file()


def test_a_field_larger_than_the_training_tiles_is_familiar(model, root):
    tile = cv2.imread(root / "old/images/slide01_field1.png")[..., ::-1]
    large, other = model.predict([np.tile(tile, (5, 5, 1)), np.tile(255 - tile, (5, 5, 1))])
    assert (large.status, other.status) == ("ok", "unfamiliar")


def test_a_case_s_counts_are_its_images_and_a_lost_image_is_flagged(model, root, cli):
    shutil.copytree("new/images", "partly")
    (root / "partly/slide10_field3.png").write_bytes(b"broken")
    whole, partial = cli("predict", "cells/1", "partly", "--case-pattern", SLIDE, "--out", "cases", "--json")
    alone = model.predict(sorted((root / "partly").glob("slide09*")))
    assert (whole["sample"], whole["images"]) == ("slide09", 2)
    assert whole["counts"] == {
        name: sum(a.details["counts"][name] for a in alone) for name in whole["counts"]
    }
    assert partial["status"] == "unfamiliar"
    assert "slide10_field3.png" in partial["message"]
    assert pd.read_csv("cases/images.csv").groupby("case")["count"].sum().tolist() == [
        whole["count"],
        partial["count"],
    ]


def test_cases_are_scored_and_served_by_their_totals(root, tmp_path):
    result = cross_validated(root / "old", *QUICK, case_pattern=SLIDE, **MARKS)
    assert result.outcomes["sample"].tolist() == [f"slide0{number}" for number in range(1, 9)]
    assert result.outcomes["true"].sum() == sum(len(image.boxes) for image in result.dataset.images.samples)
    resources = Resources(Limits(200_000, 2, 60, 0), tmp_path, 1)
    service = TestClient(
        create_app(Current(Served(result.model, "m", 1), resources), None), "http://127.0.0.1"
    )
    paths = sorted((root / "new/images").glob("slide09*"))
    files = [("files", (path.name, path.read_bytes())) for path in paths]
    (answer,) = service.post("/predict?pictures=true", files=files).json()["predictions"]
    (local,) = result.model.predict(paths)
    assert (answer["counts"], answer["picture"][:10]) == (local.details["counts"], "data:image")
    labels = tifffile.imread(io.BytesIO(base64.b64decode(answer["by_image"][1]["labels"])))
    np.testing.assert_array_equal(labels, local.parts[1].mask)


def test_a_classifier_of_regions_takes_the_boxes_that_predict_wrote(model, root, cli):
    stages = ("evaluation.folds=2",)
    options = {"group_pattern": SLIDE, **MARKS}
    morphotex.train(
        "old",
        "task=detect",
        "detector.rounds=20",
        "detector.mining_passes=1",
        *stages,
        name="finder",
        positive="2",
        **options,
    )
    boxed = morphotex.load_dataset("old", **options)
    boxed = boxed.with_samples(replace(sample, mask=None, mask_digest="") for sample in boxed.samples[:8])
    kinds = cross_validated(boxed, "descriptor=colour", "classifier=logistic", *stages).model
    shutil.copytree("new/images", "some")
    tifffile.imwrite("some/blank.tif", np.full((96, 96, 3), (228, 196, 214), np.uint8))
    found = cli("predict", "finder/1", "some", "--out", "boxes.csv", "--json")
    (root / "boxes.json").write_text(json.dumps(found))
    counted = cli("predict", "cells/1", "some", "--out", "chain", "--json")
    for regions, answers in (("boxes.csv", found), ("boxes.json", found), ("chain/objects.csv", counted)):
        named = [answer for answer in kinds.predict("some", regions=regions) if answer.status != "error"]
        assert len(named) == sum(answer["count"] for answer in answers) > 0
    assert all(answer.status != "error" for answer in kinds.predict("some", regions="boxes.csv"))
