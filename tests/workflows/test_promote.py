import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import morphotex
from morphotex.errors import ConfigError, InputError
from morphotex.workflows.workspace import Workspace
from tests.studies import texture_folder

STRONG = ("classifier=logistic",)
WEAK = ("classifier=logistic", "select=columns", "select.names=[weak]")
NOISE = ("classifier=logistic", "select=columns", "select.names=[noise]")


def clinic(file, seed, n=200):
    random = np.random.default_rng(seed)
    ill = np.arange(n) % 2
    shifts = {"strong": 3, "weak": 1.2, "noise": 0}
    columns = {name: random.normal(size=n) + shift * ill for name, shift in shifts.items()}
    pd.DataFrame(columns | {"class": np.where(ill, "ill", "well")}).to_csv(file, index=False)
    return file


@pytest.fixture
def train(workspace):
    data = clinic(workspace / "clinic.csv", 0)
    return lambda *overrides, on=data: morphotex.train(on, *overrides, name="m", label="class")


def repeat_in_this_process(monkeypatch):
    """Repeat the probe here; a fresh process for each decision would take most of these tests' time."""
    from morphotex.model.self_test import run_self_test
    from morphotex.workflows.loading import load_version

    def repeat(workspace, version):
        run_self_test(load_version(workspace, version).model, version.run.file("probe.npz"))

    monkeypatch.setattr("morphotex.workflows.verify._repeat_in_fresh_process", repeat)


@pytest.fixture
def same_process(monkeypatch):
    repeat_in_this_process(monkeypatch)


pytestmark = pytest.mark.usefixtures("same_process")


def test_the_gate_from_first_champion_to_rollback(train, cli):
    for recipe in (NOISE, WEAK, STRONG):
        train(*recipe)
    assert "reaches chance" in cli("promote", "m", 1, "--json", status=3)["reason"]
    assert cli("promote", "m", 2, "--json")["champion"] == 2
    assert cli("promote", "m", "--dry-run", "--json").items() >= {"promoted": False, "champion": 2}.items()
    assert (
        "floor"
        in cli("promote", "m", "promotion.floors={sensitivity.ill: 0.999}", "--json", status=3)["reason"]
    )
    assert cli("promote", "m", "--json")["champion"] == 3
    assert "already" in cli("promote", "m/3", "--json", status=3)["reason"]
    assert "worse" in cli("promote", "m", 2, "--json", status=3)["reason"]
    assert cli("promote", "m", 1, "--force", "--reason", "a 'trial'; --", "--json")["champion"] == 1
    assert [cli("rollback", "m", "--json")["champion"] for _ in range(2)] == [3, 2]
    cli("rollback", "m", status=2)
    (model,) = cli("models", "--json")
    assert [entry["champion"] for entry in model["history"]] == [None, 2, 2, 3, 3, 3, 1, 3, 2]
    assert (model["history"][6]["forced"], model["aliases"]) == ("a 'trial'; --", {"champion": 2})


def test_force_needs_a_reason_and_never_passes_a_broken_model(train):
    train(*WEAK)
    morphotex.promote("m")
    train(*STRONG).file("model/data/bundle/arrays.npz").unlink()
    with pytest.raises(ConfigError, match="--reason"):
        morphotex.promote("m", force=True)
    decision = morphotex.promote("m", force=True, reason="trust me")
    assert (decision.promoted, decision.champion) == (False, 1)


def rewritten(file, change, source="clinic.csv"):
    change(pd.read_csv(source)).to_csv(file, index=False)
    return file


def swapped(table):
    return table.replace({"ill": "well", "well": "ill"})


def test_on_other_data_each_saved_model_answers_for_the_other_s_samples(train, workspace):
    train(*WEAK)
    morphotex.promote("m")
    train(*WEAK, on=clinic("more.csv", 1, n=300))
    reason = morphotex.promote("m").reason
    assert all(words in reason for words in ("not enough evidence", "on 500 samples", "lacks 200"))
    train(*STRONG, on="more.csv")
    assert morphotex.promote("m").champion == 3


