"""Blocks that say what lies where, on the image squashed to a small square."""

from functools import cache
from itertools import product

import numpy as np

from morphotex.descriptors.standard.compass import DIRECTIONS, compass_plane
from morphotex.descriptors.standard.convolution import blurred, derivatives, gradient
from morphotex.descriptors.standard.moments import mean_and_deviation
from morphotex.descriptors.standard.resampling import resize
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace, polar
from morphotex.jit import kernel

_SIDE = 64
_RINGS = 8
_CELLS = 8
_PROFILES = ("lightness", "spread", "edge", "outward", "alignment", "outward_share", "curvature", "blobs")


def _square(space: ScaleSpace) -> np.ndarray:
    return resize(space.lightness, np.empty((1, _SIDE, _SIDE), np.float32))


@cache
def _rings() -> tuple[np.ndarray, np.ndarray]:
    """Return the `polar` grid, and the (pixels, rings) matrix that averages each ring.

    The last ring takes in the corners.
    """
    grid = polar(_SIDE, _SIDE).reshape(4, -1)
    members = np.eye(_RINGS, dtype=np.float32)[np.minimum((grid[0] * _RINGS / 1.2).astype(int), _RINGS - 1)]
    return grid, members / members.sum(axis=0)


def _radial(space: ScaleSpace) -> np.ndarray:
    square = space.shared(_square)
    return _profiles(square[0], derivatives(blurred(square, 1.0)[0], 1.0, _SIDE, _SIDE), *_rings())


@kernel
def _profiles(square: np.ndarray, found: np.ndarray, grid: np.ndarray, ring_means: np.ndarray) -> np.ndarray:
    """Return the `_PROFILES`, given the square's `derivatives`."""
    (mean, deviation), lightness, slopes = (
        mean_and_deviation(square),
        square.reshape(-1),
        found.reshape((5, -1)),
    )
    maps = np.empty((len(_PROFILES), _SIDE * _SIDE), np.float32)
    for i in range(_SIDE * _SIDE):
        relative = (lightness[i] - np.float32(mean)) / np.float32(deviation + 0.5)
        x, y, curvature = slopes[0, i], slopes[1, i], slopes[2, i] + slopes[3, i]
        edge, outward = np.sqrt(x * x + y * y), x * grid[1, i] + y * grid[2, i]
        maps[0, i], maps[1, i], maps[2, i], maps[3, i] = relative, relative * relative, edge, outward
        maps[4, i], maps[5, i] = abs(outward), outward / (edge + np.float32(0.02))
        maps[6, i], maps[7, i] = curvature, abs(curvature)
    out, contrast = maps @ ring_means, mean_and_deviation(maps[2:3])[0] + 0.01
    for ring in range(_RINGS):
        for profile in (2, 3, 4, 6, 7):
            out[profile, ring] /= contrast
        out[1, ring] = np.sqrt(max(out[1, ring] - out[0, ring] * out[0, ring], 0.0))
        out[4, ring] /= out[2, ring] + 0.01
    return out


@cache
def _cell_means() -> np.ndarray:
    """Return the (pixels, cells) matrix that shares each row or column between its two nearest cells."""
    places = (np.arange(_SIDE, dtype=np.float32) + 0.5) * _CELLS / _SIDE - 0.5
    shares = np.maximum(1 - np.abs(places - np.arange(_CELLS, dtype=np.float32)[:, None]), 0)
    return (shares / shares.sum(axis=1, keepdims=True)).T.copy()


def _gradients(space: ScaleSpace) -> np.ndarray:
    return _oriented(gradient(blurred(space.shared(_square), 0.7)[0]), _cell_means())


@kernel
def _oriented(slopes: np.ndarray, cell_means: np.ndarray) -> np.ndarray:
    """Return histograms of oriented gradients that keep their sign, and vote softly so as to bear shifts."""
    plane = np.empty((_SIDE, _SIDE), np.float32)
    cells, energy = np.zeros((len(DIRECTIONS), _CELLS, _CELLS)), np.zeros((_CELLS, _CELLS), np.float32)
    for direction in range(len(DIRECTIONS)):
        compass_plane(slopes, direction, plane)
        across = plane @ cell_means
        for row in range(_CELLS):
            for column in range(_CELLS):
                total = np.float32(0)
                for line in range(_SIDE):
                    total += cell_means[line, row] * across[line, column]
                cells[direction, row, column] = total
                energy[row, column] += total
    floor, last = 0.2 * mean_and_deviation(energy)[0] + 1e-3, _CELLS - 1
    for row in range(_CELLS):
        for column in range(_CELLS):
            near = 0.0
            for y in range(row - 1, row + 2):
                for x in range(column - 1, column + 2):
                    near += energy[last - abs(last - abs(y)), last - abs(last - abs(x))]
            for direction in range(len(DIRECTIONS)):
                cells[direction, row, column] /= near / 9 + floor
    return cells


RADIAL = Block(
    _radial, lambda: [f"{name}.ring{ring}" for name, ring in product(_PROFILES, range(_RINGS))], "numeric"
)
GRADIENTS = Block(
    _gradients,
    lambda: [f"{way}.row{row}.column{at}" for way, row, at in product(DIRECTIONS, *[range(_CELLS)] * 2)],
    "histogram",
)
