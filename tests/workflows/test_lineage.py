import json
import shutil
import subprocess
import sys

import pytest

import morphotex
from tests.studies import save_image, texture, texture_folder
from tests.workflows.test_promote import same_process  # noqa: F401

QUICK = ("descriptor=lbp", "classifier=rvm")


@pytest.fixture
def run(workspace):
    return morphotex.train(texture_folder(workspace / "photos"), *QUICK)


@pytest.mark.usefixtures("same_process")
def test_verify_names_the_broken_link(run, cli, workspace):
    assert [link["intact"] for link in cli("verify", "photos/1", "--json")["links"]] == [True] * 6
    files = {
        "images": workspace / "photos/fine/image003.png",
        "hashes": run.file("files.json"),
        "folds": run.file("folds.parquet"),
        "run": run.file("run.json"),
        "bundle": run.file("model/data/bundle/arrays.npz"),
    }
    for link, file in files.items():
        file.write_bytes(file.read_bytes() + b" ")
        found = cli("verify", "photos/1", "--json", status=3)
        assert found["broken"] == link
        assert link == "bundle" or file.name in found["links"][-1]["message"]


def test_reproduce_follows_moved_data_and_lists_what_changed(run, cli, workspace):
    again = cli("reproduce", run.run_id[:8], "--json")
    assert (again["reproduced"], again["metrics"], again["data"]) == (True, run.metrics, run.record.data)
    assert len(morphotex.models()[0]["versions"]) == 1
    shutil.copytree(workspace / "photos", workspace / "moved")
    save_image(workspace / "photos/fine/image003.png", texture(1, 9))
    assert "changed: fine/image003.png" in cli("reproduce", "photos/1", status=2).err
    assert cli("reproduce", "photos/1", "--data", "moved", "--json")["reproduced"]


def test_reproduce_takes_changed_files_from_dvc(workspace, cli, tmp_path):
    cli("init", ".")
    cli("data", "add", texture_folder(tmp_path / "photos"))
    run = morphotex.train("data/photos", *QUICK)
    shutil.rmtree(workspace / "data/photos/fine")
    assert morphotex.reproduce(run.run_id).same


def test_evaluate_leaves_out_what_the_model_was_trained_on(run, cli, workspace):
    site = texture_folder(workspace / "site", ("Coarse", "FINE"), count=6, seed=1)
    shutil.copy(workspace / "photos/fine/image001.png", site / "FINE/known.png")
    tested = cli("evaluate", "photos/1", "--data", site, "--json")
    assert tested["data"]["classes"] == {"coarse": 6, "fine": 6}
    assert tested["metrics"]["balanced_accuracy"]["value"] == 1
    assert [found["files"] for found in tested["findings"] if found["kind"] == "trained_on"] == [
        ["FINE/known.png"]
    ]
    assert "trained on all" in cli("evaluate", "photos/1", "--data", "photos", status=2).err
    (site / "FINE").rename(site / "rough")
    assert "'rough'" in cli("evaluate", "photos/1", "--data", site, status=2).err


def test_an_export_predicts_with_no_workspace_and_no_mlflow(run, cli, workspace, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    image = save_image(elsewhere / "new.png", texture(2, 5))
    cli("export", "photos/1", elsewhere / "model")
    cli("export", "photos/1", elsewhere / "model", status=2)
    expected = cli("predict", "photos/1", image, "--json")
    command = [sys.executable, "-X", "importtime", "-m", "morphotex", "predict", "model", image, "--json"]
    done = subprocess.run(command, cwd=elsewhere, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == expected
    assert "mlflow" not in done.stderr
    assert sorted(path.name for path in elsewhere.iterdir()) == ["model", "new.png"]
