"""No output replaces anything but an earlier output, and no output is data."""

import os
import shutil
from pathlib import Path

import cv2
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import morphotex
from morphotex.errors import InputError
from morphotex.io.own_outputs import is_own_output
from morphotex.model.prediction import Prediction
from morphotex.writing import atomic_write, write_table
from tests.data.files import contents
from tests.studies import texture_folder

QUICK = ("descriptor=lbp", "classifier=logistic", "evaluation.folds=2")
#: Each command, up to the place that it writes to, and the suffix that it expects.
WRITERS = {
    "report": (("report", "m/1", "--out"), ".html"),
    "predict": (("predict", "m", "new.csv", "--out"), ".csv"),
    "compare": (("compare", "--plot"), ".png"),
    "features": (("features", "photos", "descriptor=glcm", "--out"), ".csv"),
    "check": (("check", "photos", "--picture"), ".png"),
    "train": (("train", "--data", "clinic.csv", "--label", "class", "--metrics"), ".json"),
    "export": (("export", "m"), ""),
}


@pytest.fixture
def photos(workspace):
    return texture_folder(workspace / "photos", count=6)


@pytest.mark.parametrize("command", WRITERS)
def test_no_output_replaces_a_workspace_s_file_or_an_input(served, photos, cli, command):
    arguments, suffix = WRITERS[command]
    run = next(Path("mlruns").glob("*/artifacts"))
    Path("mine.py").touch()
    Path("shortcut").symlink_to(run)
    victims = ["mlflow.db", "clinic.csv", "photos/fine/image000.png", "mine.py"]
    victims += [run / "predictions.csv", run / "report.html", "shortcut/predictions.csv"]
    for number, victim in enumerate(list(victims)):
        Path(f"link{number}{suffix}").symlink_to(victim)
        victims += [f"link{number}{suffix}", served / "photos" / ".." / victim]
    os.link("clinic.csv", f"hard{suffix}")
    victims += [f"hard{suffix}", f"mlruns/new{suffix}", f".morphotex/new{suffix}", "mlflow.db-journal"]
    victims += [f"MLRUNS/new{suffix}", f"MLflow.DB{suffix}", f".dvc/new{suffix}"]  # Some disks ignore case.
    cli("runs")
    before = contents(served)
    for victim in victims:
        assert f"'{victim}'" in cli(*arguments, victim, status=2).err
    assert contents(served) == before


def test_another_workspace_s_files_and_a_device_are_safe_too(served, cli, tmp_path):
    other = shutil.copytree(served, tmp_path / "other")
    on_server = shutil.copytree(next(other.glob("mlruns/*")), tmp_path / "server/1/run")
    os.mkfifo(tmp_path / "pipe")
    for victim in ("other/mlflow.db", "other/clinic.csv", on_server / "artifacts/report.html", "pipe"):
        cli("report", "m/1", "--out", tmp_path / victim, status=2)


@pytest.mark.parametrize(
    "arguments",
    [
        (*WRITERS["report"][0], "out.html"),
        (*WRITERS["predict"][0], "out.csv"),
        (*WRITERS["predict"][0], "out.parquet"),
        *((*WRITERS["compare"][0], f"out.{kind}") for kind in ("png", "svg", "pdf")),
        (*WRITERS["features"][0], "out.csv"),
        ("features", "photos", "descriptor=glcm", "--with-labels", "--out", "out.parquet"),
        ("train", "--data", "clinic.csv", "--label", "class", *QUICK[1:], "--metrics", "out.json"),
    ],
)
def test_an_empty_file_and_an_earlier_output_are_replaced(served, photos, cli, arguments):
    (file := Path(arguments[-1])).touch(0o600)
    cli(*arguments)
    first = file.stat().st_ino
    cli(*arguments)
    assert (file.stat().st_ino != first, file.stat().st_size > 0) == (True, True)
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_link_to_an_earlier_output_is_written_through(served, cli):
    cli("predict", "m", "clinic.csv", "--out", "stored.csv")
    Path("latest.csv").symlink_to("stored.csv")
    cli("predict", "m", "new.csv", "--out", "latest.csv")
    assert (Path("latest.csv").is_symlink(), len(pd.read_csv("stored.csv"))) == (True, 4)


def test_an_output_that_became_an_input_stays(photos, cli):
    write = ("features", photos, "descriptor=glcm", "--with-labels", "--out", "table.csv")
    cli(*write)
    assert "input of this command" in cli(*write, "--labels", "table.csv", status=2).err
    Path("link.csv").symlink_to("table.csv")
    run = morphotex.train("link.csv", *QUICK[1:], label="label", name="t")
    shutil.rmtree(".morphotex")
    before = Path("table.csv").read_bytes()
    with pytest.raises(InputError, match=f"input of run {run.run_id[:8]}"):
        morphotex.features(photos, "descriptor=lbp", out="table.csv")
    cli(*write)  # A script can be run again, as long as it writes the same.
    assert Path("table.csv").read_bytes() == before


