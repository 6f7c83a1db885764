"""Whatever is deleted in MLflow, the champion serves, or the message says how to bring it back."""

import shutil

import pytest

import morphotex
from morphotex.errors import InputError, VerificationError
from tests.tracking.stores import client_of, collect_garbage
from tests.workflows.test_promote import STRONG, same_process  # noqa: F401

pytestmark = pytest.mark.usefixtures("same_process")
FORCE = {"force": True, "reason": "a test"}


def run_of(client, version):
    return client.get_model_version("m", version).run_id


def experiment(client, name):
    return client.get_experiment_by_name(name).experiment_id


DELETE = {
    "history": lambda c: c.delete_run(c.get_registered_model("m").tags["morphotex.history"]),
    "history's experiment": lambda c: c.delete_experiment(experiment(c, "Morphotex promotion history")),
    "history's tag": lambda c: c.delete_registered_model_tag("m", "morphotex.history"),
    "earlier version": lambda c: c.delete_model_version("m", "1"),
    "earlier run": lambda c: c.delete_run(run_of(c, "1")),
    "run": lambda c: c.delete_run(run_of(c, "2")),
    "experiment": lambda c: c.delete_experiment(experiment(c, "m")),
    "alias": lambda c: c.delete_registered_model_alias("m", "champion"),
    "version": lambda c: c.delete_model_version("m", "2"),
    "version's tag": lambda c: c.delete_model_version_tag("m", "2", "morphotex.bundle"),
    "model": lambda c: c.delete_registered_model("m"),
}
#: `mlflow gc` removes only runs and experiments.
COLLECTABLE = ("history", "history's experiment", "earlier run", "run", "experiment")
NEEDS_RESTORING = ("version", "version's tag", "model", "history's tag")


def answers(reference="m"):
    return [answer.probabilities for answer in morphotex.load_model(reference).predict("new.csv")]


@pytest.fixture
def client(served):
    return client_of(served)


@pytest.mark.parametrize(
    ("what", "collected"), [*((what, False) for what in DELETE), *((what, True) for what in COLLECTABLE)]
)
def test_the_champion_serves_or_the_message_restores_it(served, client, cli, what, collected):
    expected = answers("m/2")
    DELETE[what](client)
    if collected:
        collect_garbage(served)
    if what in NEEDS_RESTORING:
        assert "`morphotex restore m`" in cli("predict", "m", "new.csv", status=2).err
        assert cli("restore", "m", "--json")["restored"]
    assert answers() == expected
    (model,) = cli("models", "--json")
    assert model["champion"] == (4 if what.startswith("version") else 2)
    assert bool(model["problems"]) == (what not in NEEDS_RESTORING and "earlier" not in what)
    assert cli("runs").out
    if what in ("run", "experiment"):
        link = cli("verify", "m", "--json", status=3)["links"][-1]
        assert link["name"] == "run"
        assert ("removed for good by" if collected else "`morphotex restore m`") in link["message"]
    else:
        assert morphotex.verify("m")[-1].intact


@pytest.mark.parametrize("what", [each for each in DELETE if each != "earlier version"])
def test_restoring_gives_back_the_chain_and_the_history(client, what):
    first = answers("m/1")
    DELETE[what](client)
    assert morphotex.restore("m")
    assert morphotex.restore("m") == []
    assert morphotex.models("m")[0]["problems"] == []
    assert morphotex.verify("m")[-1].intact
    assert (morphotex.rollback("m").champion, answers()) == (1, first)


def test_a_model_comes_back_with_its_numbers_though_a_run_is_gone(served, client):
    expected = answers()
    for what in ("earlier run", "history's experiment", "model"):
        DELETE[what](client)
        if what == "earlier run":
            collect_garbage(served)
    morphotex.restore("m")
    (model,) = morphotex.models("m")
    assert ([each["version"] for each in model["versions"]], len(model["history"])) == ([2, 3], 2)
    assert answers() == expected


def test_a_deleted_model_s_history_does_not_pass_to_its_namesake(client):
    DELETE["model"](client)
    morphotex.train("clinic.csv", *STRONG, "evaluation.folds=2", name="m", label="class")
    DELETE["model"](client)
    morphotex.restore("m")
    (model,) = morphotex.models("m")
    assert (len(model["versions"]), model["history"], model["champion"]) == (1, [], None)


@pytest.mark.parametrize("collected", [False, True])
@pytest.mark.parametrize("what", ["history", "history's experiment"])
def test_decisions_are_still_recorded_when_the_history_was_deleted(served, client, what, collected):
    DELETE[what](client)
    if collected:
        collect_garbage(served)
        with pytest.raises(InputError, match=r"history .* was removed .* --force"):
            morphotex.rollback("m")
    assert morphotex.promote("m", 1, **FORCE).previous == 2
    assert morphotex.rollback("m").champion == 2
    (model,) = morphotex.models("m")
    assert (len(model["history"]), model["problems"]) == (2 if collected else 4, [])


@pytest.mark.parametrize("what", ["alias", "version", "run"])
def test_deleting_the_champion_is_no_way_past_the_gate(served, client, what):
    DELETE[what](client)
    collect_garbage(served)
    assert not morphotex.promote("m", 1).promoted
    assert morphotex.promote("m", 1, **FORCE).champion == 1


def test_a_champion_that_is_gone_with_its_spare_copy_can_be_replaced(served, client):
    DELETE["run"](client)
    collect_garbage(served)
    shutil.rmtree(".morphotex")
    with pytest.raises(VerificationError, match=r"removed for good.*backup"):
        answers()
    assert "only --force" in morphotex.promote("m", 3).reason
    assert morphotex.rollback("m").champion == 1


def test_a_rollback_passes_over_deleted_champions_and_says_so(client):
    morphotex.promote("m", 3, **FORCE)
    DELETE["version"](client)
    decision = morphotex.rollback("m")
    assert (decision.champion, "deleted in MLflow (2)" in decision.reason) == (1, True)
    with pytest.raises(InputError, match="no earlier champion"):
        morphotex.rollback("m")


def test_the_only_earlier_champion_is_restored_as_the_message_says(client, cli):
    first = answers("m/1")
    DELETE["earlier version"](client)
    assert "`morphotex restore m/1`" in cli("rollback", "m", status=2).err
    assert "m/4" in cli("restore", "m/1").out
    assert answers("m/4") == first


@pytest.mark.parametrize("with_run", [False, True])
def test_a_version_that_was_added_by_hand_is_never_taken_for_ours(served, client, cli, with_run):
    expected = answers()
    client.create_model_version("m", str(served / "elsewhere"), run_of(client, "1") if with_run else None)
    assert [version["version"] for version in cli("models", "--json")[0]["versions"]] == [1, 2, 3]
    assert morphotex.promote("m", dry_run=True).version == 3
    assert "added or changed in MLflow" in cli("verify", "m/4", status=2).err
    client.set_registered_model_alias("m", "champion", "4")
    assert "`morphotex restore m`" in cli("predict", "m", "new.csv", status=2).err
    cli("restore", "m")
    assert answers() == expected


def test_a_run_that_is_deleted_while_it_trains_ends_with_a_message(client, cli, monkeypatch):
    def delete(result, record, run_id, file):
        client.delete_run(run_id)

    monkeypatch.setattr("morphotex.workflows._recording.write_report", delete)
    failure = cli("train", "--data", "clinic.csv", "--label", "class", *STRONG, status=2).err
    assert ("deleted" in failure, "Traceback" in failure) == (True, False)
    assert len(cli("runs", "--json")) == 3
