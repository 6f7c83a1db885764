"""The plots of held-out numbers."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from morphotex.plotting import COLOURS, GREY, Drawing, place_axes

_SIZE = (3.8, 3.3)
#: More points than this are drawn as a picture, so that the file stays small.
_MOST_POINTS = 1000


def number_plots(truth: np.ndarray, predicted: np.ndarray) -> list[Drawing]:
    """Return the plot of predicted against true values, and Bland and Altman's (1986)."""
    caption = "A point for each held-out sample. On the diagonal, the answer is right."
    against = partial(_against_true, truth, predicted)
    return [
        Drawing("predicted_against_true", "Predicted against true", caption, _SIZE, against),
        bland_altman(truth, predicted),
    ]


def bland_altman(truth: np.ndarray, predicted: np.ndarray, note: str = "") -> Drawing:
    differences = predicted - truth
    bias, reach = differences.mean(), 1.96 * differences.std(ddof=min(len(truth) - 1, 1))

    def draw(figure: Figure) -> None:
        axes = _points(figure, (truth + predicted) / 2, differences)
        axes.set(xlabel="mean of predicted and true", ylabel="predicted − true")
        for level, style in ((bias, "-"), (bias - reach, "--"), (bias + reach, "--")):
            axes.axhline(level, color=COLOURS[1], linewidth=1, linestyle=style)

    caption = (
        f"The bias is {bias:.3g}, and the 95% limits of agreement (dashed) are {bias - reach:.3g} and "
        f"{bias + reach:.3g}. {note}"
    )
    return Drawing("bland_altman", "Bland-Altman", caption.strip(), _SIZE, draw)


def _against_true(truth: np.ndarray, predicted: np.ndarray, figure: Figure) -> None:
    axes, ends = _points(figure, truth, predicted), [f([truth, predicted]) for f in (np.min, np.max)]
    axes.plot(ends, ends, color=GREY, linewidth=0.8, linestyle=":")
    axes.set(xlabel="true", ylabel="predicted")


def _points(figure: Figure, x: np.ndarray, y: np.ndarray) -> Any:
    """Draw each distinct point once, with an area that grows with its count."""
    axes, (points, counts) = place_axes(figure, left=0.75), np.unique([x, y], axis=1, return_counts=True)
    areas = 12 * counts * min(1, 30 / counts.max())
    axes.scatter(*points, areas, COLOURS[0], alpha=0.5, linewidths=0, rasterized=len(counts) > _MOST_POINTS)
    axes.ticklabel_format(scilimits=(-3, 5))
    return axes