@pytest.mark.parametrize("file", ["changed.csv", "clinic.csv"])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (swapped, "labels of 200 of the 200"),
        (lambda table: table[:24], "lacks 176 of the champion's 200"),
        (
            lambda table: table.rename(columns={"strong": "dose"}).assign(dose=table["strong"] * 2),
            "lacks 'strong'",
        ),
        (lambda table: swapped(pd.concat([table, pd.read_csv(clinic("new.csv", 1, 600))])), "labels of 200"),
    ],
)
def test_the_champion_s_recipe_on_spoilt_data_is_refused_with_the_cause(train, file, change, words):
    train(*STRONG)
    morphotex.promote("m")
    train(*STRONG, on=rewritten(file, change))
    decision = morphotex.promote("m")
    assert not decision.promoted
    assert words in decision.reason


def test_new_samples_whose_labels_contradict_the_champion_s_are_refused(train):
    train(*STRONG)
    morphotex.promote("m")
    train(*STRONG, on=rewritten("new.csv", swapped, clinic("new.csv", 1, 600)))
    assert "worse than the champion on the champion's own samples" in morphotex.promote("m").reason


def test_a_table_that_was_sorted_mended_and_added_to_in_place_gives_a_retraining(train):
    def updated(table):
        table = pd.concat([swapped(table[:2]), table[4:], pd.read_csv(clinic("new.csv", 1, 50))])
        return table.sort_values("noise")

    train(*STRONG)
    morphotex.promote("m")
    train(*STRONG, "seed=3", on=rewritten("clinic.csv", updated))
    decision = morphotex.promote("m")
    assert decision.promoted
    assert "retraining" in decision.reason
    assert "on 246 samples" in decision.reason


def test_probabilities_at_another_prevalence_need_not_be_shown_better(train):
    train(*STRONG)
    morphotex.promote("m")
    train(*STRONG, "task.prevalence={ill:0.1}")
    assert morphotex.promote("m").champion == 2


def test_a_column_that_helps_is_shown_to_on_the_same_rows(train):
    train(*STRONG, on=rewritten("few.csv", lambda table: table.drop(columns="strong")))
    morphotex.promote("m")
    train(*STRONG)
    assert "better than the champion" in morphotex.promote("m").reason


def test_another_seed_is_no_way_in_and_versions_not_put_forward_count_as_tries(train):
    train("classifier=naive_bayes")
    morphotex.promote("m")
    for seed in (1, 2):
        train("classifier=naive_bayes", f"seed={seed}")
    assert "a seed changes only luck" in morphotex.promote("m").reason
    train(*STRONG)
    assert "try 3" in morphotex.promote("m").reason


@pytest.fixture
def visits(workspace):
    """Four visits of each patient, which a model that remembers can tell only if they cross its folds."""
    table = pd.read_csv(clinic("visits.csv", 4, n=100))[["weak", "noise", "class"]].assign(flask=range(100))
    table = pd.concat([table] * 4).assign(noise=lambda rows: rows["noise"] + np.arange(400) / 1e5)
    table.to_csv("visits.csv", index=False)
    table.drop(columns="flask").to_csv("unnamed.csv", index=False)
    grouped = partial(morphotex.train, "visits.csv", name="m", label="class", group="flask")
    return grouped, partial(
        morphotex.train, "unnamed.csv", "data.infer_groups=false", name="m", label="class"
    )


def test_a_challenger_cannot_win_by_forgetting_the_champion_s_groups(visits):
    grouped, ungrouped = visits
    grouped("classifier=logistic")
    morphotex.promote("m", force=True, reason="the first")
    assert ungrouped("classifier=forest").record.score.value > 0.9
    assert "champion's groups" in morphotex.promote("m").reason


