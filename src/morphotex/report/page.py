"""Gather what a report shows, and write its HTML."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from morphotex.channels import COLOURS, channel_colours
from morphotex.errors import ImageError
from morphotex.planes import KEY as PLANES_KEY
from morphotex.plotting import Drawing
from morphotex.report.exhibit_plots import exhibit_plot
from morphotex.report.methods import Methods
from morphotex.report.pictures import data_uri, picture_uri
from morphotex.report.table_picture import table_svg
from morphotex.report.templating import template
from morphotex.study.cohort import COHORT, cohort
from morphotex.study.record import Record
from morphotex.study.result import Result
from morphotex.study.task import Presentation, build_task
from morphotex.writing import write_table

_WORST = 12
_PICTURE_SIDE = 256


def write_report(result: Result, record: Record, run_id: str, file: Path) -> None:
    """Write the report as ``file``, its plots beside it in ``plots/``, and their numbers as CSV."""
    plots = file.with_name("plots")
    plots.mkdir()

    def embedded(drawing: Drawing) -> dict[str, Any]:
        (plots / f"{drawing.name}.svg").write_bytes(svg := drawing.render())
        if drawing.table is not None:
            write_table(drawing.table, file.with_name(f"{drawing.name}.csv"))
        return vars(drawing) | {"uri": data_uri(svg, "image/svg+xml")}

    patients = cohort(result.dataset)
    write_table(patients.table, file.with_name(f"{COHORT}.csv"))
    (plots / f"{COHORT}.svg").write_bytes(picture := table_svg(patients.table))
    shown = build_task(result.recipe, result.model.catalog).presentation(result)
    page = template("report.html").render(
        record=record,
        result=result,
        run_id=run_id,
        at=lambda score: max(score, 0) * 100 / record.score.scale,  # Kappa may be negative.
        warnings=[finding for finding in result.findings if not finding.is_note],
        notes=[finding for finding in result.findings if finding.is_note],
        plots=[embedded(plot) for plot in shown.plots()],
        worst=list(_worst(shown)),
        exhibits=[
            (each, each.plot and len(each.table) and embedded(exhibit_plot(each))) for each in result.exhibits
        ],
        cohort=vars(patients) | {"uri": data_uri(picture, "image/svg+xml")},
        class_size=shown.class_size,
        key=shown.picture_key or (PLANES_KEY if result.dataset.decoding.shape else ""),
        channels={
            name: f"rgb({' '.join(f'{band:.0%}' for band in COLOURS[colour])})"
            for name, colour in channel_colours(result.dataset.decoding.channels).items()
        },
        wide=bool(result.dataset.decoding.shape),
        methods=Methods(result, record, shown),
    )
    file.write_text(page, encoding="utf-8", errors="replace")


def _worst(shown: Presentation) -> Iterator[dict[str, Any]]:
    side = _PICTURE_SIDE * (2 if shown.result.dataset.decoding.shape else 1)
    for row in shown.worst()[:_WORST]:
        outcome, sample, picture = shown.result.outcomes.loc[row], shown.result.shown(row), None
        # If the file went or changed during the run, the score stands without it.
        with suppress(ImageError):
            picture = sample.path and picture_uri(shown.picture(row), side)
        name = f"{sample.case}: {sample.id}" if sample.case else outcome["sample"]
        yield {"sample": name, "picture": picture, "caption": shown.caption(outcome)}
