import shutil
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics

import morphotex
from morphotex.config.catalog import Catalog
from morphotex.data.samples import write_sample
from morphotex.errors import ConfigError, InputError
from morphotex.io.image_ref import ImageRef
from morphotex.model.bundle import load_bundle, save_bundle
from tests.studies import cross_validated, opened, texture, texture_folder
from tests.workflows.recovery import arrays_in, recovered_rows
from tests.workflows.test_promote import same_process  # noqa: F401

QUICK = ("descriptor.blocks=[colour]", "evaluation.folds=3")
WORDS = ["none", "mild", "moderate", "severe"]
BY_PATIENT = {"labels": "labels.csv", "case": "patient", "columns": "stiffness"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A regressor of patients with a column, and a grader of images whose grades are words."""
    root = tmp_path_factory.mktemp("numbers")
    write_sample("fibrosis", root / "study")
    table = pd.read_csv(root / "study/labels.csv")
    table["stage"] = table["stage"].map(lambda stage: WORDS[int(stage[1])])
    (root / "new/images").mkdir(parents=True)
    for file in table["file"][96:]:
        shutil.move(root / "study" / file, root / "new" / file)
    for name, rows in (("study", table[:96]), ("new", table[96:])):
        rows.to_csv(root / name / "labels.csv", sep=";", decimal=",", index=False)
    shared = {"workspace": root}
    number = morphotex.train(
        root / "study", "task=regress", *QUICK, name="number", label="collagen", **BY_PATIENT, **shared
    )
    grade = morphotex.tune(
        *(root / "study", "task=grade", f"task.order=[{','.join(WORDS)}]", *QUICK, "search.trials=3"),
        **{"name": "grade", "labels": "labels.csv", "label": "stage"} | shared,
    )
    return root, {"number": number, "grade": grade}, table


@pytest.fixture
def runs(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[1]


def test_a_number_for_each_case_is_scored_as_scikit_learn_scores_its_predictions(runs, trained):
    document = runs["number"].to_dict()
    held_out = pd.read_csv(document["predictions"])
    assert held_out["label"].tolist() == trained[2]["collagen"][:96:2].tolist()
    assert runs["number"].record.main_metric == "mae"
    assert document["metrics"]["r2"]["value"] == pytest.approx(
        metrics.r2_score(held_out["label"], held_out["predicted"])
    )
    assert document["metrics"]["r2"]["value"] > 0.7
    assert held_out["label"].between(held_out["low"], held_out["high"]).mean() > 0.8
    both, *alone = (row["mae"] for row in document["tables"]["inputs"])
    assert both < 1.05 * min(alone)
    page = Path(document["report"]).read_text()
    assert all(
        words in page for words in ("Predicted against true", "Bland-Altman", "90% prediction interval")
    )


def test_kappa_follows_the_stated_order_and_every_grade_is_given(runs):
    held_out = runs["grade"].outcomes
    kappa = metrics.cohen_kappa_score(
        held_out["label"], held_out["predicted"], labels=WORDS, weights="quadratic"
    )
    assert runs["grade"].record.score.value == pytest.approx(kappa)
    assert kappa > 0.7
    assert set(held_out["predicted"]) == set(WORDS)


@pytest.mark.parametrize("name", ["number", "grade"])
def test_it_is_promoted_repeated_and_tested_on_new_patients(runs, name, same_process):  # noqa: F811
    assert morphotex.promote(name).promoted
    assert all(link.intact for link in morphotex.verify(name))
    assert morphotex.reproduce(name).same
    assert morphotex.evaluate(name, "new").record.score.beats_chance


@pytest.mark.parametrize("name", ["number", "grade"])
def test_the_command_an_export_and_the_pyfunc_give_one_answer_with_its_interval(
    runs, name, cli, trained, tmp_path
):
    answers = pd.DataFrame(cli("predict", f"{name}/1", "new", "--json"))[["predicted", "low", "high"]]
    places = answers.map(WORDS.index) if name == "grade" else answers
    assert places["predicted"].between(places["low"], places["high"]).all()
    assert "90% prediction interval" in cli("predict", f"{name}/1", "new").out
    morphotex.export(f"{name}/1", tmp_path / "out")
    exported = morphotex.load_model(tmp_path / "out").predict("new")
    assert [answer.predicted for answer in exported] == answers["predicted"].tolist()
    new = trained[2][96:]
    rows = pd.DataFrame({"image": [Path("new", file).read_bytes() for file in new["file"]]})
    if name == "number":
        rows = rows.assign(case=new["patient"].tolist(), stiffness=new["stiffness"].tolist())
    served = mlflow.pyfunc.load_model(str(Path(runs[name].report).with_name("model"))).predict(rows)
    pd.testing.assert_frame_equal(served[["predicted", "low", "high"]], answers, check_dtype=False)


def test_an_unlike_image_is_unfamiliar(runs):
    model = morphotex.load_model("grade/1")
    assert np.mean([answer.status == "ok" for answer in model.predict("new")]) > 0.8
    observed = model.predictor.observe(model.open(ImageRef(texture(1, 0, 64))))
    assert "unlike" in model.predictor.doubts([observed], model.predictor.predict([observed]))[0]


@pytest.fixture
def diabetes(tmp_path):
    datasets.load_diabetes(as_frame=True, scaled=False).frame.to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


@pytest.mark.parametrize("regressor", [None, "kernel_ridge", "rvm", "linear"])
def test_each_regressor_learns_a_table_is_saved_and_says_whether_it_keeps_rows(diabetes, regressor, tmp_path):
    chosen = [f"regressor={regressor}"] if regressor else []
    result = cross_validated(diabetes, "task=regress", *chosen)
    # Least squares is known to explain about half of this table's variance.
    assert 0.44 < result.metrics["r2"].value < 0.54
    assert 0.87 < result.metrics["coverage"].value < 0.95
    (importance,) = (each.table for each in result.exhibits if each.name == "feature_importance")
    assert {"bmi", "s5"} <= set(importance["feature"][:4])
    save_bundle(result.model, folder := tmp_path / "model")
    values = result.dataset.table.values
    assert load_bundle(folder, Catalog()).predict_rows(values[:3]) == result.model.predict_rows(values[:3])
    assert result.model.predictor.keeps_rows() == (regressor in ("kernel_ridge", "rvm"))
    if regressor is None:
        # In ten columns, a principal axis points at one of 442 rows by chance.
        assert len(recovered_rows(folder, result.model, values)) <= 1
        assert not [array for array in arrays_in(folder) if len(values) in array.shape]


def test_a_search_lowers_the_error_and_a_selector_leaves_the_intervals_honest(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 301))).add_prefix("x")
    frame.to_csv(tmp_path / "t.csv", index=False)
    overrides = (
        "task=regress",
        "task.importance=none",
        "select=oner",
        "select.keep=20",
        "regressor=linear",
        "regressor.alpha=0.01,10000",
    )
    result = cross_validated(tmp_path / "t.csv", *overrides, tune=True, label="x0")
    assert result.model.recipe.stage("regressor").params["alpha"] == 10000
    assert not result.score.beats_chance
    assert result.metrics["coverage"].value > 0.8


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "", "-2", "n.d.", "1.200,25"], ["1.5", "-2", "1200.25"]),
        (["1.5 mm", "2 mm", "NA", "10mm", "0.25 mm"], ["1.5", "2", "10", "0.25"]),
        (["1.5", "2", "high", "3", "4"], "'high'.*not a number"),
        (["a", "b", "a", "b", "a"], "task=grade"),
    ],
)
def test_labels_are_read_as_spreadsheets_write_them(tmp_path, cells, expected):
    pd.DataFrame({"x": [0.5, 2, 3, 1, 7], "label": cells}).to_csv(tmp_path / "t.csv", sep=";", index=False)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            morphotex.load_dataset(tmp_path / "t.csv", "task=regress", workspace=tmp_path)
    else:
        assert (
            morphotex.load_dataset(tmp_path / "t.csv", "task=regress", workspace=tmp_path).labels.tolist()
            == expected
        )


def test_a_wrong_task_or_group_is_answered_with_the_right_one(trained, diabetes):
    study = trained[0] / "study"
    with pytest.raises(InputError, match="task=regress"):
        cross_validated(diabetes)
    for task in ("classify", "grade"):
        with pytest.raises(InputError, match="task=regress"):
            cross_validated(study, f"task={task}", labels="labels.csv", label="collagen")
    with pytest.raises(InputError, match=r"task\.order"):
        cross_validated(study, "task=grade", labels="labels.csv", label="stage")
    with pytest.raises(ConfigError, match="Write regressor=rvm"):
        cross_validated(diabetes, "task=regress", "classifier=rvm")


def test_a_grade_of_one_patient_costs_no_fold(tmp_path):
    x = np.random.default_rng(0).normal(size=60)
    grades = np.where(x == x.max(), "IV", np.where(x > 0, "II", "I"))
    pd.DataFrame({"x": x, "label": grades}).to_csv(tmp_path / "t.csv", index=False)
    result = cross_validated(tmp_path / "t.csv", "task=grade")
    assert (len(result.folds), result.model.predictor.grades_) == (5, ["I", "II", "IV"])
    assert result.score.value > 0.7


@pytest.mark.parametrize(("task", "label"), [("regress", "collagen"), ("grade", "stage")])
def test_each_task_has_its_embedded_sample(task, label, tmp_path_factory):
    with opened(None, f"task={task}", workspace=tmp_path_factory.getbasetemp()) as (_, _, data, _):
        assert (data.options.label, len(set(data.groups))) == (label, 60)


def test_knees_are_graded_by_patient_from_their_folders(real_data):
    result = cross_validated(
        real_data / "knee_kl", "task=grade", "task.importance=none", group_pattern=r"(\d{7})"
    )
    assert result.score.value >= 0.70


@pytest.mark.parametrize(
    ("names", "is_told"), [("40 45 50 55", True), ("KL0 KL1 KL2 KL3", True), ("a b c d", False)]
)
def test_numbered_classes_are_told_of_the_tasks_that_use_their_order(tmp_path, names, is_told):
    texture_folder(tmp_path / "data", names.split(), count=3)
    findings = morphotex.check(tmp_path / "data", workspace=tmp_path).findings
    assert (
        any("task=grade" in each.message and "task=regress" in each.message for each in findings) == is_told
    )
