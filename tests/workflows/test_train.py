import json
import sys

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.metrics import balanced_accuracy_score

import morphotex
from morphotex.data.versions.snapshot import snapshot
from tests.studies import save_image, texture, texture_folder

QUICK = ("descriptor=lbp", "classifier=rvm")
OWN_DESCRIPTOR = """
import pathlib
import numpy as np
from morphotex.columns import block
from morphotex.descriptors import Descriptor

class Roughness(Descriptor):
    def __init__(self, step: int = 1):
        self.step = step

    def describe(self, image, mask=None):
        with pathlib.Path("described.txt").open("a") as log:
            log.write(".")
        return np.array([np.abs(np.diff(image[:: self.step].astype(float), axis=0)).mean()])

    def columns(self):
        return block("roughness", "numeric", ["down"])
"""


@pytest.fixture
def overlapping(tmp_path):
    """Classes whose grains overlap, so that scores differ from 1 and from each other.

    They are shuffled, as a steady drift through the numbers is what the slices of one scan show.
    """
    for k, name in enumerate(("coarse", "fine")):
        for n, blur in enumerate(np.random.default_rng(k).permutation(np.linspace(1.2, 2.2, 30)) - 0.4 * k):
            save_image(tmp_path / "overlapping" / name / f"{n:02}.png", texture(blur, (k, n)))
    return tmp_path / "overlapping"


@pytest.fixture
def photos(tmp_path):
    return texture_folder(tmp_path / "photos", count=22)


def test_tune_promote_predict(workspace, cli, photos):
    run = cli("tune", "--data", photos, *QUICK, "search.trials=3", "--json")
    assert run["model"] == {"name": "photos", "version": 1}
    assert run["data"] | {"split": ""} == {
        "version": snapshot(photos).version,
        "split": "",
        "samples": 44,
        "groups": 44,
        "classes": {"coarse": 22, "fine": 22},
    }
    table = pd.read_csv(run["predictions"])
    assert list(table) == ["sample", "group", "fold", "label", "predicted", "p_coarse", "p_fine"]
    assert (
        run["metrics"]["balanced_accuracy"]["value"]
        == balanced_accuracy_score(table.label, table.predicted)
        == 1
    )
    assert 0.25 <= run["params"]["classifier.width"] <= 4
    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    logged = client.get_run(run["run_id"])
    assert logged.data.metrics["balanced_accuracy_low"] == run["metrics"]["balanced_accuracy"]["low"]
    assert (
        len(client.search_runs([logged.info.experiment_id], f"tags.mlflow.parentRunId = '{run['run_id']}'"))
        == 3
    )

    new = save_image(workspace / "new.png", texture(2, 77))
    assert "morphotex promote photos" in cli("predict", "photos", new, "--json", status=2)["error"]["message"]
    assert cli("promote", "photos", "--json").items() >= {"promoted": True, "champion": 1}.items()
    (answer,) = cli("predict", "photos", new, "--json")
    assert (answer["sample"], answer["predicted"]) == (str(new), "coarse")
    assert morphotex.load_model("photos").predict(texture(2, 77))[0].probabilities == answer["probabilities"]
    mlflow.set_tracking_uri(client.tracking_uri)
    try:
        served = mlflow.pyfunc.load_model("models:/photos@champion").predict(
            pd.DataFrame({"image": [new.read_bytes(), b"?"]})
        )
    finally:
        mlflow.set_tracking_uri(None)
    assert served["p_coarse"][0] == pytest.approx(answer["probabilities"]["coarse"])
    assert served["status"][1] == "error"


def test_a_sweep_shares_folds_and_is_compared_in_pairs(workspace, cli, photos):
    runs = cli("train", "--data", photos, "descriptor=lbp", "classifier=rvm,svm", "--json")
    assert [(run["params"]["classifier"], run["model"]["version"]) for run in runs] == [
        ("rvm", 1),
        ("svm", 2),
    ]
    assert runs[0]["data"] == runs[1]["data"]
    comparison = cli("compare", "--json")
    assert comparison["paired"]
    best, other = (row["difference"] for row in comparison["runs"])
    assert (best, other["value"], other["p"]) == (None, 0, 1)
    assert "2 runs have been tried" in comparison["notes"][0]
    cli("train", "--data", photos, *QUICK, "seed=1")
    assert cli("compare", "photos/1", "photos/3", "--json")["paired"]
    assert [run["model"]["version"] for run in cli("runs", "--json")] == [3, 2, 1]


