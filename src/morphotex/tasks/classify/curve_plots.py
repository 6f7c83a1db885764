"""The ROC and decision curves of one run or of several, each with its numbers."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from morphotex.data.targets import Classes
from morphotex.errors import ConfigError
from morphotex.model.prevalence import class_shares
from morphotex.plotting import GREY, Drawing, line_style, short
from morphotex.study.pairing import READER
from morphotex.study.task import Scored
from morphotex.tasks.classify.curves import (
    THRESHOLDS,
    decision_table,
    net_benefit,
    operating_point,
    roc_table,
)
from morphotex.tasks.classify.scores import ClassScores

_PANEL, _ACROSS = (3.6, 3.3), 3
_LEGEND_LINE = 0.175
#: Past this many classes, curves have no legend, bands or panels.
_MOST_NAMED = 12
_MARKERS = "s^DvPX*<>h"
_POLICIES = {"treat all": {"color": GREY, "linestyle": "--"}, "treat none": {"color": GREY, "linestyle": ":"}}


def curve_plots(runs: Sequence[Scored], positive: str | None) -> list[Drawing]:
    """Return the ROC curves and, if one class is sought, the decision curves."""
    scores = [ClassScores(run.outcomes, positive) for run in runs]
    if min(each.strata for each in scores) < 2:
        return []
    shown = [k for k in scores[0].shown if all(k in each.present for each in scores)]
    if not shown or (len(runs) > 1 and len(shown) > _MOST_NAMED):
        return []
    roc = _roc(runs, scores, shown)
    return [roc] if len(scores[0].shown) > 1 else [roc, _decision(runs, scores, shown[0])]


def _named(table: pd.DataFrame, series: str, kind: str, label: str) -> pd.DataFrame:
    return pd.concat(
        [pd.DataFrame({"series": series, "kind": kind, "class": label}, table.index), table], axis=1
    )


def _roc(runs: Sequence[Scored], scores: Sequence[ClassScores], shown: list[int]) -> Drawing:
    names, banded = [scores[0].classes[k] for k in shown], len(shown) <= _MOST_NAMED
    tables = [
        _named(
            roc_table(own.truth == k, own.probabilities[:, k], own.groups if banded else None),
            run.name,
            "model",
            name,
        )
        for run, own in zip(runs, scores, strict=True)
        for k, name in zip(shown, names, strict=True)
    ]
    readers = list(_reader_points(runs, names)) if banded else []
    table = pd.concat(tables + readers, ignore_index=True)
    by = "class" if len(runs) == 1 and len(shown) > 1 else "series"
    if by == "class":
        labels = [short(name, 20) for name in names]
    else:
        labels = [_with_area(run, names[0]) if len(shown) == 1 else run.name for run in runs]
    key = [(label, line_style(index)) for index, label in enumerate(labels) if banded]
    marks = dict(zip(table.loc[table["kind"] == "reader", "series"].unique(), cycle(_MARKERS)))
    key += [
        (short(name), {"marker": mark, "color": "black", "linestyle": "none"}) for name, mark in marks.items()
    ]
    page = _Page(len(shown) if by == "series" else 1, key, 2 if by == "class" else 1)
    caption = "Each class against the rest." if len(shown) > 1 else f"For finding '{names[0]}'."
    caption += " Bands hold the sensitivity at each specificity with 95% confidence." * banded
    return Drawing("roc", "ROC", caption, page.size, partial(_draw_roc, table, by, marks, page), table)


def _with_area(run: Scored, label: str) -> str:
    """Name a run with the area under its curve, which of two classes is the run's own AUC."""
    area, outcomes = run.metrics["auc"], run.outcomes
    if len(ClassScores(outcomes).classes) > 2:
        two = {name: np.where(outcomes[name] == label, "1", "0") for name in ("label", "predicted")}
        two |= {"group": outcomes["group"], "p_0": 1 - outcomes[f"p_{label}"], "p_1": outcomes[f"p_{label}"]}
        area = ClassScores(pd.DataFrame(two)).metrics()["auc"]
    return f"{run.name}\nAUC {area.value:.3f} ({area.low:.3f} to {area.high:.3f})"


def _reader_points(runs: Sequence[Scored], labels: list[str]) -> Iterator[pd.DataFrame]:
    """Yield each reader's point for each class. A reader of several runs' samples is taken from the first."""
    readers: dict[str, pd.DataFrame] = {}
    for run in runs:
        samples = run.samples[run.samples["fold"] >= 0]
        for column in (column for column in samples if column.startswith(READER)):
            calls = samples.assign(predicted=samples[column])[samples[column] != ""]
            readers.setdefault(column.removeprefix(READER), calls)
    for name, calls in readers.items():
        for label in labels:
            cases, called = (calls[column].to_numpy() == label for column in ("label", "predicted"))
            if cases.any() and not cases.all():
                point = operating_point(cases, called, calls["group"].to_numpy())
                yield _named(pd.DataFrame([point]), name, "reader", label)


