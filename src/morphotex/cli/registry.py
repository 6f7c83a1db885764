"""The commands of the model registry."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import morphotex
from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, interval, table, warning

if TYPE_CHECKING:
    from morphotex.tracking.history import Decision

_REFUSED = 3
_KEPT = {
    "keeps_rows": "It holds rows of the training table. Share it only as you would the table.",
    "keeps_feature_vectors": "It may hold the feature vectors of training images, but no pixel and no name.",
}


def models(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show this model alone.")] = None,
    json: arg.Json = False,
) -> Output:
    """List the models, their versions and their promotion history.

    \b
    Example:
      morphotex models waste
    """
    listed = morphotex.models(name)
    lines = [line for model in listed for line in ("", *_model_lines(model))][1:]
    return Output(listed, lines or ["There are no models here yet. Make one with `morphotex train`."])


def _model_lines(model: dict[str, Any]) -> Iterator[str]:
    rows = [
        (
            f"{model['name']}/{version['version']}",
            " ".join(alias for alias, number in model["aliases"].items() if number == version["version"]),
            version["recipe"],
            version["metric"],
            interval(version),
            warning(version["doubts"]),
            version["run_id"][:8],
        )
        for version in model["versions"]
    ]
    header = ["model", "alias", "recipe", "metric", "value (95% interval)", "", "run"]
    yield from table(header, rows) if rows else [f"{model['name']} has no version."]
    for entry in model["history"]:
        what = f"{entry['action']} {entry['version']}{'' if entry['promoted'] else ' refused'}"
        yield f"  {entry['time'][:19]}Z  {entry['user']}  {what}: {entry['reason']}"
    yield from (f"! {problem}" for problem in model["problems"])


@arg.data_options(*arg.READING)
def promote(
    name: arg.Name,
    rest: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[VERSION] [OVERRIDE]...", help="By default the newest; promotion.confidence=0.95."
        ),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Compare both saved models on this data.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Override the evidence; needs --reason.")] = False,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the history.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen; move no champion.")
    ] = False,
    data: arg.MovedData = None,
    exit_zero: Annotated[
        bool, typer.Option("--exit-zero", help="Exit 0 on a refusal; for pipelines.")
    ] = False,
    json: arg.Json = False,
    **options: Any,
) -> Output:
    """Make a version the champion, if the evidence supports it.

    \b
    Example:
      morphotex promote waste 3 --test other_site
    """
    from morphotex.cli.bars import Bars

    name, slash, number = name.partition("/")
    overrides = [number, *(rest or ())] if slash else rest or []
    version = int(overrides.pop(0)) if overrides and overrides[0].isdecimal() else None
    options |= {"test": test, "data": data, "force": force, "reason": reason, "dry_run": dry_run}
    output = _outcome(name, morphotex.promote(name, version, *overrides, progress=Bars(), **options))
    return replace(output, status=0) if exit_zero else output


def rollback(
    name: arg.Name,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the history.")] = None,
    json: arg.Json = False,
) -> Output:
    """Restore the previous champion.

    \b
    Example:
      morphotex rollback waste --reason "fails on the new camera"
    """
    return _outcome(name, morphotex.rollback(name, reason=reason))


def restore(
    model: Annotated[str, typer.Argument(metavar="NAME[/VERSION]", help="A model, or a deleted version.")],
    json: arg.Json = False,
) -> Output:
    """Bring back what was deleted of a model in MLflow.

    \b
    Example:
      morphotex restore waste
    """
    done = morphotex.restore(model)
    return Output({"restored": done}, done or [f"Nothing of {model} needs restoring."])


def _outcome(name: str, decision: "Decision") -> Output:
    standing = (
        f"{name}/{decision.champion} is the champion." if decision.champion else f"{name} has no champion."
    )
    headline = standing if decision.promoted else f"{name}/{decision.version} was not promoted; {standing}"
    document = decision.model_dump(include={"promoted", "passed", "champion", "reason", "version", "checks"})
    return Output(document, [headline, decision.reason], 0 if decision.passed else _REFUSED)


def verify(model: arg.ModelReference, data: arg.MovedData = None, json: arg.Json = False) -> Output:
    """Check the chain from a model to the images it was trained on.

    \b
    Example:
      morphotex verify waste/3
    """
    links = morphotex.verify(model, data=data)
    broken = None if links[-1].intact else links[-1].name
    document = {"verified": broken is None, "broken": broken, "links": [asdict(link) for link in links]}
    rows = [(link.name, "ok" if link.intact else "BROKEN", link.message) for link in links]
    return Output(document, table(["link", "state", ""], rows), _REFUSED if broken else 0)


def export(
    model: arg.ModelReference,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    keep_rows: Annotated[
        bool, typer.Option("--keep-rows", help="Export a model that holds rows of its training table.")
    ] = False,
    json: arg.Json = False,
) -> Output:
    """Write a model as a folder that predicts with no workspace, and holds no patient.

    \b
    Example:
      morphotex export waste waste-model
    """
    origin = morphotex.export(model, folder, keep_rows=keep_rows)
    lines = [f"Wrote {origin['name']}/{origin['version']} to {folder}"]
    return Output(origin | {"folder": folder}, lines + [line for key, line in _KEPT.items() if origin[key]])
