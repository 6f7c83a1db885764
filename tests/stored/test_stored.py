import json
import sys
import tarfile
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest

import morphotex
from morphotex.errors import InputError
from tests.stored import make_scans
from tests.stored.make import ARCHIVES, answers, training_data


def unpacked(kind, folder):
    with tarfile.open(Path(__file__).with_name(f"format-1{kind}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "workspace"


@pytest.fixture(autouse=True)
def own_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "contrast", raising=False)
    yield
    sys.modules.pop("contrast", None)


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in ARCHIVES for name in ARCHIVES[kind]])
def test_a_released_model_gives_the_same_answers(kind, name, tmp_path, request, monkeypatch):
    if name == "dinov2":
        request.getfixturevalue("dinov2_small")
        monkeypatch.setitem(sys.modules, "torch", None)
    workspace = unpacked(kind, tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())[name]
    for reference in (name, tmp_path / "exported" / name):
        model = morphotex.load_model(reference, workspace=workspace)
        assert answers(model, ARCHIVES[kind][name][0], workspace, foreign=bool(kind)) == [
            each | {"numbers": pytest.approx(each["numbers"], abs=5e-3)} for each in expected
        ]


def test_released_runs_and_history_still_work(tmp_path):
    workspace = unpacked("", tmp_path)
    assert len(morphotex.compare(workspace=workspace, out=tmp_path / "figures").rows) == 6
    assert morphotex.compare("rules/1", "rules/2", metric="auc", workspace=workspace).to_dict()["paired"]
    assert [link.intact for link in morphotex.verify("rules", workspace=workspace)] == [True] * 6
    assert morphotex.rollback("rules", workspace=workspace).champion == 1
    history = morphotex.models("rules", workspace=workspace)[0]["history"]
    assert [entry["champion"] for entry in history] == [1, 2, 1]
    assert morphotex.train(None, "data=table", name="rules", workspace=workspace).version == 3


@pytest.mark.parametrize("name", ["nuclei", "pinned", "trees", "own"])
def test_a_released_run_is_verified_and_reproduced(name, tmp_path):
    workspace = unpacked("-init", tmp_path)
    assert [link.intact for link in morphotex.verify(name, workspace=workspace)] == [True] * 6
    assert morphotex.reproduce(f"{name}/1", workspace=workspace).same


def test_a_released_model_recognises_its_training_samples_and_those_of_the_model_in_front(tmp_path):
    workspace = unpacked("-init", tmp_path)
    for name in ("pinned", "nuclei"):
        data = training_data(*ARCHIVES["-init"][name][:2], workspace)
        with pytest.raises(InputError, match="was trained on all"):
            morphotex.evaluate(tmp_path / "exported/pinned", data, workspace=workspace)


def test_a_released_model_loads_through_mlflow(tmp_path):
    workspace = unpacked("-init", tmp_path)
    (run,) = morphotex.compare("edited/1", workspace=workspace).rows
    model = mlflow.pyfunc.load_model(str(workspace / "mlruns" / run["run_id"] / "artifacts/model"))
    image = morphotex.load_dataset(None, "data=textures", workspace=workspace).samples[1].path
    expected = json.loads((tmp_path / "expected.json").read_text())["edited"][0]
    answer = model.predict(pd.DataFrame({"image": [image.read_bytes()]}))
    assert answer.filter(like="p_").iloc[0].tolist() == pytest.approx(expected["numbers"], abs=5e-3)


def test_every_option_that_init_copied_still_resolves(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(workspace := unpacked("-init", tmp_path))
    for file in workspace.glob("conf/*/*.yaml"):
        group = file.parent.name
        task = ["task=detect"] if group == "detector" else []
        assert cli("config", *task, f"{group}={file.stem}", "--tune", "--json")["seed"] == 0
    assert cli("config", "task.prevalence={a:5%}", "--json")["task.prevalence"] == {"a": 0.05}
    assert cli("config", "classifier=svm", "--json")["classifier.C"] == 30


def test_released_params_still_train(tmp_path):
    workspace = unpacked("-init", tmp_path)
    data = training_data(*ARCHIVES["-init"]["pinned"][:2], workspace)
    run = morphotex.train(data, config=workspace / "params.yaml", name="new", workspace=workspace)
    assert run.to_dict()["params"]["classifier"] == "kernel_ridge"


@pytest.mark.parametrize("name", make_scans.MODELS)
def test_a_released_model_and_run_read_their_files_as_they_did(name, tmp_path):
    workspace = unpacked("-scans", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())[name]
    assert make_scans.answers(name, workspace) == [pytest.approx(each, abs=1e-3) for each in expected]
    assert morphotex.reproduce(f"{name}/1", workspace=workspace).same
