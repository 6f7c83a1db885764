"""What a workspace holds: its runs and its models."""

from typing import Any

from morphotex.errors import MorphotexError
from morphotex.tracking.registry import Version
from morphotex.tracking.runs import Run, doubt_kinds, find_run, list_runs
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
        history = registry.history(each)
        listed.append(
            {
                "name": each,
                "champion": history.champion,
                "aliases": registry.aliases(each),
                "versions": [_version(version) for version in registry.versions(each)],
                "history": [decision.model_dump(exclude={"format"}) for decision in history.decisions],
            }
        )
    return listed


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