def test_scores_and_differences_are_those_of_the_written_predictions(workspace, cli, overlapping):
    runs = cli("train", "--data", overlapping, "descriptor=lbp,colour", "classifier=logistic", "--json")
    tables = [pd.read_csv(run["predictions"]) for run in runs]
    scores = [balanced_accuracy_score(table.label, table.predicted) for table in tables]
    assert [run["metrics"]["balanced_accuracy"]["value"] for run in runs] == pytest.approx(scores)
    assert 1 > max(scores) > min(scores)
    best, other = cli("compare", "--json")["runs"]
    assert best["score"]["value"] == pytest.approx(max(scores))
    gap = other["difference"]
    assert gap["low"] < gap["value"] == pytest.approx(min(scores) - max(scores))
    assert gap["value"] < gap["high"]


def test_odd_paths_load_and_a_damaged_file_is_named(workspace, cli, tmp_path):
    folder = texture_folder(tmp_path / "it's, [a]=b", ("Öl (+)", "细胞", "=1+1"), count=20)
    cut = save_image(folder / "细胞" / "a,b=[c].JPG", texture(1, 0))
    cut.write_bytes(cut.read_bytes()[:500])
    run = cli("train", "--data", folder, *QUICK, "compute.workers=4", "--json")
    assert run["data"]["classes"] == {"=1+1": 20, "Öl (+)": 20, "细胞": 20}
    assert [found["files"] for found in run["findings"] if found["kind"] == "unreadable"] == [
        ["细胞/a,b=[c].JPG"]
    ]
    assert set(pd.read_csv(run["predictions"])["label"]) == {"'=1+1", "Öl (+)", "细胞"}
    answers = cli("predict", f"{folder.name}/1", cut, folder / "Öl (+)", "--json", status=2)
    assert [answer["status"] == "error" for answer in answers] == [True] + [False] * 20
    assert cli("models", "--json")[0]["name"] == folder.name


def test_an_image_too_small_for_the_descriptor_is_named_with_the_size_needed(workspace, cli, photos):
    save_image(photos / "fine" / "strip.png", texture(1, 0, side=193)[:3])
    run = cli("train", "--data", photos, "descriptor=mltrp", "classifier=logistic", "--json")
    (finding,) = (found for found in run["findings"] if found["files"] == ["fine/strip.png"])
    assert "4 x 4" in finding["message"]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda photos: photos / "absent", "absent"),
        (lambda photos: (photos / "empty").mkdir() or photos / "empty", "no image"),
        (lambda photos: texture_folder(photos / "one", ["a"]), "only the class 'a'"),
        (
            lambda photos: [(photos / f"fine/{n}.png").write_text(f"{n}") for n in range(3)] and photos,
            "fine/0.png",
        ),
    ],
)
def test_bad_input_gets_one_message_and_registers_nothing(workspace, cli, photos, spoil, words):
    printed = cli("train", "--data", spoil(photos), *QUICK, status=2)
    assert words in printed.err.splitlines()[-1]
    assert (printed.out, cli("models", "--json"), cli("runs", "--json")) == ("", [], [])


def test_an_unknown_option_is_a_json_error(cli):
    assert cli("train", "--dta", "x", "--json", status=2)["error"]["kind"] == "usage"


def test_a_search_in_which_all_fails_registers_nothing(workspace, cli, photos):
    error = cli(
        "tune", "--data", photos, *QUICK, "select=columns", "select.names=[x],[y]", "--json", status=2
    )
    assert "trials failed" in error["error"]["message"]
    assert ([run["status"] for run in cli("runs", "--json")], cli("models", "--json")) == (["failed"], [])


def test_an_own_descriptor_is_computed_once_an_image(workspace, cli, photos, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (workspace / "roughness.py").write_text(OWN_DESCRIPTOR)
    (workspace / "conf" / "descriptor").mkdir(parents=True)
    (workspace / "conf/descriptor/rough.yaml").write_text("rough:\n  _target_: roughness.Roughness\n")
    log = workspace / "described.txt"

    def train():
        log.write_text("")
        run = cli("train", "--data", photos, "descriptor=rough", "classifier=logistic", "--json")
        return len(log.read_text()), run["data"]["version"]

    (cold, first), (warm, second) = train(), train()
    save_image(photos / "fine" / "image000.png", texture(0.7, 123))
    changed, third = train()
    # Every run also tries its model on a few images: four from their pixels, and three with no cache.
    assert (cold - warm, changed - warm, warm) == (44, 1, 7)
    assert first == second != third


def test_a_scikit_learn_classifier_needs_only_a_yaml_file(workspace, photos):
    (workspace / "conf" / "classifier").mkdir(parents=True)
    entry = {
        "_target_": "sklearn.ensemble.ExtraTreesClassifier",
        "n_estimators": 5,
        "space": {"max_depth": "2,4"},
    }
    (workspace / "conf/classifier/trees.yaml").write_text(json.dumps(entry))
    run = morphotex.tune(morphotex.load_dataset(photos), "descriptor=lbp", "classifier=trees")
    assert run.record.tuned["classifier.max_depth"] in (2, 4)
    assert morphotex.load_model("photos/1").predict([texture(2, 5)])[0].predicted == "coarse"
