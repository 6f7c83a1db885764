"""The ``predict`` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, cell, note, table
from morphotex.writing import decimals


@arg.data_options("masks", "roi", "regions", "labels", "case", "case_pattern", "channel_pattern", "encoding")
def predict(
    model: arg.ModelReference,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, folders or tables.")],
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write the rows to this .csv or .parquet; masks and outlines go in a folder beside it."
        ),
    ] = None,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain",
            help="Name the nearest training samples, and draw the regions of each image that mattered.",
        ),
    ] = False,
    json: arg.Json = False,
    **options: Any,
) -> Output:
    """Answer for each image, case or table row with a saved model.

    \b
    Example:
      morphotex predict waste new_photos --out answers.csv
    """
    from morphotex.workflows.predict import predict_files
    from morphotex.workflows.workspace import Workspace

    predictions = predict_files(Workspace(Path()), model, paths, out=out, explain=explain, **options)
    failed = [prediction for prediction in predictions if prediction.status == "error"]
    if failed:
        first = f"'{failed[0].sample}': {failed[0].message}"
        note(f"Error: {len(failed)} of {len(predictions)} inputs got no answer. {first}")
    if pictures := [p.details["picture"] for p in predictions if "picture" in p.details]:
        note(f"The pictures of the regions that mattered are in {Path(pictures[0]).parent}")
    rows = (
        (
            p.sample,
            cell(p.predicted, decimals(p.predicted)) if isinstance(p.predicted, float) else p.predicted,
            p.probabilities.get(str(p.predicted)),
            p.status,
            "; ".join(filter(None, [p.message, p.remark])),
        )
        for p in predictions
    )
    lines = (
        [f"Wrote {len(predictions)} rows to {out}"]
        if out
        else table(["sample", "predicted", "probability", "status", ""], rows)
    )
    return Output([prediction.to_dict() for prediction in predictions], lines, 2 if failed else 0)
