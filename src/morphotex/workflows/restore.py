"""Bring back what was deleted of a model in MLflow."""

from collections.abc import Iterator
from typing import Any

from morphotex.errors import InputError
from morphotex.study.gate import Check
from morphotex.tracking.history import CHAMPION, LEDGER_TAG, History
from morphotex.tracking.recovery import rebuild_model, register_again
from morphotex.tracking.registry import Registry
from morphotex.tracking.runs import registered_runs
from morphotex.tracking.tracker import is_deleted
from morphotex.workflows.promote import decide, record
from morphotex.workflows.workspace import Location, Workspace


def restore(model: str, *, workspace: Location | None = None) -> list[str]:
    """Restore a model's experiment, runs, history, entry and champion, and say what was done.

    ``NAME/3`` also restores that version. MLflow gives a version that was deleted a new number.
    """
    name, _, number = model.partition("/")
    if number and not number.isdecimal():
        raise InputError(f"'{model}' is neither NAME nor NAME/VERSION.")
    registry = Workspace(workspace).registry
    runs = registered_runs(registry.tracker, name)
    done = list(_experiment(registry, name))
    if runs and LEDGER_TAG not in getattr(registry.entry(name), "tags", {}):
        rebuild_model(registry, name, runs)
        done.append(f"Registered '{name}' again.")
    if done and not registry.entry(name):
        return done
    history = registry.history(name)
    done += _runs(registry, history)
    if number and int(number) != history.recorded_champion and not registry.find(name, int(number)):
        again = _version(registry, name, int(number), runs)
        done.append(f"Registered the run of version {number} again, as {name}/{again}.")
    done += _champion(registry, history, runs)
    history.read()
    if history.champion and not done and (loss := registry.resolve(name).deletion()):
        raise InputError(loss)
    return done


def _experiment(registry: Registry, name: str) -> Iterator[str]:
    found = None if registry.tracker.is_empty else registry.tracker.client.get_experiment_by_name(name)
    if found and found.lifecycle_stage != "active":
        registry.tracker.client.restore_experiment(found.experiment_id)
        yield f"Restored the experiment '{name}', with its runs."


def _runs(registry: Registry, history: History) -> Iterator[str]:
    wanted = {version.run.run_id: f"the run of {version}" for version in registry.versions(history.name)}
    for run_id, what in (wanted | {history.ledger: "the promotion history"}).items():
        if (run := registry.tracker.run(run_id)) and is_deleted(run):
            registry.tracker.undelete(run)
            yield f"Restored {what}."


def _version(registry: Registry, name: str, number: int, runs: dict[int, Any]) -> int:
    if number not in runs:
        raise InputError(registry.why_not(name, number))
    registry.tracker.undelete(runs[number])
    return register_again(registry, name, runs[number].info.run_id)


def _champion(registry: Registry, history: History, runs: dict[int, Any]) -> Iterator[str]:
    name, client = history.name, registry.tracker.client
    alias, recorded = registry.aliases(name).get(CHAMPION), history.recorded_champion
    if alias is not None and registry.find(name, alias):
        return
    if recorded is None:
        if alias is not None:
            client.delete_registered_model_alias(name, CHAMPION)
            yield f"Took the alias '{CHAMPION}' from version {alias}, which Morphotex did not register."
    elif registry.find(name, recorded):
        client.set_registered_model_alias(name, CHAMPION, str(recorded))
        yield f"Gave the alias '{CHAMPION}' back to {name}/{recorded}."
    else:
        again = _version(registry, name, recorded, runs)
        reason = f"It is version {recorded}, the champion, which was deleted in MLflow."
        decision = decide("promote", again, history, [Check("restored", True, reason)], None)
        # It takes the deleted version's place in the line of champions, and does not follow it.
        if record(registry, history, decision.replace(previous=None)):
            yield f"Registered the champion's run again, as {name}/{again}, which is the champion."
