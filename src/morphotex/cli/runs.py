"""The commands that list, compare, show and repeat runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

import morphotex
from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, interval, p_value, table, warning
from morphotex.cli.train import run_lines


@arg.data_options(*arg.READING)
def evaluate(
    model: arg.ModelReference,
    data: Annotated[Path, typer.Option(metavar="PATH", help="Labelled data that the model has not seen.")],
    overrides: arg.Overrides = None,
    json: arg.Json = False,
    **options: Any,
) -> Output:
    """Test a saved model on other labelled data, as a run.

    \b
    Example:
      morphotex evaluate waste --data other_site
    """
    from morphotex.cli.bars import Bars

    run = morphotex.evaluate(model, data, *overrides or (), progress=Bars(), **options)
    return Output(run.to_dict(), run_lines(run))


def runs(json: arg.Json = False) -> Output:
    """List the runs, newest first.

    \b
    Example:
      morphotex runs --json
    """
    listed = morphotex.runs()
    rows = [
        (
            run["run_id"][:8],
            run["started"][:16].replace("T", " "),
            run["kind"],
            run["status"],
            "/".join(str(part) for part in run["model"].values() if part),
            run["recipe"],
            run["metric"],
            interval(run),
            warning(run["doubts"]),
        )
        for run in listed
    ]
    header = [
        "run",
        "started (UTC)",
        "kind",
        "status",
        "model",
        "recipe",
        "metric",
        "value (95% interval)",
        "",
    ]
    return Output(listed, table(header, rows) if rows else ["There are no runs here yet."])


def compare(
    references: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Run ids or NAME/VERSION; by default all.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the scores, as .svg or .png.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as auc or sensitivity.CLASS; by default the main one."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write each figure here as SVG, and its numbers as CSV."),
    ] = None,
    positive: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="The class of the curves; by default that of training."),
    ] = None,
    by_name: Annotated[
        bool, typer.Option("--by-name", help="Pair samples of the same name, even if their images differ.")
    ] = False,
    json: arg.Json = False,
) -> Output:
    """Rank runs, with paired differences, costs and what tells them apart.

    \b
    Example:
      morphotex compare skin/1 skin/2 --metric auc --out figures
    """
    from morphotex.workflows.outputs import Outputs
    from morphotex.workflows.workspace import Workspace

    outputs = Outputs(Workspace(Path()))
    outputs.check(plot)
    comparison = morphotex.compare(
        *references or (), metric=metric, out=out, positive=positive, by_name=by_name
    )
    if plot:
        from morphotex.plotting import plot_format

        outputs.write(plot, comparison.drawing().render(plot_format(plot)))
    header = [
        "model",
        "run",
        "split",
        "recipe",
        "metric",
        "score (95% interval)",
        "",
        "difference",
        "p",
        "shared",
        "fit s",
        "predict ms",
        "kB",
        "settings",
    ]
    lines = [*table(header, map(_leaderboard_row, comparison.rows)), *comparison.notes]
    if comparison.files:
        lines.append(f"Wrote to {out}: {', '.join(file.name for file in comparison.files)}")
    return Output(comparison.to_dict(), lines)


def _leaderboard_row(row: dict[str, Any]) -> tuple[Any, ...]:
    costs, alone = row["costs"], "best" if row["paired"] else "unpaired"
    return (
        row["label"],
        row["run_id"][:8],
        row["data"]["split"][:6],
        row["recipe"],
        row["metric"],
        interval(row["score"]),
        warning(row["doubts"]),
        interval(row["difference"]) if row["difference"] else alone,
        p_value(row["difference"]["p"]) if row["difference"] else None,
        row["shared"],
        costs.get("fit_seconds"),
        costs.get("predict_ms"),
        round(costs["model_bytes"] / 1000) if "model_bytes" in costs else None,
        row["differs"],
    )


def report(
    run: arg.RunReference,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Copy the report here.")] = None,
    json: arg.Json = False,
) -> Output:
    """Say where a run's HTML report is, or copy it.

    \b
    Example:
      morphotex report waste/3 --out report.html
    """
    from morphotex.workflows.listing import run_named
    from morphotex.workflows.outputs import Outputs
    from morphotex.workflows.workspace import Workspace

    found = run_named(workspace := Workspace(Path()), run)
    if out:
        out = out / found.report.name if out.is_dir() else out
        Outputs(workspace).write(out, found.report.read_bytes())
    file = (out or found.report).resolve()
    return Output({"run_id": found.run_id, "report": file}, [str(file)])


def reproduce(run: arg.RunReference, data: arg.MovedData = None, json: arg.Json = False) -> Output:
    """Repeat a run from its recorded recipe, data version and folds.

    \b
    Example:
      morphotex reproduce waste/3
    """
    from morphotex.cli.bars import Bars

    again = morphotex.reproduce(run, data=data, progress=Bars())
    outcome = "the same as" if again.same else "NOT the same as"
    lines = [
        *run_lines(again.run),
        f"The predictions are {outcome} those of run {again.original.run_id[:8]}.",
    ]
    lines += [f"  {name}: {change}" for name, change in again.changed_packages().items()]
    return Output(again.to_dict(), lines, 0 if again.same else 3)
