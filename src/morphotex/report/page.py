"""Gather what a report shows, and write its HTML."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from morphotex.data.dataset import NOTES
from morphotex.errors import ImageError
from morphotex.model.features import FeatureStore
from morphotex.report.class_plots import class_plots
from morphotex.report.drawing import Drawing, words
from morphotex.report.exhibit_plots import exhibit_plot
from morphotex.report.methods import Methods
from morphotex.report.pictures import data_uri, picture_uri
from morphotex.study.loop import build_task
from morphotex.study.record import Record
from morphotex.study.result import Result
from morphotex.study.tasks.classify import class_scores

_WORST = 12
_PICTURE_SIDE = 256


def write_report(result: Result, record: Record, run_id: str, store: FeatureStore, file: Path) -> None:
    """Write the report as ``file``, and its plots beside it in ``plots/``."""
    plots = file.with_name("plots")
    plots.mkdir()

    def embedded(drawing: Drawing) -> dict[str, Any]:
        (plots / f"{drawing.name}.svg").write_bytes(svg := drawing.render())
        return vars(drawing) | {"uri": data_uri(svg, "image/svg+xml")}

    is_classifier, positive = bool(result.model.head.classes()), result.recipe.task.params.get("positive")
    page = _template().render(
        record=record,
        result=result,
        run_id=run_id,
        warnings=[finding for finding in result.findings if finding.kind not in NOTES],
        notes=[finding for finding in result.findings if finding.kind in NOTES],
        plots=[embedded(plot) for plot in class_plots(class_scores(result.outcomes), positive)]
        if is_classifier
        else [],
        worst=list(_worst(result, store)),
        exhibits=[
            (each, each.plot and len(each.table) and embedded(exhibit_plot(each))) for each in result.exhibits
        ],
        key=build_task(result.recipe, store.catalog).picture_key,
        methods=Methods(result, record),
    )
    file.write_text(page, encoding="utf-8", errors="replace")


def _worst(result: Result, store: FeatureStore) -> Iterator[dict[str, Any]]:
    task = build_task(result.recipe, store.catalog)
    for row in task.worst(result)[:_WORST]:
        outcome, picture = result.outcomes.loc[row], None
        if not result.dataset.table:
            with suppress(
                ImageError
            ):  # The file went or changed during the run; the score stands without it.
                picture = picture_uri(task.picture(store, result, row), _PICTURE_SIDE)
        yield {"sample": outcome["sample"], "picture": picture, "account": task.account(outcome)}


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
    environment.filters |= {"words": words, "number": _number, "data_uri": data_uri}
    return environment.get_template("report.html")
