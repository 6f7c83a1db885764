"""The ``features`` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import morphotex
from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, finding_lines, note


@arg.data_options(*(name for name in arg.READING if name not in ("columns", "site", "reader")))
def features(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A folder of images; classes are optional.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .csv or .parquet to write.")],
    overrides: arg.Overrides = None,
    with_labels: Annotated[
        bool, typer.Option("--with-labels", help="Add the columns label and group.")
    ] = False,
    json: arg.Json = False,
    **options: Any,
) -> Output:
    """Write a table of named features, one row per image.

    An image that cannot be described is named and left out, and the exit status is then 2.

    \b
    Example:
      morphotex features photos --out features.csv 'descriptor=[lbp,glcm]'
    """
    from morphotex.cli.bars import Bars

    table = morphotex.features(
        path, *overrides or (), out=out, with_labels=with_labels, progress=Bars(), **options
    )
    findings = [finding.to_dict() for finding in (*table.findings, *table.failures)]
    rows, columns = len(table.frame), len(table.features)
    document = {"out": out, "samples": rows, "features": columns, "findings": findings}
    for line in finding_lines(table.findings):
        note(line)
    if table.failures:
        message = "\n".join(failure.message for failure in table.failures)
        document["error"] = {"kind": "image", "message": message}
        note(f"Error: {message}")
    return Output(document, [f"Wrote {rows} rows of {columns} features to {out}"], 2 if table.failures else 0)
