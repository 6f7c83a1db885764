"""Gather what a report shows, and write its HTML."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from morphotex.errors import ImageError
from morphotex.plotting import Drawing, words
from morphotex.report.exhibit_plots import exhibit_plot
from morphotex.report.methods import Methods
from morphotex.report.pictures import data_uri, picture_uri
from morphotex.study.record import Record
from morphotex.study.result import Result
from morphotex.study.task import Presentation, build_task
from morphotex.writing import plain

_WORST = 12
_PICTURE_SIDE = 256


def write_report(result: Result, record: Record, run_id: str, file: Path) -> None:
    """Write the report as ``file``, and its plots beside it in ``plots/``."""
    plots = file.with_name("plots")
    plots.mkdir()

    def embedded(drawing: Drawing) -> dict[str, Any]:
        (plots / f"{drawing.name}.svg").write_bytes(svg := drawing.render())
        return vars(drawing) | {"uri": data_uri(svg, "image/svg+xml")}

    shown = build_task(result.recipe, result.model.catalog).presentation(result)
    page = _template().render(
        record=record,
        result=result,
        run_id=run_id,
        warnings=[finding for finding in result.findings if not finding.is_note],
        notes=[finding for finding in result.findings if finding.is_note],
        plots=[embedded(plot) for plot in shown.plots()],
        worst=list(_worst(shown)),
        exhibits=[
            (each, each.plot and len(each.table) and embedded(exhibit_plot(each))) for each in result.exhibits
        ],
        key=shown.picture_key,
        methods=Methods(result, record, shown),
    )
    file.write_text(page, encoding="utf-8", errors="replace")


def _worst(shown: Presentation) -> Iterator[dict[str, Any]]:
    for row in shown.worst()[:_WORST]:
        outcome, sample, picture = shown.result.outcomes.loc[row], shown.result.shown(row), None
        # If the file went or changed during the run, the score stands without it.
        with suppress(ImageError):
            picture = sample.path and picture_uri(shown.picture(row), _PICTURE_SIDE)
        name = f"{sample.case}: {sample.id}" if sample.case else outcome["sample"]
        yield {"sample": name, "picture": picture, "caption": shown.caption(outcome)}


def _number(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or (isinstance(value, float | np.floating) and pd.isna(value)):
        return "–"
    if isinstance(value, float | np.floating):
        return f"{value:.3f}" if abs(float(value)) < 100 else f"{value:.0f}"
    return str(value)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("morphotex.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"words": words, "number": _number, "plain": plain, "data_uri": data_uri}
    return environment.get_template("report.html")
