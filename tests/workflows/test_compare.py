"""A study's runs on images and on a table are compared, and give the figures of a paper."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import morphotex
from tests.patients import QUICK, write_clinic
from tests.studies import cross_validated


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("paper")
    table = write_clinic(root / "study", 64)
    table["centre"] = ["north", "north", "north", "=<south>"] * 16
    table["resident"] = table["label"].where(table["marker"] < 7, "ill")
    table.to_csv(root / "study/labels.csv", index=False)
    clinic = table.assign(id=[Path(file).stem for file in table["file"]])[["id", "label", "marker"]]
    clinic[:3:-1].to_csv(root / "clinic.csv", index=False)
    options = {"labels": "labels.csv", "columns": "age,sex", "site": "centre", "reader": "resident"}
    runs = [
        morphotex.train(root / "study", *QUICK, name="scans", positive="ill", workspace=root, **options),
        morphotex.train(root / "clinic.csv", *QUICK[1:], "seed=1", workspace=root),
    ]
    return root, runs, table


@pytest.fixture
def study(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[1:]


def text(file):
    return " ".join(ElementTree.parse(file).getroot().itertext())


def test_a_table_is_paired_with_its_images_on_the_samples_that_they_share(study, cli):
    found = cli("compare", "scans/1", "clinic/1", "--metric", "AUC", "--json")
    best, other = found["runs"]
    shared, areas = set(study[0][1].outcomes["sample"]), {}
    for run in study[0]:
        own = run.outcomes[[Path(name).stem in shared for name in run.outcomes["sample"]]]
        areas[run.run_id] = roc_auc_score(own["label"] == "ill", own["p_ill"])
    assert other["difference"]["value"] == pytest.approx(areas[other["run_id"]] - areas[best["run_id"]])
    assert (found["paired"], other["shared"], other["metric"]) == (True, 60, "auc")
    assert "60 shared samples" in found["notes"][0]
    printed = cli("compare", "--metric", "sensitivity").out
    assert all(
        words in printed for words in ("sensitivity.ill", "columns=age,sex", "data=clinic.csv", "seed=1")
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--metric", "roc_auc"), "Choose from: accuracy, auc"),
        (("clinic/1", "--metric", "ppv"), "Add --positive"),
        (("--positive", "sick"), "not a class"),
        (("--out", "clinic.csv"), "is a file"),
        (("--out", "mlruns"), "its own files"),
    ],
)
def test_a_wrong_request_is_explained(study, cli, arguments, words):
    assert words in cli("compare", *arguments, status=2).err


def test_figures_replace_their_earlier_selves_and_nothing_else(study, cli, tmp_path):
    (tmp_path / "roc.csv").write_text("my,own\n")
    assert "not an output" in cli("compare", "--out", tmp_path, status=2).err
    assert [file.name for file in tmp_path.iterdir()] == ["roc.csv"]
    (tmp_path / "roc.csv").unlink()
    cli("compare", "--out", tmp_path)
    comparison = morphotex.compare("scans/1", "clinic/1", metric="auc", out=tmp_path)
    names = ("cohort", "decision_curve", "roc", "scores")
    assert comparison.files == [tmp_path / f"{name}.{kind}" for name in names for kind in ("csv", "svg")]
    assert pd.read_csv(tmp_path / "scores.csv")["p"][1] == pytest.approx(
        comparison.rows[1]["difference"]["p"]
    )
    assert all(
        words in text(tmp_path / "roc.svg") for words in ("scans/1", "data=clinic.csv", "resident", "'ill'")
    )
    assert "=<south>" in text(tmp_path / "cohort.svg")


def test_a_run_has_its_own_figures_and_a_cohort_that_the_spreadsheet_confirms(study):
    (run, _), table = study
    assert set(pd.read_csv(run.file("roc.csv"))["series"]) == {"model", "resident"}
    assert "treat all" in text(run.file("plots/decision_curve.svg"))
    cohort, ill = pd.read_csv(run.file("cohort.csv"), index_col=[0, 1]), table.query("label == 'ill'")
    assert cohort.loc[("'=<south>", "images")].tolist() == ["16", "16", "0"]
    low, median, high = ill["age"].quantile([0.25, 0.5, 0.75])
    women, unknown = (ill["sex"] == "female").sum(), ill["age"].isna().sum()
    assert cohort.loc["all sites", "ill"][["age", "age: missing", "sex: female"]].tolist() == [
        f"{median:.3g} ({low:.3g} to {high:.3g})",
        f"{unknown} ({unknown / 32:.1%})",
        f"{women} ({women / 32:.1%})",
    ]


def test_the_parts_of_a_run_are_compared_in_auc_too(study):
    both, *alone = study[0][0].to_dict()["tables"]["inputs"]
    assert both["auc"] == study[0][0].metrics["auc"]["value"]
    assert [row["auc_gain"] for row in alone] == pytest.approx([both["auc"] - row["auc"] for row in alone])
    assert alone[1]["auc_gain_low"] > 0 < alone[1]["auc_gain_p"] < 0.05


def test_a_part_alone_keeps_its_own_run_s_auc_when_sites_differ_in_prevalence(tmp_path):
    table = write_clinic(tmp_path, 60)
    table["centre"] = np.where((table["label"] == "ill") == (table.index % 5 > 0), "north", "south")
    table.to_csv(tmp_path / "labels.csv", index=False)
    both, images = (
        cross_validated(
            tmp_path, *QUICK[:2], "evaluation=sites", labels="labels.csv", site="centre", columns=columns
        )
        for columns in ("marker", None)
    )
    (inputs,) = (exhibit.table for exhibit in both.exhibits if exhibit.name == "inputs")
    assert inputs["auc"][1] == pytest.approx(images.metrics["auc"].value)
