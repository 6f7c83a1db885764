"""The one look of every plot, and how a plot becomes a file."""

import io
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
from matplotlib.figure import Figure

from morphotex.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

#: Okabe and Ito's palette, which people with the common kinds of colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#7a7a7a"
_DASHES = ("-", "--", ":", "-.")
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "legend.edgecolor": "#d9dee5",
    "legend.fontsize": 8,
    "lines.linewidth": 1.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "morphotex",
    # A class called "$5" is text, not mathematics.
    "text.parse_math": False,
}
_STYLE_IS_GLOBAL = threading.Lock()


@dataclass(frozen=True)
class Drawing:
    """A plot that is not yet drawn. ``size`` is in inches, and ``table`` holds its numbers."""

    name: str
    title: str
    caption: str
    size: tuple[float, float]
    draw: Callable[[Figure], None]
    table: "pd.DataFrame | None" = None

    def render(self, kind: str = "svg") -> bytes:
        content = io.BytesIO()
        with _STYLE_IS_GLOBAL, mpl.rc_context(_STYLE), warnings.catch_warnings():
            # Text stays text in SVG, so the reader's own fonts supply the glyphs that ours lacks.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(figsize=self.size)
            self.draw(figure)
            figure.savefig(content, format=kind, dpi=150, metadata={"Creator": "Morphotex"})
        return content.getvalue()


def plot_format(file: Path) -> str:
    """Return the kind of file that `Drawing.render` must give for this name."""
    kind = file.suffix.lower().lstrip(".")
    if kind not in ("svg", "png", "pdf"):
        raise InputError(f"Cannot tell the format of '{file}'. End its name in .svg, .png or .pdf.")
    return kind


def line_style(index: int) -> dict[str, Any]:
    """Return the look of the ``index``th series; past the last colour, the dashes change."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index // len(COLOURS) % len(_DASHES)],
    }


def place_axes(figure: Figure, left: float = 0.55, bottom: float = 0.45) -> Any:
    """Add axes with margins in inches. Measuring the labels instead would draw every plot twice."""
    width, height = figure.get_size_inches()
    return figure.add_axes(
        (left / width, bottom / height, 1 - (left + 0.15) / width, 1 - (bottom + 0.1) / height)
    )


def short(text: object, most: int = 22) -> str:
    """Cut a label in the middle, as names often differ only at their ends."""
    label = "".join(char if char.isprintable() else "?" for char in str(text))
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most + most // 2 :]}"


def inches(labels: list[str]) -> float:
    """Return room enough for the longest of these labels."""
    return 0.2 + 0.07 * max(map(len, labels), default=0)


def words(name: str) -> str:
    """Spell a metric or column for a reader."""
    spelled = {"auc": "AUC", "mcc": "MCC", "macro_f1": "macro F1", "ppv": "PPV", "npv": "NPV", "dice": "Dice"}
    spelled |= {"brier": "Brier score", "lr_positive": "LR+", "lr_negative": "LR−"}
    spelled |= {"mae": "MAE", "rmse": "RMSE", "r2": "R²"}
    spelled |= {"f1": "F1", "detection_f1": "detection F1", "classifier_f1": "classifier F1"}
    return spelled.get(name, name.replace("_", " "))
