import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import morphotex
from morphotex.errors import ConfigError, InputError
from morphotex.workflows.workspace import Workspace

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


@pytest.fixture
def same_process(monkeypatch):
    """Repeat the probe here; a fresh process for each decision would take most of these tests' time."""
    from morphotex.model.self_test import run_self_test
    from morphotex.workflows.loading import load_version

    def repeat(workspace, version):
        run_self_test(load_version(workspace, version).model, version.run.file("probe.npz"))

    monkeypatch.setattr("morphotex.workflows.verify._repeat_in_fresh_process", repeat)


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


def test_a_champion_from_other_data_is_trained_again_on_the_challenger_s_folds(train, workspace):
    train(*STRONG)
    morphotex.promote("m")
    more = clinic(workspace / "more.csv", 1, n=300)
    train(*WEAK, on=more)
    assert "worse than" in morphotex.promote("m").reason
    train(*STRONG, "seed=5")
    assert "not enough evidence" in morphotex.promote("m").reason
    train(*STRONG, on=more)
    assert morphotex.promote("m").champion == 4


def test_test_data_must_be_new_to_both_models(train, workspace):
    train(*WEAK)
    morphotex.promote("m")
    train(*STRONG)
    with pytest.raises(InputError, match="was trained on 200"):
        morphotex.promote("m", test=shutil.copy("clinic.csv", "again.csv"), label="class")
    assert morphotex.promote("m", test=clinic(workspace / "site.csv", 2), label="class").champion == 2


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