def test_a_label_table_of_ours_stays_once_a_run_has_read_it(photos, cli):
    write = ("features", photos, "--with-labels", "--out", "labels.csv")
    cli(*write, "descriptor=glcm")
    morphotex.train(photos, *QUICK, labels="labels.csv", label="label")
    assert "input of run" in cli(*write, "descriptor=lbp", status=2).err


def test_masks_are_replaced_until_they_are_corrected_or_trained_on(workspace, cli):
    images = texture_folder(workspace / "drawn", classes=["one"], count=8) / "one"
    segment = ("segment", images, "segment=otsu", "--out")
    for _ in range(2):
        cli(*segment, "found")
    shutil.copytree("found", "corrected")
    with Image.open(corrected := "corrected/masks/image007_mask.png") as mask:
        mask.transpose(Image.Transpose.ROTATE_90).save(corrected)
    before = contents(Path("corrected"))
    assert "image007_mask.png" in cli(*segment, "corrected", status=2).err
    assert contents(Path("corrected")) == before

    shutil.copytree("found/masks", images / "masks")
    masks = ("--masks", "masks/{stem}_mask.png")
    run = cli(
        "train", "--data", images, *masks, "task=segment", "evaluation.folds=2", "--name", "s", "--json"
    )
    assert run["data"]["samples"] == 8
    assert "input of run" in cli("predict", "s/1", images, "--out", images / "masks", status=2).err
    assert morphotex.verify("s/1")[-1].message == "The files and their labels are unchanged."


def test_outputs_in_the_data_folder_are_no_part_of_it(workspace, cli):
    texture_folder(workspace, count=6)
    first = cli("train", "--data", ".", "--name", "m", *QUICK, "--metrics", "metrics.json", "--json")
    before = morphotex.load_dataset(".")
    cli("predict", "m/1", "fine/image000.png", "--explain")
    cli("predict", "m/1", "coarse", "--out", "fine/answers.csv")
    cli("segment", "coarse/image000.png", "--out", "found")
    cli("features", ".", "descriptor=glcm", "--with-labels", "--out", "features.csv")
    cli("compare", "--plot", "coarse/scores.png")
    cli("report", "m/1", "--out", "reports/first.html")
    cli("export", "m/1", "shared")
    cli("compare", "--plot", "sweeps/m-0/noise.svg")
    Path("sweeps/m-0/noise.csv").write_text("descriptor,snr,accuracy\n")
    Path("explanations/image000_explained.png").rename("explanations/renamed.png")
    with atomic_write(Path("fine/answers.csv")) as draft:  # As a kill would leave it.
        draft.write_text("half")
        after = morphotex.check(".", "descriptor=lbp").dataset
        shutil.copyfile("fine/answers.csv", draft)
    assert (after.ids, after.version) == (before.ids, first["data"]["version"])
    assert [
        finding.to_dict() for finding in after.findings if finding.to_dict() not in first["findings"]
    ] == []
    assert len(cli("predict", "m/1", ".", "--json")) == 12
    assert morphotex.verify("m/1")[-1].message == "The files and their labels are unchanged."
    assert "outputs of Morphotex" in cli("check", "found", status=2).err
    assert cv2.imread("coarse/scores.png") is not None


@pytest.mark.parametrize(
    "text",
    [
        "sample,label\na.png,x\n",
        "sample,label,group\na.png,x,1\n",
        "sample,predicted\na.png,x\n",
        "sample,patient.id\na.png,12\n",
        "sample,tumour.type,size.mm\na.png,benign,1.5\n",
        '{\n "low": 1,\n "images": []\n}',
        "<!doctype html><title>My report</title>",
    ],
)
def test_a_person_s_files_are_not_taken_for_ours(tmp_path, text):
    (file := tmp_path / "file.csv").write_text(text)
    assert not is_own_output(file)


@settings(max_examples=30)
@given(
    names=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r")), max_size=3),
    values=st.lists(st.floats(width=32), min_size=1, max_size=3),
)
def test_our_tables_are_known_whatever_they_hold(tmp_path_factory, names, values):
    file, sample = tmp_path_factory.getbasetemp() / "table.csv", "".join(names)
    answers = [Prediction(sample, status="error"), Prediction(sample, "a", dict.fromkeys(names, 0.5))]
    features = {"sample": sample} | {f"block.{number}": value for number, value in enumerate(values)}
    for rows in ([each.to_row() for each in answers], [answers[1].to_row()], [features]):
        write_table(pd.DataFrame(rows), file)
        assert is_own_output(file)
