"""Draw an exhibit's table as its `Plot` asks."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from morphotex.plotting import COLOURS, GREY, Drawing, inches, line_style, place_axes, short, words
from morphotex.study.result import Exhibit, Plot

_MOST_BARS = 50
_PANELS_ACROSS = 3


def exhibit_plot(exhibit: Exhibit) -> Drawing:
    """Return the plot of an exhibit that has one."""
    plot, table = exhibit.plot, exhibit.table
    assert plot is not None
    if plot.kind == "bars":
        table = table.head(_MOST_BARS)
        labels = [short(label, 60) for label in table[plot.x]]
        size, draw = (inches(labels) + 3, 0.7 + 0.22 * len(table)), partial(_bars, table, plot, labels)
    elif plot.panel:
        count = table[plot.panel].nunique()
        size = (2.9 * min(count, _PANELS_ACROSS) + 1.6, 2.6 * -(-count // _PANELS_ACROSS))
        draw = partial(_panels, table, plot)
    else:
        size, draw = (4.6, 3.2), partial(_one_panel, table, plot)
    return Drawing(exhibit.name, exhibit.title, exhibit.caption, size, draw)


def _bars(table: pd.DataFrame, plot: Plot, labels: list[str], figure: Figure) -> None:
    axes, rows = place_axes(figure, inches(labels)), np.arange(len(table))
    values = table[plot.y].to_numpy(float)
    if plot.low and plot.high:
        axes.hlines(rows, table[plot.low].to_numpy(float), table[plot.high].to_numpy(float), color=GREY)
        axes.plot(values, rows, "o", markersize=5, color=COLOURS[0])
    else:
        axes.barh(rows, values, color=COLOURS[0], height=0.6)
    for row in rows[np.isnan(values)]:
        axes.text(0.02, row, "undefined", color=GREY, va="center", transform=axes.get_yaxis_transform())
    axes.set_yticks(rows, labels)
    axes.set(xlabel=words(plot.y), ylim=(len(table) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=5)


def _one_panel(table: pd.DataFrame, plot: Plot, figure: Figure) -> None:
    axes = place_axes(figure, left=0.7)
    handles = _lines(axes, table, plot, _series(table, plot))
    axes.set(xlabel=words(plot.x), ylabel=words(plot.y))
    if plot.series:
        axes.legend(handles.values(), map(short, handles))


def _panels(table: pd.DataFrame, plot: Plot, figure: Figure) -> None:
    parts, handles = list(table.groupby(plot.panel, sort=False)), dict[Any, Any]()
    figure.set_layout_engine("constrained")
    across = min(len(parts), _PANELS_ACROSS)
    grid = figure.subplots(-(-len(parts) // across), across, sharey=True, squeeze=False).ravel()
    for axes, (name, part) in zip(grid, parts, strict=False):
        handles |= _lines(axes, part, plot, _series(table, plot))
        axes.set(title=short(name, 44), xlabel=words(plot.x))
    for axes in grid[len(parts) :]:
        axes.remove()
    figure.supylabel(words(plot.y), fontsize=9)
    figure.legend(list(handles.values()), [short(name) for name in handles], loc="outside right upper")


def _series(table: pd.DataFrame, plot: Plot) -> list[Any]:
    return list(table[plot.series].unique()) if plot.series else [""]


def _lines(axes: Any, table: pd.DataFrame, plot: Plot, series: list[Any]) -> dict[Any, Any]:
    handles = {}
    for index, name in enumerate(series):
        part, style = table[table[plot.series] == name] if plot.series else table, line_style(index)
        markers = {"marker": "o", "markersize": 3.5} if len(part) <= 40 or plot.kind == "points" else {}
        style |= {"linestyle": "none"} if plot.kind == "points" else {}
        (handles[name],) = axes.plot(part[plot.x], part[plot.y], **style, **markers)
        if plot.low and plot.high:
            ends = (part[end].to_numpy(float) for end in (plot.low, plot.high))
            axes.fill_between(part[plot.x], *ends, color=style["color"], alpha=0.13, linewidth=0)
    axes.locator_params(nbins=5)
    return handles
