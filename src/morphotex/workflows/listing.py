"""What a workspace holds: its runs and its models."""

from collections.abc import Iterator
from typing import Any

from morphotex.errors import MorphotexError
from morphotex.tracking.history import CHAMPION, History
from morphotex.tracking.registry import Registry, Version
from morphotex.tracking.runs import Run, doubt_kinds, find_run, list_runs
from morphotex.tracking.tracker import is_deleted, restore_command
from morphotex.workflows.workspace import Location, Workspace
from morphotex.writing import plain


def runs(*, workspace: Location | None = None) -> list[dict[str, Any]]:
    """Return a summary of each run, newest first."""
    return list_runs(Workspace(workspace).tracker)


def run_named(workspace: Workspace, reference: str) -> Run:
    """Return a run by its id or the beginning of it, or the run behind a model version."""
    if "/" in reference or "@" in reference or reference in workspace.registry.names():
        return workspace.registry.resolve(reference).run
    return find_run(workspace.tracker, reference)


def models(name: str | None = None, *, workspace: Location | None = None) -> list[dict[str, Any]]:
    """Return each model, or the one named, with its versions, champion and promotion history."""
    registry = Workspace(workspace).registry
    listed = []
    for each in [name] if name else registry.names():
        history, versions = registry.history(each), registry.versions(each)
        listed.append(
            {
                "name": each,
                "champion": history.champion,
                "aliases": registry.aliases(each),
                "versions": [_version(version) for version in versions],
                "history": [decision.model_dump(exclude={"format"}) for decision in history.decisions],
                "problems": list(_problems(registry, history, versions)),
            }
        )
    return listed


def _problems(registry: Registry, history: History, versions: list[Version]) -> Iterator[str]:
    """Say what was deleted in MLflow that the model's service or its history rests on."""
    name, champion = history.name, next((each for each in versions if each.number == history.champion), None)
    if history.champion and not champion:
        yield registry.why_not(name, history.champion)
    elif champion and CHAMPION not in registry.aliases(name):
        yield f"{champion} is the champion, but lost that alias. Give it back with `{restore_command(name)}`."
    if champion and (deletion := champion.deletion()):
        yield deletion
    if history.is_lost:
        yield "The promotion history was removed by `mlflow gc`. The next promotion starts a new one."
    elif is_deleted(registry.tracker.run(history.ledger)):
        yield f"The promotion history was deleted in MLflow. Bring it back with `{restore_command(name)}`."


def _version(version: Version) -> dict[str, Any]:
    known = {"version": version.number, "run_id": version.run.run_id}
    try:
        record = version.run.record
    except MorphotexError as error:
        return (
            known | {"recipe": str(error), "doubts": []} | dict.fromkeys(("metric", "value", "low", "high"))
        )
    score = {key: plain(getattr(record.score, key)) for key in ("value", "low", "high")}
    return (
        known
        | {"recipe": record.settings.title, "metric": record.main_metric, "doubts": doubt_kinds(record)}
        | score
    )
