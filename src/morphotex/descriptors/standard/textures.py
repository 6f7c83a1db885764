"""Blocks that pool small neighbourhoods over the whole pyramid, so that zooming changes them little."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from math import ceil, sqrt

import cv2
import numpy as np

from morphotex.descriptors.patterns import CLBP
from morphotex.descriptors.standard.compass import DIRECTIONS, compass_planes, symmetries
from morphotex.descriptors.standard.moments import log_vector, pair_names, pooled_over_scales, upper_triangle
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace, blurred

_FLOOR = 1e-4
_MOST_PLACES = 2000
_CLBP = CLBP(points=8, radius=1, parts="CSM")
_PATCH = 5
_CELLS = tuple(f"cell{row}{column}" for row, column in product(range(3), repeat=2))


def _neighbourhoods(planes: np.ndarray, side: int, spacing: int) -> np.ndarray:
    """Return, as columns, the values of ``planes`` on side x side lattices spread evenly over the image."""
    reach = (side - 1) * spacing + 1
    rows, columns = (length - reach + 1 for length in planes.shape[1:])
    step = ceil(sqrt(rows * columns / _MOST_PLACES))
    windows = np.lib.stride_tricks.sliding_window_view(planes, (rows, columns), axis=(1, 2))
    return windows[:, ::spacing, ::spacing, ::step, ::step].reshape(len(planes) * side * side, -1)


def _unit(columns: np.ndarray, noise: float) -> np.ndarray:
    """Take contrast out of each column, but let those with less energy than ``noise`` fade."""
    return columns * (1 / np.sqrt(np.einsum("ij,ij->j", columns, columns) + noise))


def _cosines(side: int) -> np.ndarray:
    """Return the orthonormal two-dimensional cosine basis, a row a frequency."""
    waves = np.cos(np.pi * np.arange(side)[:, None] * (np.arange(side) + 0.5) / side)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    return np.kron(waves, waves)


def _texture(space: ScaleSpace) -> np.ndarray:
    # Rounding makes the pixels of a flat area tie, whatever the blur did to their last digits.
    return np.mean([_CLBP.describe(np.rint(level * 100)) for level in space.pyramid], axis=0)


def _texture_names() -> list[str]:
    return [column.name.split(".", 2)[2] for column in _CLBP.columns()]


@cache
def _whitening_filters() -> np.ndarray:
    """Return cosine filters that favour fine detail about as much as natural images lack it."""
    frequencies = np.hypot(*np.indices((_PATCH, _PATCH))).reshape(-1, 1)
    return (_cosines(_PATCH) * np.minimum(frequencies, 3) ** 1.3)[1:].astype(np.float32)


def _patches(space: ScaleSpace) -> np.ndarray:
    filtered = (_whitening_filters() @ _neighbourhoods(level[None], _PATCH, 1) for level in space.pyramid)
    units = (_unit(responses, 10) for responses in filtered)
    rectified = (cv2.threshold(np.vstack([unit, -unit]), 0, 0, cv2.THRESH_TOZERO)[1] for unit in units)
    return log_vector(pooled_over_scales(rectified), _FLOOR)


def _patch_names() -> list[str]:
    waves = [f"wave{down}{across}" for down, across in product(range(_PATCH), repeat=2)][1:]
    return pair_names([f"{wave}_{sign}" for sign in ("plus", "minus") for wave in waves])


def _edge_cells(space: ScaleSpace) -> list[np.ndarray]:
    """Return each level's compass planes, averaged over cells of two pixels a side."""
    return [np.array([cv2.pyrDown(plane) for plane in compass_planes(level)]) for level in space.pyramid]


def _root_sift(cells: np.ndarray, spacing: int) -> np.ndarray:
    """Return dense RootSIFT descriptors of only 3 x 3 cells."""
    return _unit(_neighbourhoods(np.sqrt(cells), 3, spacing), 1.35)


def _motifs(space: ScaleSpace) -> np.ndarray:
    """Average over the image's flips and quarter turns, as if each had been a training image."""
    orders, kept, repeats = _motif_orbits()
    covariance = pooled_over_scales(_root_sift(cells, 1) for cells in space.shared(_edge_cells))
    averaged = covariance[orders[:, :, None], orders[:, None, :]].mean(axis=0)
    return log_vector(averaged, _FLOOR)[kept] * np.sqrt(repeats)


@cache
def _motif_orbits() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the symmetries, one of each set of entries that they make equal, and the size of its set."""
    orders = symmetries(3)
    first, second = (orders[:, index] for index in upper_triangle(orders.shape[1]))
    orbit = (np.minimum(first, second) * orders.shape[1] + np.maximum(first, second)).min(axis=0)
    _, kept, repeats = np.unique(orbit, return_index=True, return_counts=True)
    return orders, kept, repeats


def _motif_names() -> list[str]:
    names = pair_names(_cell_names(DIRECTIONS))
    return [names[index] for index in _motif_orbits()[1]]


def _contours(space: ScaleSpace) -> np.ndarray:
    """Look twice as far as the motifs do, and ignore which side of an edge is the lighter."""
    unsigned = (
        np.array([blurred(plane, 0.6) for plane in cells[:4] + cells[4:]])
        for cells in space.shared(_edge_cells)
    )
    return log_vector(pooled_over_scales(_root_sift(cells, 2) for cells in unsigned), _FLOOR)


def _cell_names(directions: Iterable[str]) -> list[str]:
    return ["_".join(pair) for pair in product(directions, _CELLS)]


TEXTURE = Block(_texture, _texture_names, "histogram")
PATCHES = Block(_patches, _patch_names)
MOTIFS = Block(_motifs, _motif_names)
CONTOURS = Block(_contours, lambda: pair_names(_cell_names(DIRECTIONS[:4])))
