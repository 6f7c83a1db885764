"""The ``train`` and ``tune`` commands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import morphotex
from morphotex.cli import arguments as arg
from morphotex.cli.output import (
    Output,
    assignments,
    cell,
    data_line,
    finding_lines,
    interval,
    table,
    table_with_intervals,
)
from morphotex.writing import decimals, plain, to_json

if TYPE_CHECKING:
    from morphotex.tracking.runs import Run
    from morphotex.workflows.outputs import Outputs

_CLASS_METRICS = ("sensitivity", "specificity", "dice", "f1", "classifier_f1")
_MOST_COLUMNS = 12
_TRAIN = """Cross-validate a recipe, fit it on all the data, and register a model version.

A sweep makes one run each, on the same folds. With no --data, an embedded sample is used.

\b
Example:
  morphotex train --data photos --name waste descriptor=mltrp classifier=rvm,svm
"""
_TUNE = """Do as train does, with a search inside every fold.

Sweep syntax says what to search, and a plain value pins a parameter.

\b
Example:
  morphotex tune --data photos classifier=svm 'classifier.C=tag(log,interval(1,100))' search.trials=40
"""


def _command(job: str, description: str) -> Any:
    @arg.data_options(*arg.READING, "positive")
    def command(
        overrides: arg.Overrides = None,
        data: arg.Data = None,
        name: Annotated[str | None, typer.Option(help="The model's name; by default the data's.")] = None,
        config: Annotated[
            Path | None, typer.Option(help="A composed config, such as DVC's params.yaml.")
        ] = None,
        metrics: Annotated[Path | None, typer.Option(help="Also write the metrics here, for DVC.")] = None,
        json: arg.Json = False,
        **options: Any,
    ) -> Output:
        from morphotex.cli.bars import Bars
        from morphotex.workflows.outputs import Outputs
        from morphotex.workflows.workspace import Workspace

        outputs = Outputs(Workspace(Path()), [data, config, options.get("labels"), options.get("regions")])
        outputs.check(metrics)
        done = getattr(morphotex, job)(
            data, *overrides or (), name=name, config=config, progress=Bars(), **options
        )
        if metrics:
            outputs.write(metrics, _metrics(done))
        if isinstance(done, list):
            return Output(
                [run.to_dict() for run in done], [*_curve_lines(done, outputs), *_sweep_lines(done)]
            )
        return Output(done.to_dict(), run_lines(done))

    command.__name__, command.__doc__ = job, description
    return command


train = _command("train", _TRAIN)
tune = _command("tune", _TUNE)


def _metrics(done: "Run | list[Run]") -> bytes:
    def numbers(run: "Run") -> dict[str, Any]:
        score = run.record.score
        found = {name: m.value for name, m in run.record.overall.items()} | {
            "low": score.low,
            "high": score.high,
        }
        # DVC pins this file's hash, which must not hang on a processor's last digits.
        return {name: round(value, 3) for name, value in found.items()}

    content = (
        {run.record.settings.title: numbers(run) for run in done} if isinstance(done, list) else numbers(done)
    )
    return f"{to_json(content)}\n".encode()


def run_lines(run: "Run") -> Iterator[str]:
    """Tell a person what one run found."""
    record, recipe = run.record, run.record.settings.recipe
    yield (
        f"{record.name}/{run.version}: {record.settings.title}" if run.version else f"{record.name}: {recipe}"
    )
    yield from (data_line(vars(record.data)), "")
    rows: list[tuple[Any, ...]] = [
        (name, interval(metric), cell(metric["chance"], decimals(metric["chance"], metric["high"])))
        for name, metric in run.metrics.items()
    ]
    yield from (*table(["metric", "value (95% interval)", "chance"], rows), "")
    if per_class := plain(record.per_class()):
        names = [name for name in next(iter(per_class.values())) if name in _CLASS_METRICS]
        rows = [(label, *(interval(own[name]) for name in names)) for label, own in per_class.items()]
        yield from (*table(["class", *names], rows), "")
    for headline in record.tables.values():
        yield from (f"{headline.title}:", *table_with_intervals(headline.rows), "")
    if record.rules:
        yield from ("Rules of the final model:", *(f"  {rule}" for rule in record.rules), "")
    yield from finding_lines(record.findings)
    yield record.verdict
    if record.tuned:
        yield f"Chosen: {assignments(record.tuned)}"
    yield f"Run:    {run.run_id}"
    yield f"Report: {run.report}"


def _curve_lines(runs: "list[Run]", outputs: "Outputs") -> Iterator[str]:
    from morphotex.workflows.sweeps import join_exhibits

    keys = list(runs[0].record.settings.swept)
    folder = Path("sweeps", f"{runs[0].record.name}-{runs[0].run_id[:8]}")
    for joined in join_exhibits(runs, folder, outputs):
        exhibit, plot = joined.exhibit, joined.exhibit.plot
        assert plot is not None
        wide = exhibit.table.pivot_table(plot.y, keys, plot.x, sort=False).reset_index()
        if len(wide.columns) <= len(keys) + _MOST_COLUMNS:
            yield f"{exhibit.title}: {plot.y} by {plot.x}"
            yield from table([str(name) for name in wide], wide.itertuples(index=False))
        yield from (f"With intervals: {joined.table} and {joined.plot}", "")


def _sweep_lines(runs: "list[Run]") -> Iterator[str]:
    first = runs[0].record
    yield from (data_line(vars(first.data)), "")
    rows = [
        (
            f"{run.record.name}/{run.version}",
            run.record.settings.title,
            interval(run.metrics[run.record.main_metric]),
            None if (vectors := run.record.summary.get("vectors")) is None else int(vectors),
            run.record.costs["fit_seconds"],
            run.record.costs["predict_ms"],
            run.run_id[:8],
        )
        for run in runs
    ]
    yield from table(
        ["model", "recipe", f"{first.main_metric} (95% interval)", "vectors", "fit s", "predict ms", "run"],
        rows,
    )
    findings = {finding.message: finding for run in runs for finding in run.record.findings}
    yield from ("", *finding_lines(findings.values()))
    best = max(runs, key=lambda run: run.record.score.sign * run.record.score.value)
    yield f"Best, {best.record.name}/{best.version}: {best.record.verdict}"
    yield f"Report: {best.report}"
    yield "The best of several scores is a little too good; `morphotex compare` gives paired differences."
