"""The picture of one prediction: the image, the regions that mattered, and the nearest training images."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from morphotex.filters.geometry import Resize
from morphotex.model.prediction import Prediction
from morphotex.pixels import to_bytes, to_grey, to_rgb

_SIDE = 384
#: Images of this shape, such as a volume's planes, go below each other.
_WIDE = 2.5
_LONGEST_TITLE = 32
#: In log odds. Weaker evidence is drawn pale, so that noise does not look like a finding.
_FULL_COLOUR = 0.5


def draw_explanation(
    prediction: Prediction,
    image: np.ndarray,
    evidence: np.ndarray,
    nearest: Sequence[tuple[str, str, np.ndarray]],
) -> bytes:
    """Return a PNG. ``nearest`` holds the name, label and image of each training sample to show."""
    label = str(prediction.predicted)
    count, is_wide = 2 + len(nearest), _is_wide(image)
    figure = Figure(figsize=(6.4, 2.3 * count) if is_wide else (3 * count + 0.6, 3.6), layout="constrained")
    panels = figure.subplots(*((count, 1) if is_wide else (1, count)))
    shown = _shown(image)
    panels[0].imshow(shown)
    panels[1].imshow(to_rgb(to_grey(shown)))
    strongest = max(float(np.abs(evidence).max()), _FULL_COLOUR)
    smooth = cv2.resize(evidence, shown.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    heat = panels[1].imshow(smooth, cmap="RdBu_r", vmin=-strongest, vmax=strongest, alpha=0.55)
    figure.colorbar(heat, ax=panels[1], shrink=0.7, label="fall in log odds when hidden")
    for panel, (_, _, other) in zip(panels[2:], nearest, strict=True):
        panel.imshow(_shown(other))
    titles = [
        (Path(prediction.sample).name, f"{label}, {prediction.probabilities[label]:.1%}"),
        ("Regions that mattered", "red for the answer, blue against"),
        *((f"Trained as {known}", Path(name).name) for name, known, _ in nearest),
    ]
    for panel, lines in zip(panels, titles, strict=True):
        panel.set_axis_off()
        panel.set_title("\n".join(map(_shortened, lines)), fontsize=10, parse_math=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return content.getvalue()


def _is_wide(image: np.ndarray) -> bool:
    return bool(image.shape[1] >= _WIDE * image.shape[0])


def _shown(image: np.ndarray) -> np.ndarray:
    return to_rgb(to_bytes(Resize(_SIDE * (1 + (_is_wide(image))), keep_aspect=True).apply(image)))


def _shortened(text: str) -> str:
    text = text.encode(errors="replace").decode()
    half = _LONGEST_TITLE // 2
    return text if len(text) <= _LONGEST_TITLE else f"{text[:half]}…{text[1 - half :]}"
