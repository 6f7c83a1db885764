"""Blocks that say what lies where, on the image squashed to a small square."""

from functools import cache
from itertools import product

import cv2
import numpy as np

from morphotex.descriptors.standard.compass import DIRECTIONS, compass_planes
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace, blurred, derivative, polar
from morphotex.filters.geometry import resized

_SIDE = 64
_RINGS = 8
_CELLS = 8
_PROFILES = ("lightness", "spread", "edge", "outward", "alignment", "outward_share", "curvature", "blobs")


def _square(space: ScaleSpace) -> np.ndarray:
    return resized(space.pyramid[0], _SIDE, _SIDE)


@cache
def _ring_means() -> np.ndarray:
    """Return the (pixels, rings) matrix that averages each ring. The last takes in the corners."""
    ring = np.minimum((polar(_SIDE, _SIDE).radius.ravel() * _RINGS / 1.2).astype(int), _RINGS - 1)
    members = np.eye(_RINGS, dtype=np.float32)[ring]
    return members / members.sum(axis=0)


def _radial(space: ScaleSpace) -> np.ndarray:
    square = _square(space)
    relative = (square - square.mean()) / (square.std() + 0.5)
    smooth = blurred(square, 1)
    x, y = derivative(smooth, 1, 0), derivative(smooth, 0, 1)
    _, across, down = polar(_SIDE, _SIDE)
    edge, outward = np.sqrt(x * x + y * y), x * across + y * down
    curvature = derivative(smooth, 2, 0) + derivative(smooth, 0, 2)
    maps = [relative, relative**2, edge, outward, np.abs(outward), outward / (edge + 0.02)]
    profiles = np.reshape([*maps, curvature, np.abs(curvature)], (len(_PROFILES), -1)) @ _ring_means()
    profiles[[2, 3, 4, 6, 7]] /= edge.mean() + 0.01
    profiles[1] = np.sqrt(np.maximum(profiles[1] - profiles[0] ** 2, 0))
    profiles[4] /= profiles[2] + 0.01
    return profiles


@cache
def _cell_means() -> np.ndarray:
    """Return the (cells, pixels) matrix that shares each row or column between its two nearest cells."""
    places = (np.arange(_SIDE, dtype=np.float32) + 0.5) * _CELLS / _SIDE - 0.5
    shares = np.maximum(1 - np.abs(places - np.arange(_CELLS, dtype=np.float32)[:, None]), 0)
    return shares / shares.sum(axis=1, keepdims=True)


def _gradients(space: ScaleSpace) -> np.ndarray:
    """Return histograms of oriented gradients that keep their sign, and vote softly so as to bear shifts."""
    planes = np.array(list(compass_planes(blurred(_square(space), 0.7))))
    cells = _cell_means() @ planes @ _cell_means().T
    energy = cells.sum(axis=0)
    return cells / (cv2.blur(energy, (3, 3)) + 0.2 * energy.mean() + 1e-3)


RADIAL = Block(
    _radial, lambda: [f"{name}.ring{ring}" for name, ring in product(_PROFILES, range(_RINGS))], "numeric"
)
GRADIENTS = Block(
    _gradients,
    lambda: [f"{way}.row{row}.column{at}" for way, row, at in product(DIRECTIONS, *[range(_CELLS)] * 2)],
    "histogram",
)
