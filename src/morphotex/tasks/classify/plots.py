"""The plots of a classifier's held-out predictions."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from morphotex.plotting import COLOURS, GREY, Drawing, line_style, place_axes, short
from morphotex.tasks.classify.scores import ClassScores
from morphotex.tasks.confusion import confusion_plot

_SQUARE = (3.6, 3.3)
_MOST_NAMED = 12
_MOST_POINTS = 400
_CALIBRATION = "On the diagonal, probabilities mean what they say at this data's prevalence."


def class_plots(scores: ClassScores, curves: list[Drawing]) -> list[Drawing]:
    """Return the confusion matrix, the ``curves``, and the precision-recall and calibration plots."""
    shown = scores.shown
    against = (
        "Each class against the rest." if len(shown) > 1 else f"For finding '{scores.classes[shown[0]]}'."
    )
    size = _SQUARE[0], _SQUARE[1] + 0.19 * _legend_rows(shown) + 0.05
    plots = [confusion_plot(scores.confusion(np.ones((1, len(scores.truth))))[0], scores.classes), *curves]
    if len(scores.present) > 1:
        precision = partial(_precision, scores, shown)
        plots.append(Drawing("precision_recall", "Precision and recall", against, size, precision))
    about = f"Of '{scores.classes[shown[0]]}'." if len(shown) == 1 else "Of the most probable class."
    calibration = partial(_calibration, scores, shown)
    return [*plots, Drawing("calibration", "Calibration", f"{about} {_CALIBRATION}", _SQUARE, calibration)]


def _unit_axes(figure: Figure, labels: tuple[str, str], *, diagonal: bool) -> Any:
    axes, ticks = place_axes(figure, bottom=0.45 + figure.get_figheight() - _SQUARE[1]), (0, 0.5, 1)
    axes.set(
        xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=ticks, yticks=ticks, xlabel=labels[0], ylabel=labels[1]
    )
    if diagonal:
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    return axes


def _precision(scores: ClassScores, shown: list[int], figure: Figure) -> None:
    axes, lines = _unit_axes(figure, ("recall", "precision"), diagonal=False), []
    for index, k in enumerate(shown):
        y, x, _ = precision_recall_curve(
            scores.truth == k, scores.probabilities[:, k], drop_intermediate=True
        )
        kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int))
        lines += axes.plot(x[kept], y[kept], drawstyle="steps-post", **line_style(index))
    if _legend_rows(shown):
        figure.legend(lines, [short(scores.classes[k], 20) for k in shown], loc="lower center", ncols=2)


def _legend_rows(shown: list[int]) -> int:
    return -(-len(shown) // 2) if 1 < len(shown) <= _MOST_NAMED else 0


def _calibration(scores: ClassScores, shown: list[int], figure: Figure) -> None:
    named = shown[0] if len(shown) == 1 else scores.probabilities.argmax(axis=1)
    given, right = scores.probabilities[np.arange(len(scores.truth)), named], scores.truth == named
    order = np.argsort(given, kind="stable")
    # Each point holds as much of the variance, or nearly all would lie at a rare class's lowest values.
    variance = np.cumsum((given * (1 - given) + 0.02)[order])
    points = np.clip(variance[-1] // 4, min(len(order), 2), 10)
    bins = np.unique(np.minimum(variance / variance[-1] * points // 1, points - 1), return_inverse=True)[1]
    said, seen = (np.bincount(bins, values[order]) / np.bincount(bins) for values in (given, right))
    axes = _unit_axes(figure, ("probability given", "share that were of the class"), diagonal=True)
    axes.plot(said, seen, marker="o", markersize=4, color=COLOURS[0])
