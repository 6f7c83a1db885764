"""Boxes from the other ways in which a place is written down."""

from collections.abc import Sequence

import numpy as np

from morphotex.io.raster import TRANSPOSED
from morphotex.pixels import Box


def between(x1: float, y1: float, x2: float, y2: float) -> Box:
    """Return the box from one corner to the other."""
    return y1, x1, y2, x2


def cornered(x: float, y: float, width: float, height: float) -> Box:
    """Return the box of this size that starts at a point."""
    return y, x, y + height, x + width


def centred(x: float, y: float, width: float, height: float) -> Box:
    """Return the box of this size around a point."""
    return cornered(x - width / 2, y - height / 2, width, height)


def enclosing(coordinates: Sequence[float]) -> Box:
    """Return the upright box round the points x1, y1, x2, y2 and so on."""
    if len(coordinates) % 2 or not len(coordinates):
        raise ValueError("an outline needs an x and a y for each of its points")
    across, down = coordinates[::2], coordinates[1::2]
    return min(down), min(across), max(down), max(across)


def rotated(boxes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return the upright boxes round boxes that are turned about their centres, by radians either way."""
    sides = boxes[:, 2:] - boxes[:, :2]
    growth = sides * (np.abs(np.cos(angles)) - 1)[:, None] + sides[:, ::-1] * np.abs(np.sin(angles))[:, None]
    return boxes + np.hstack([-growth, growth]) / 2


def flipped(boxes: np.ndarray, axis: int, length: int) -> np.ndarray:
    """Return boxes as they lie in an image whose rows (axis 0) or columns are in reverse order."""
    boxes = boxes.copy()
    boxes[:, [axis, axis + 2]] = length - boxes[:, [axis + 2, axis]]
    return boxes


def upright(boxes: np.ndarray, orientation: int, size: tuple[int, int]) -> np.ndarray:
    """Turn boxes on a file's stored pixels as its EXIF orientation turns those, into an image of ``size``."""
    if orientation in TRANSPOSED:
        boxes = boxes[:, [1, 0, 3, 2]]
    if orientation in (2, 3, 6, 7):
        boxes = flipped(boxes, 1, size[1])
    return flipped(boxes, 0, size[0]) if orientation in (3, 4, 7, 8) else boxes