def _draw_roc(table: pd.DataFrame, by: str, marks: dict[str, str], page: "_Page", figure: Figure) -> None:
    panels = list(table.groupby("class", sort=False)) if by == "series" else [("", table)]
    for axes, (label, panel) in zip(page.lay_out(figure), panels, strict=True):
        ends, ticks = (-0.02, 1.02), (0, 0.5, 1)
        axes.set(xlim=ends, ylim=ends, xticks=ticks, yticks=ticks, xlabel="1 − specificity")
        axes.set_ylabel(f"sensitivity for '{short(label)}'" if label else "sensitivity")
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
        colours = {}
        for index, (name, curve) in enumerate(panel[panel["kind"] == "model"].groupby(by, sort=False)):
            colours[name] = _banded_line(axes, 1 - curve["specificity"], curve, "sensitivity", index)
        for point in panel[panel["kind"] == "reader"].to_dict("records"):
            x, y, colour = (
                1 - point["specificity"],
                point["sensitivity"],
                colours[point[by]] if by == "class" else "black",
            )
            across = (1 - point["specificity_low"], 1 - point["specificity_high"])
            cross = (*across, np.nan, x, x), (y, y, np.nan, point["low"], point["high"])
            axes.plot(*cross, color=colour, linewidth=0.6)
            axes.plot(x, y, color=colour, marker=marks[point["series"]], markersize=5)


def _banded_line(axes: Any, x: pd.Series, curve: pd.DataFrame, y: str, index: int) -> str:
    style = line_style(index)
    axes.plot(x.to_numpy(), curve[y].to_numpy(), **style)
    if "low" in curve:
        ends = (curve[end].to_numpy() for end in ("low", "high"))
        axes.fill_between(x.to_numpy(), *ends, color=style["color"], alpha=0.13, linewidth=0)
    return str(style["color"])


def _decision(runs: Sequence[Scored], scores: Sequence[ClassScores], k: int) -> Drawing:
    shares, label, tables = _stated_shares(runs[0], scores[0]), scores[0].classes[k], []
    for run, own in zip(runs, scores, strict=True):
        worth = np.divide(shares, own.shares, out=np.ones(len(shares)), where=own.shares > 0)
        # Folds answer at the data's prevalence. A saved model's answers stay as users get them.
        odds = own.probabilities * (worth if run.is_study else 1)
        table = decision_table(own.truth == k, odds[:, k] / odds.sum(axis=1), own.groups, worth[own.truth])
        tables.append(_named(table, run.name, "model", label))
    for name, rate in zip(_POLICIES, (1, 0), strict=True):
        table = pd.DataFrame({"threshold": THRESHOLDS, "net_benefit": net_benefit(rate, rate, shares[k])})
        tables.append(_named(table, name, "policy", label))
    table = pd.concat(tables, ignore_index=True).assign(prevalence=shares[k])
    page = _Page(1, [*((run.name, line_style(n)) for n, run in enumerate(runs)), *_POLICIES.items()])
    caption = (
        f"The net benefit of acting on '{label}' from each probability, where {shares[k]:.1%} have it: true "
        "positives less false ones, which count by the threshold's odds. Bands are 95% at each threshold."
    )
    return Drawing(
        "decision_curve", "Decision curve", caption, page.size, partial(_draw_decision, table, page), table
    )


def _stated_shares(run: Scored, scores: ClassScores) -> np.ndarray:
    """Return the class shares of ``task.prevalence``, or else those of the data."""
    labels, shares = run.outcomes["label"].to_numpy(str), scores.shares.copy()
    # The data of a test may lack a class that the model's prevalence names.
    with suppress(ConfigError):
        wanted = getattr(run.task, "prevalence", None)
        shares[scores.present] = class_shares(Classes(labels, labels), wanted, run.task.positive)
    return shares


def _draw_decision(table: pd.DataFrame, page: "_Page", figure: Figure) -> None:
    (axes,), (label, prevalence) = page.lay_out(figure), table.loc[0, ["class", "prevalence"]]
    models = table[table["kind"] == "model"]
    for index, (_, curve) in enumerate(models.groupby("series", sort=False)):
        _banded_line(axes, curve["threshold"], curve, "net_benefit", index)
    for name, curve in table[table["kind"] == "policy"].groupby("series"):
        axes.plot(THRESHOLDS, curve["net_benefit"].to_numpy(), linewidth=1, **_POLICIES[str(name)])
    axes.set(
        xlim=(0, min(1, max(0.1, 10 * prevalence))),
        ylim=(-0.2 * prevalence, 1.05 * prevalence),
        xlabel=f"threshold probability of '{short(label)}'",
        ylabel=f"net benefit at a prevalence of {100 * prevalence:.3g}%",
    )
    axes.locator_params(nbins=4)


class _Page:
    """Panels above a legend. Room is counted in inches, as measuring labels would draw every plot twice."""

    def __init__(self, panels: int, key: Sequence[tuple[str, dict[str, Any]]], columns: int = 1) -> None:
        self.panels, self.across, self.columns = panels, min(panels, _ACROSS), columns
        self.key = [(_wrapped(label, 46 * self.across), style) for label, style in key]
        lines = sum(1 + 0.8 * label.count("\n") for label, _ in self.key)
        self.foot = _LEGEND_LINE * np.ceil(lines / columns) + 0.15
        self.size = _PANEL[0] * self.across, _PANEL[1] * -(-panels // self.across) + self.foot

    def lay_out(self, figure: Figure) -> list[Any]:
        """Add the legend, and return the panels."""
        if self.key:
            handles = [Line2D([], [], **style) for _, style in self.key]
            labels = [label for label, _ in self.key]
            figure.legend(handles, labels, loc="lower center", ncols=self.columns, frameon=False)
        places = (divmod(panel, self.across) for panel in range(self.panels))
        corners = ((0.7 + _PANEL[0] * x, self.size[1] - _PANEL[1] * (y + 1) + 0.45) for y, x in places)
        boxes = (np.array([*corner, 2.75, 2.75]) / np.tile(self.size, 2) for corner in corners)
        return [figure.add_axes(tuple(box)) for box in boxes]


def _wrapped(label: str, width: int) -> str:
    return "\n".join(textwrap.fill(short(line, 4 * width), width) for line in label.split("\n"))
