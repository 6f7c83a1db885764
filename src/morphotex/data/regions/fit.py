"""Bring boxes into the pixels of the upright image, and check that they fit it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from morphotex.data.sample import Sample
from morphotex.errors import ImageError, InputError
from morphotex.io.annotations import geometry
from morphotex.io.annotations.entries import Annotations, Entry, Shape
from morphotex.io.images import decode_image, read_file, read_header
from morphotex.io.raster import TRANSPOSED

#: A box with a shorter side, in pixels, is a slip of the mouse.
LEAST_SIDE = 2

_BACKWARDS = "Boxes with a negative width or height were read as dragged backwards, in {}."
_TURNED = "Each turned box is replaced by the upright box round it, in {}."
_STORED = "The boxes were drawn without the EXIF orientation, and are turned with the image, in {}."
_UNDECIDED = (
    "The boxes are taken as drawn on the upright image, though {} have an EXIF orientation. If the tool "
    "showed them turned or mirrored, set data.regions_orientation=stored."
)

Drawn = Literal["auto", "upright", "stored"]


class Frame(NamedTuple):
    """An image's (rows, columns) when it is upright, and the EXIF orientation that makes it so."""

    size: tuple[int, int]
    orientation: int
    file: Path = Path()

    @classmethod
    def of(cls, sample: Sample) -> "Frame | None":
        try:
            header = read_header(read_file(file := Path(sample.path or "")))
        except ImageError:  # It is reported, and left out, with the other unreadable files.
            return None
        size = header.rows, header.columns
        return cls(size[::-1] if header.orientation in TRANSPOSED else size, header.orientation, file)

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation in TRANSPOSED else self.size

    def shown_by(self, stated: tuple[int, int] | None) -> Drawn:
        """Say on which pixels the boxes were drawn, if the size that their file states tells."""
        if self.size == self.stored_size or stated not in (self.size, self.stored_size):
            return "auto"
        return "upright" if stated == self.size else "stored"


def drawn_on(annotated: Iterable[tuple[Frame | None, Entry]]) -> Drawn:
    """Say whether a tool showed images upright or as stored, if those whose sides are swapped agree on it."""
    shown = {frame.shown_by(entry.size) for frame, entry in annotated if frame} - {"auto"}
    return shown.pop() if len(shown) == 1 else "auto"


class Fitted(NamedTuple):
    """Shapes in the image's own pixels, and those that are too small or lie outside it."""

    kept: list[Shape]
    tiny: list[Shape]
    outside: list[Shape]


def fit_boxes(
    image: str, entry: Entry, frame: Frame, annotations: Annotations, stated: Drawn, usual: Drawn
) -> Fitted:
    """Fit an entry's boxes, which were drawn as the user ``stated``, as its size shows, or as ``usual``."""
    drawn = next((each for each in (stated, frame.shown_by(entry.size), usual) if each != "auto"), "auto")
    size = frame.stored_size if drawn == "stored" else frame.size
    if entry.size and entry.size not in (frame.size, frame.stored_size):
        raise InputError(_wrong_size(image, frame.size, entry.size))
    shapes = [shape for shape in entry.shapes if shape.box]
    corners = np.array([shape.box for shape in shapes], dtype=float).reshape(-1, 2, 2)
    angles = np.array([shape.angle for shape in shapes])
    is_finite = np.isfinite(corners).all(axis=(1, 2)) & np.isfinite(angles)
    corners[~is_finite], angles[~is_finite] = 0, 0
    doubts = {
        _BACKWARDS: (corners[:, 0] > corners[:, 1]).any(),
        _TURNED: angles.any(),
        _STORED: frame.orientation > 1 and drawn == "stored",
        _UNDECIDED: frame.orientation > 1 and drawn == "auto",
    }
    entry.doubts.update(doubt for doubt, applies in doubts.items() if applies)
    scale = _pixels_a_micrometre(image, frame) if annotations.micrometres else 1
    boxes = (np.sort(corners, axis=1) * (size if annotations.fractional else scale)).reshape(-1, 4)
    boxes = geometry.rotated(boxes, angles)
    if annotations.upwards:
        boxes = geometry.flipped(boxes, 0, size[0])
    if drawn == "stored":
        boxes = geometry.upright(boxes, frame.orientation, frame.size)
    inside = boxes.clip(0, np.tile(frame.size, 2))
    whole, shown = (each[:, 2:] - each[:, :2] for each in (boxes, inside))
    outside = ~is_finite | (shown.prod(axis=1) < whole.prod(axis=1) / 4)
    tiny = (shown.round(2) < LEAST_SIDE).any(axis=1) & ~outside
    if annotations.points:
        outside, tiny = ~is_finite | (np.abs(boxes - inside) > 1).any(axis=1), np.zeros_like(tiny)
    fitted = [
        shape._replace(box=tuple(box)) for shape, box in zip(shapes, inside.round(2).tolist(), strict=True)
    ]
    return Fitted(
        *([fitted[row] for row in np.flatnonzero(rows)] for rows in (~tiny & ~outside, tiny, outside))
    )


def _pixels_a_micrometre(image: str, frame: Frame) -> np.ndarray:
    if not (spacing := decode_image(read_file(frame.file)).spacing):
        raise InputError(
            f"The points are in micrometres, but '{image}' does not say how large its pixels are. Divide the "
            "coordinates by the pixel size, and call the columns x and y."
        )
    return 1e-3 / np.array(spacing)


def _wrong_size(image: str, size: tuple[int, int], stated: tuple[int, int]) -> str:
    advice = (
        "It was turned since, or lost its EXIF orientation, or the export swapped width and height."
        if stated == size[::-1]
        else "It was resized or cropped since."
    )
    return (
        f"'{image}' is {size[1]} x {size[0]} pixels, but was annotated at {stated[1]} x {stated[0]}. "
        f"{advice} Use the images that were annotated, or export the regions again."
    )
