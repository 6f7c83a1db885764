"""The ``predict`` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, note, table
from morphotex.errors import abridge


def predict(
    model: arg.ModelReference,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, folders or tables.")],
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write the rows to this .csv or .parquet; a segmenter's masks go in a folder beside it."
        ),
    ] = None,
    masks: arg.Masks = None,
    regions: arg.Regions = None,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain",
            help="Name the nearest training samples, and draw the regions of each image that mattered.",
        ),
    ] = False,
    json: arg.Json = False,
) -> Output:
    """Answer for each image or table row with a saved model.

    \b
    Example:
      morphotex predict waste new_photos --out answers.csv
    """
    from morphotex.workflows.predict import predict_files

    predictions = predict_files(model, paths, out=out, masks=masks, regions=regions, explain=explain)
    failed = [prediction for prediction in predictions if prediction.status == "error"]
    if failed:
        first = f"'{failed[0].sample}': {failed[0].message}"
        note(f"Error: {len(failed)} of {len(predictions)} inputs got no answer. {first}")
    if pictures := [p.details["picture"] for p in predictions if "picture" in p.details]:
        note(f"The pictures of the regions that mattered are in {Path(pictures[0]).parent}")
    rows = (
        (
            p.sample,
            p.predicted,
            p.probabilities.get(p.predicted or ""),
            p.status,
            "; ".join(filter(None, [p.message, _reason(p.details)])),
        )
        for p in predictions
    )
    lines = (
        [f"Wrote {len(predictions)} rows to {out}"]
        if out
        else table(["sample", "predicted", "probability", "status", ""], rows)
    )
    return Output([prediction.to_dict() for prediction in predictions], lines, 2 if failed else 0)


def _reason(details: dict[str, Any]) -> str:
    if boxes := details.get("boxes"):
        place = "x {left:.0f}-{right:.0f} y {top:.0f}-{bottom:.0f} ({score:.2f})"
        return abridge(place.format_map(box) for box in boxes)
    nearest = ", ".join(f"{each['sample']} ({each['label']})" for each in details.get("nearest", ()))
    return f"nearest: {nearest}" if nearest else details.get("rule", "")
