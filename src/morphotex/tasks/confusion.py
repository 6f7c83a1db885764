"""The plot of a confusion matrix."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from morphotex.plotting import Drawing, inches, place_axes, short


def confusion_plot(counts: np.ndarray, classes: Sequence[str]) -> Drawing:
    """Draw (true, predicted) ``counts``."""
    side = min(7.0, max(3.3, 1.3 + 0.36 * len(classes)))
    caption = "Counts, shaded by their share of each true class."
    return Drawing(
        "confusion", "Confusion matrix", caption, (side + 0.3, side), partial(_draw, counts, classes)
    )


def _draw(counts: np.ndarray, classes: Sequence[str], figure: Figure) -> None:
    names = [short(name, 20) for name in classes] if len(classes) <= 30 else []
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    tilted = inches(names) * len(names) > 2.6
    axes = place_axes(figure, inches(names) + 0.25, 0.3 + 0.75 * inches(names) if tilted else 0.45)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.set_xticks(
        range(len(names)),
        names,
        **({"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if tilted else {}),
    )
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true")
    for row, column in zip(*np.nonzero(counts), strict=True) if names else ():
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{counts[row, column]:.0f}", ha="center", va="center", color=colour)