def test_a_champion_whose_folds_split_groups_is_scored_again_without_the_leak(visits):
    grouped, ungrouped = visits
    assert ungrouped("classifier=forest").record.score.value > 0.9
    morphotex.promote("m", force=True, reason="the first")
    grouped("classifier=logistic")
    reason = morphotex.promote("m").reason
    assert "on 400 samples" in reason
    assert "worse" not in reason


def test_images_that_were_added_and_renamed_give_a_retraining(workspace):
    texture_folder(workspace / "photos", count=12)
    morphotex.train("photos", "descriptor=lbp", name="m")
    morphotex.promote("m")
    for file in list((workspace / "photos").rglob("*.png")):
        file.rename(file.with_stem(f"{file.stem}_old"))
    texture_folder(workspace / "photos", count=3, seed=1)
    morphotex.train("photos", "descriptor=lbp", name="m")
    assert "retraining of the champion, and is not shown worse: +0.000 on 30" in morphotex.promote("m").reason


def test_a_score_not_to_be_relied_on_is_refused_and_marked_wherever_it_is_listed(train, cli):
    train(*STRONG, on=rewritten("leak.csv", lambda table: table.assign(ward=table["class"].str.len())))
    assert "Do not rely" in cli("promote", "m", "--json", status=3)["reason"]
    assert all("Do not rely: shortcut" in cli(command).out for command in ("models", "runs", "compare"))


def test_a_shortcut_in_the_test_data_refuses_as_it_does_in_the_training_data(workspace):
    texture_folder(workspace / "photos", count=12)
    morphotex.train("photos", "descriptor=lbp", name="m")
    texture_folder(workspace / "test", count=12, seed=1)
    assert morphotex.promote("m", test="test", dry_run=True).passed
    for file in min((workspace / "test").iterdir()).glob("*.png"):
        Image.open(file).save(file.with_suffix(".bmp"))
        file.unlink()
    assert morphotex.evaluate("m/1", "test").record.verdict.startswith("Do not rely")
    decision = morphotex.promote("m", test="test")
    assert not decision.promoted
    assert "Do not rely on this score on the test data (shortcut)" in decision.reason


OUTSIDE_FILE = """
from pathlib import Path
from morphotex.descriptors import LBP

class Mine(LBP):
    def describe(self, image, mask=None):
        return super().describe(image, mask)[:: int(Path("order.txt").read_text())]
"""


def test_a_model_fitted_on_features_that_its_files_no_longer_give_is_never_promoted(workspace):
    texture_folder(workspace / "photos", count=12)
    (workspace / "conf/descriptor").mkdir(parents=True)
    (workspace / "conf/descriptor/ordered.yaml").write_text("ordered:\n  _target_: ordered.Mine\n")
    (workspace / "ordered.py").write_text(OUTSIDE_FILE)
    for order in ("1", "-1"):
        (workspace / "order.txt").write_text(order)
        run = morphotex.train("photos", "descriptor=ordered", name="m")
        assert run.record.verdict.startswith("Do not rely") == (order == "-1")
    decision = morphotex.promote("m", force=True, reason="trust me")
    assert not decision.promoted
    assert "cache clear" in decision.reason


def test_test_data_must_be_new_to_both_models(train, workspace):
    train(*WEAK)
    morphotex.promote("m")
    train(*STRONG)
    with pytest.raises(InputError, match="was trained on 200"):
        morphotex.promote("m", test=shutil.copy("clinic.csv", "again.csv"), label="class")
    assert morphotex.promote("m", test=clinic(workspace / "site.csv", 2), label="class").champion == 2


def test_every_look_at_the_test_data_is_a_try(train):
    train(*STRONG)
    morphotex.promote("m")
    for recipe in (WEAK, ("classifier=naive_bayes",), (*STRONG, "select=columns", "select.exclude=[noise]")):
        train(*recipe)
    test = clinic("site.csv", 2, n=60)
    morphotex.evaluate("m/2", test)
    assert morphotex.promote("m", 3, test=test, dry_run=True).champion == 1
    assert "try 3" in morphotex.promote("m", 4, test=test, dry_run=True).reason
    edited = pd.read_csv(test, dtype=str)[15:]
    edited.loc[20, "class"] = "ill"
    edited.to_csv("edited.csv", index=False)
    assert "try 3" in morphotex.promote("m", 4, test="edited.csv", dry_run=True).reason
    assert "try " not in morphotex.promote("m", 4, test=clinic("other.csv", 3, n=60)).reason


