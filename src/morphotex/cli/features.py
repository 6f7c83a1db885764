"""The ``features`` command."""

from pathlib import Path
from typing import Annotated

import typer

import morphotex
from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, finding_lines, note


def features(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A folder of images; classes are optional.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .csv or .parquet to write.")],
    overrides: arg.Overrides = None,
    with_labels: Annotated[
        bool, typer.Option("--with-labels", help="Add the columns label and group.")
    ] = False,
    labels: arg.Labels = None,
    label: arg.Label = None,
    group: arg.Group = None,
    group_pattern: arg.GroupPattern = None,
    masks: arg.Masks = None,
    regions: arg.Regions = None,
    json: arg.Json = False,
) -> Output:
    """Write a table of named features, one row an image.

    An image that cannot be described is named and left out, and the exit status is then 2.

    \b
    Example:
      morphotex features photos --out features.csv 'descriptor=[lbp,glcm]'
    """
    from morphotex.cli.bars import Bars
    from morphotex.study.record import finding_summary

    options = arg.data_options(context)
    table = morphotex.features(
        path, *overrides or (), out=out, with_labels=with_labels, progress=Bars(), **options
    )
    findings = [finding_summary(finding) for finding in (*table.findings, *table.failures)]
    rows, columns = len(table.frame), len(table.features)
    document = {"out": out, "samples": rows, "features": columns, "findings": findings}
    for line in finding_lines(findings[: len(table.findings)]):
        note(line)
    if table.failures:
        message = "\n".join(failure.message for failure in table.failures)
        document["error"] = {"kind": "image", "message": message}
        note(f"Error: {message}")
    return Output(document, [f"Wrote {rows} rows of {columns} features to {out}"], 2 if table.failures else 0)
