import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import morphotex
from morphotex.errors import InputError
from tests.patients import QUICK, write_clinic
from tests.studies import cross_validated

WITH_COLUMNS = {"labels": "labels.csv", "columns": "marker,age,sex"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("columns")
    write_clinic(root / "study", 240)
    table = write_clinic(root / "new", 40, seed=1)
    runs = [
        morphotex.train(root / "study", *QUICK[::2], name="m", workspace=root, **options)
        for options in ({"labels": "labels.csv"}, WITH_COLUMNS)
    ]
    return root, runs, table


@pytest.fixture
def new(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[2]


def scores(result):
    (table,) = (exhibit.table for exhibit in result.exhibits if exhibit.name == "inputs")
    return table["balanced_accuracy"].tolist()


def test_one_run_scores_both_and_each_alone_as_its_own_run_would(trained, new):
    without, run = trained[1]
    both, images, columns = run.to_dict()["tables"]["inputs"]
    assert both["balanced_accuracy"] == run.record.score.value
    assert images["balanced_accuracy"] == without.record.score.value
    for alone in (images, columns):
        assert alone["gain"] == pytest.approx(both["balanced_accuracy"] - alone["balanced_accuracy"])
        assert alone["gain_low"] < alone["gain"] > 0.03
    assert pd.read_csv(run.file("feature_importance.csv"))["feature"][0] == "marker"


@pytest.mark.parametrize(("brightness", "marker"), [(0, 2.3), (2.3, 0)])
def test_an_input_that_says_nothing_costs_the_other_nothing(tmp_path, brightness, marker):
    write_clinic(tmp_path, 120, 2, brightness, marker)
    both, *alone = scores(cross_validated(tmp_path, *QUICK, **WITH_COLUMNS))
    assert both >= max(alone) - 0.015 > 0.75


def test_predict_takes_the_values_from_a_table_or_from_python(new, cli):
    answers = {each["sample"]: each for each in cli("predict", "m/2", "new", "--json")}
    files, model = [f"new/{file}" for file in new["file"]], morphotex.load_model("m/2")
    arrays = [Path(file).read_bytes() for file in files]
    given = [answer.probabilities["ill"] for answer in model.predict(arrays, labels=new)]
    assert given == pytest.approx([answers[file]["probabilities"]["ill"] for file in files])
    low, high = (
        model.predict(files[0], labels={"marker": marker, "age": 50, "sex": "male"})[0] for marker in (4, 7.5)
    )
    assert high.probabilities["ill"] > low.probabilities["ill"] + 0.3


def test_odd_values_get_a_result_or_one_message(new, cli, tmp_path):
    table = new[:5].astype(object)
    table.loc[0, "sex"], table.loc[1, "marker"], table.loc[2, "marker"] = "other", "haemolysed", 5000
    table.loc[3, "marker"] = None
    table[:4].to_csv(tmp_path / "odd.csv", index=False)
    files = [f"new/{file}" for file in table["file"]]
    answers = cli("predict", "m/2", *files, "--labels", tmp_path / "odd.csv", "--json", status=2)
    assert [each["status"] for each in answers] == ["ok", "error", "unfamiliar", "ok", "error"]
    for row, words in {0: "unseen in training", 1: "not a number", 2: "'marker'", 4: "no row"}.items():
        assert words in answers[row]["message"]
    assert "'marker', 'age', 'sex'. Give it with --labels" in cli("predict", "m/2", files[0], status=2).err


def test_predict_obeys_a_label_table_s_stated_encoding(new, cli, tmp_path):
    new[:1].assign(sex="männlich").to_csv(table := tmp_path / "dos.csv", index=False, encoding="cp850")
    arguments = f"new/{new['file'][0]}", "--labels", table, "--encoding", "cp850", "--json"
    assert "männlich" in cli("predict", "m/2", *arguments)[0]["message"]


def test_a_row_that_names_another_patient_is_not_used(new, cli, tmp_path):
    new[1:2].to_csv(tmp_path / "other.csv", index=False)
    printed = cli("predict", "m/2", f"new/{new['file'][0]}", "--labels", tmp_path / "other.csv", status=2)
    assert "names the images" in printed.err


def test_a_measurement_never_names_an_image(new):
    images, model = [Path("new", file).read_bytes() for file in new["file"][:2]], morphotex.load_model("m/2")
    with pytest.raises(InputError, match="whose values each row holds"):
        model.predict(images, labels=[{"marker": n, "age": 50, "sex": "male"} for n in (1, 0, 2)])


def test_evaluate_reads_categories_as_training_did(new, cli, tmp_path):
    folder = shutil.copytree("new", tmp_path / "new")
    new.assign(sex=["MALE", "diverse", *["Male"] * 38]).to_csv(folder / "labels.csv", index=False)
    tested = cli("evaluate", "m/2", "--data", folder, "--json")
    answers = morphotex.load_model("m/2").predict(folder)
    expected = [answer.probabilities["ill"] for answer in answers]
    np.testing.assert_allclose(pd.read_csv(tested["predictions"])["p_ill"], expected, atol=1e-5)
    assert "unseen_category" in {finding["kind"] for finding in tested["findings"]}


def test_columns_that_add_something_beat_the_champion_and_are_reproduced(new, cli):
    cli("promote", "m/1")
    assert cli("promote", "m", "--json")["promoted"]
    assert cli("reproduce", "m/2", "--json")["reproduced"]


def test_a_column_that_repeats_the_label_is_a_shortcut(tmp_path):
    table = write_clinic(tmp_path, 40)
    table.assign(treated=np.where(table["label"] == "ill", "yes", "no")).to_csv(
        tmp_path / "labels.csv", index=False
    )
    found = morphotex.check(tmp_path, workspace=tmp_path / "w", labels="labels.csv", columns="age,treated")
    assert any(f.kind == "shortcut" and "Take it out of --columns" in f.message for f in found.findings)