def test_of_promotions_at_once_each_faces_the_champion_of_its_moment(train):
    train(*WEAK)
    morphotex.promote("m")
    for _ in range(3):
        train(*STRONG)
    with ThreadPoolExecutor(3) as pool:
        decisions = list(pool.map(lambda version: morphotex.promote("m", version), (2, 3, 4)))
    (winner,) = (decision.version for decision in decisions if decision.promoted)
    (model,) = morphotex.models()
    assert [entry["previous"] for entry in model["history"]] == [None, 1, winner, winner]


def test_a_crash_before_the_alias_moves_leaves_champion_and_history_matching(train):
    train(*WEAK)
    first = morphotex.promote("m")
    train(*STRONG)
    history = Workspace(".").registry.history("m")
    history.client.log_param(
        history.ledger, "decision.1", first.replace(version=2, previous=1, champion=2).model_dump_json()
    )
    (model,) = morphotex.models()
    assert model["aliases"]["champion"] == model["champion"] == model["history"][-1]["champion"] == 2


def test_a_long_decision_leaves_the_history_readable(train):
    train(*STRONG)
    first, history = morphotex.promote("m"), Workspace(".").registry.history("m")
    checks = [{"name": "floor", "passed": n != 150, "reason": "x" * 90} for n in range(200)]
    assert history.append(first.replace(promoted=False, checks=checks, reason="细" * 9000))
    assert morphotex.models()[0]["history"][1]["checks"][0]["passed"] is False


def test_a_challenger_must_know_the_champion_s_classes(train, workspace):
    train(*STRONG)
    morphotex.promote("m")
    pd.read_csv(clinic("other.csv", 3)).replace({"ill": "sick"}).to_csv("other.csv", index=False)
    train(*STRONG, on="other.csv")
    assert "class ill" in morphotex.promote("m").reason


def test_floors_given_at_training_hold_at_promotion(train):
    train(*WEAK, "promotion.floors={auc: 0.99}")
    assert "below the floor" in morphotex.promote("m").reason


def test_training_s_group_column_is_used_on_test_data(workspace):
    for file, seed in (("first.csv", 0), ("second.csv", 1)):
        pd.read_csv(clinic(file, seed)).assign(flask=np.arange(200) // 10).to_csv(file, index=False)
    morphotex.train("first.csv", *STRONG, name="m", label="class", group="flask")
    with pytest.raises(InputError, match="trained on all"):
        morphotex.evaluate("m/1", "second.csv")
    findings = morphotex.evaluate("m/1", clinic("third.csv", 2)).record.findings
    assert "groups_unknown" in [finding.kind for finding in findings]


def test_an_export_named_after_its_model_does_not_hide_the_champion(train):
    train(*WEAK)
    morphotex.export("m/1", "m")
    assert morphotex.load_model("m").recipe.stage("select")
    train(*STRONG)
    morphotex.promote("m")
    assert (
        morphotex.load_model("m").recipe.stage("select"),
        morphotex.load_model("./m").recipe.stage("select").name,
    ) == (None, "columns")


def test_an_unseen_category_in_test_data_is_reported_once(workspace):
    for file, seed, colours in (("first.csv", 0, ["red", "blue"]), ("second.csv", 1, ["red", "green"])):
        pd.read_csv(clinic(file, seed)).assign(colour=np.repeat(colours, 100)).to_csv(file, index=False)
    morphotex.train("first.csv", *STRONG, name="m", label="class")
    findings = morphotex.evaluate("m/1", "second.csv").record.findings
    assert [len(found.files) for found in findings if found.kind == "unseen_category"] == [100]
