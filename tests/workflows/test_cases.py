import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import morphotex
from morphotex.errors import ConfigError, InputError
from tests.patients import QUICK, tile, write_cases
from tests.studies import cross_validated, save_image

BY_LESION = {"labels": "labels.csv", "case": "lesion"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("cases")
    tables = write_cases(root / "study", 36), write_cases(root / "new", 12, seed=1)
    run = morphotex.train(root / "study", *QUICK, name="m", workspace=root, **BY_LESION)
    assert morphotex.promote("m", workspace=root).promoted
    return root, run, *tables


@pytest.fixture
def new(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[3]


def spotted(table):
    return dict(table[table["spot"]][["lesion", "file"]].to_numpy())


def test_a_run_counts_scores_and_explains_by_case(trained):
    _, run, table, _ = trained
    printed = run.to_dict()
    assert (printed["data"]["samples"], printed["data"]["groups"]) == (36, 18)
    assert pd.read_csv(printed["predictions"])["sample"].tolist() == sorted(set(table["lesion"]))
    assert printed["metrics"]["auc"]["value"] > 0.95
    first = pd.read_csv(run.file("deciding_images.csv")).groupby("case")["image"].first()
    assert np.mean([first[case] == file for case, file in spotted(table).items()]) >= 0.9
    assert "36 cases, with 180 images, in 18 groups" in run.report.read_text()


def test_a_run_by_case_is_verified_and_reproduced(new, cli):
    cli("verify", "m")
    assert cli("reproduce", "m/1", "--json")["reproduced"]


@pytest.mark.parametrize("options", [(), ("--labels", "new/labels.csv"), ("--case-pattern", r"(L\d+)_")])
def test_predict_answers_once_for_each_case_and_names_the_image(new, cli, options):
    answers = {each["sample"]: each for each in cli("predict", "m", "new", *options, "--json")}
    assert {case: each["predicted"] for case, each in answers.items()} == dict(
        new[["lesion", "label"]].to_numpy()
    )
    for case, file in spotted(new).items():
        assert (answers[case]["images"], answers[case]["deciding_images"][0]["image"]) == (5, f"new/{file}")


def test_images_are_never_taken_for_one_case_unasked(new, cli):
    assert "'lesion'. Give it with --labels" in cli("predict", "m", "new/images", status=2).err


def test_a_case_that_lacks_an_image_is_not_to_be_relied_on(new, cli, tmp_path):
    folder = shutil.copytree("new", tmp_path / "new")
    (folder / new["file"][0]).unlink()
    (folder / new["file"][5]).write_bytes(b"no picture")
    save_image(folder / "images/stray.png", tile(np.random.default_rng(0)))
    answers = {each["sample"]: each for each in cli("predict", "m", folder, "--json", status=2)}
    assert "lists 1 more image" in answers[new["lesion"][0]]["message"]
    assert "It is without 1 of the case's images" in answers[new["lesion"][5]]["message"]
    assert {answers[new["lesion"][row]]["status"] for row in (0, 5)} == {"unfamiliar"}
    assert "no row" in answers[str(folder / "images/stray.png")]["message"]


def test_a_case_of_far_more_or_fewer_images_than_in_training_is_unfamiliar(new):
    rng, model = np.random.default_rng(0), morphotex.load_model("m")
    for size in (1, 30):
        (answer,) = model.predict([tile(rng) for _ in range(size)], cases="slide")
        assert (answer.status, "the training cases had 5" in answer.message) == ("unfamiliar", True)


def test_the_deciding_image_is_found_in_a_large_case_in_any_order(tmp_path):
    write_cases(tmp_path, 12, 40)
    rng, model = np.random.default_rng(0), cross_validated(tmp_path, *QUICK, **BY_LESION).model
    images = [tile(rng, spot=n == 31) for n in range(70)]
    (answer,), (again,) = (model.predict(each, cases="slide") for each in (images, images[::-1]))
    assert (answer.sample, answer.details["deciding_images"][0]["image"]) == ("slide", "31")
    assert again.probabilities == pytest.approx(answer.probabilities, abs=1e-4)


def test_evaluate_remembers_the_options_and_leaves_out_cases_that_were_seen(trained, new, cli, tmp_path):
    folder = shutil.copytree("new", tmp_path / "new")
    shutil.copy(f"study/{trained[2]['file'][0]}", folder / new["file"][0])
    tested = cli("evaluate", "m", "--data", folder, "--json")
    assert tested["data"]["samples"] == 10  # Less both cases of that patient.
    assert tested["metrics"]["balanced_accuracy"]["value"] == 1


def test_the_pyfunc_and_an_explanation_are_by_case(trained, new, cli):
    import mlflow

    own, expected = new[5:10], morphotex.load_model("m").predict("new")
    inputs = pd.DataFrame({"image": [Path("new", file).read_bytes() for file in own["file"]], "case": "x"})
    (row,) = mlflow.pyfunc.load_model(str(trained[1].file("model"))).predict(inputs).to_dict("records")
    same = next(answer for answer in expected if answer.sample == own["lesion"][5])
    assert (row["case"], row["p_ill"]) == ("x", pytest.approx(same.probabilities["ill"]))
    files = [f"new/{file}" for file in own["file"]]
    (explained,) = cli("predict", "m", *files, "--labels", "new/labels.csv", "--explain", "--json")
    assert Path(explained["picture"]).exists()
    assert {each["label"] for each in explained["nearest"]} == {"ill"}


def test_a_model_by_image_takes_no_cases(new, cli):
    cli("train", "--data", "study", "--labels", "labels.csv", "--name", "other", *QUICK)
    with pytest.raises(InputError, match="answers for each image"):
        morphotex.load_model("other/1").predict("new", cases="x")


def test_features_are_those_of_the_images_pooled(new):
    each = morphotex.features("new", QUICK[0], labels="labels.csv").frame.set_index("sample")
    pooled = morphotex.features("new", QUICK[0], **BY_LESION).frame.set_index("sample")
    for name in ("mean", "max", "min"):
        expected = each.groupby(new.set_index("file")["lesion"]).agg(name).add_prefix(f"{name}.")
        np.testing.assert_allclose(pooled[expected.columns], expected, rtol=1e-4, atol=1e-5)


def test_tune_chooses_how_to_pool(tmp_path):
    write_cases(tmp_path, 24, 12)
    overrides = (
        "pool.statistics=[median],[max]",
        "pool.matched_filter=false",
        "classifier.width=1",
        "search.trials=2",
    )
    result = cross_validated(tmp_path, *QUICK, *overrides, tune=True, **BY_LESION)
    assert result.model.recipe.stage("pool").params["statistics"] == ["max"]


def test_a_vocabulary_is_learned_from_the_images_of_the_training_cases(tmp_path):
    write_cases(tmp_path, 12, 2)
    overrides = ("descriptor=dense_sift", "descriptor.words=8", *QUICK[1:])
    answers = cross_validated(tmp_path, *overrides, **BY_LESION).model.predict(tmp_path)
    assert [answer.details["images"] for answer in answers] == [2] * 12


def test_a_number_of_images_that_gives_the_class_away_is_a_shortcut(tmp_path):
    table = write_cases(tmp_path, 40, 3)
    kept = table[(table["label"] == "ill") | ~table["lesion"].duplicated()]
    kept.drop(columns="spot").to_csv(tmp_path / "labels.csv", index=False)
    found = morphotex.check(tmp_path, workspace=tmp_path / "workspace", **BY_LESION)
    assert found.to_dict()["data"]["samples"] == 40
    assert any(f.kind == "shortcut" and "number of a case's images" in f.message for f in found.findings)


def test_pooling_without_cases_is_refused(new):
    with pytest.raises(ConfigError, match="Name the cases"):
        morphotex.train("study", "pool=mean", labels="labels.csv")
