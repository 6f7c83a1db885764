"""Blocks that pool small neighbourhoods over the whole pyramid, so that zooming changes them little."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from math import ceil, prod, sqrt

import numpy as np

from morphotex.descriptors.patterns import CLBP
from morphotex.descriptors.standard.compass import DIRECTIONS, compass_plane, symmetries
from morphotex.descriptors.standard.convolution import blurred, gradient, halve
from morphotex.descriptors.standard.joint_patterns import pooled_patterns
from morphotex.descriptors.standard.moments import add_level, log_vector, pair_names, pooled
from morphotex.descriptors.standard.pyramid import Pyramid, level
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace
from morphotex.jit import kernel

_FLOOR = 1e-4
_MOST_PLACES = 2000
_PATCH = 5
_CELLS = tuple(f"cell{row}{column}" for row, column in product(range(3), repeat=2))


@kernel
def _neighbourhoods(planes: np.ndarray, side: int, spacing: int) -> np.ndarray:
    """Return, as columns, the values of ``planes`` on side x side lattices spread evenly over the image."""
    (count, height, width), reach = planes.shape, (side - 1) * spacing
    step = ceil(sqrt((height - reach) * (width - reach) / _MOST_PLACES))
    rows, columns = ceil((height - reach) / step), ceil((width - reach) / step)
    corners = np.empty(rows * columns, np.uint32)
    for row in range(rows):
        for column in range(columns):
            corners[row * columns + column] = (row * width + column) * step
    values, table = planes.reshape(-1), np.empty((count * side * side, len(corners)), np.float32)
    for row in range(len(table)):
        plane, down, across = row // (side * side), row // side % side, row % side
        shifted = values[(plane * height + down * spacing) * width + across * spacing :]
        for i in range(len(corners)):
            table[row, i] = shifted[corners[i]]
    return table


@kernel(fastmath={"contract"})
def _normalise(table: np.ndarray, noise: float) -> None:
    """Take contrast out of each column, but let those with less energy than ``noise`` fade."""
    scales = np.zeros(table.shape[1], np.float32)
    for row in range(len(table)):
        for i in range(len(scales)):
            scales[i] += table[row, i] * table[row, i]
    for i in range(len(scales)):
        scales[i] = np.float32(1) / np.sqrt(scales[i] + np.float32(noise))
    for row in range(len(table)):
        for i in range(len(scales)):
            table[row, i] *= scales[i]


def _cosines(side: int) -> np.ndarray:
    """Return the orthonormal two-dimensional cosine basis, a row a frequency."""
    waves = np.cos(np.pi * np.arange(side)[:, None] * (np.arange(side) + 0.5) / side)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    return np.kron(waves, waves)


def _texture_names() -> list[str]:
    return [column.name.split(".", 2)[2] for column in CLBP(points=8, radius=1, parts="CSM").columns()]


@cache
def _whitening_filters() -> np.ndarray:
    """Return cosine filters that favour fine detail about as much as natural images lack it."""
    frequencies = np.hypot(*np.indices((_PATCH, _PATCH))).reshape(-1, 1)
    return (_cosines(_PATCH) * np.minimum(frequencies, 3) ** 1.3)[1:].astype(np.float32)


def _patches(space: ScaleSpace) -> np.ndarray:
    return log_vector(_patch_covariance(space.pyramid, _whitening_filters()), _FLOOR)


@kernel
def _patch_covariance(pyramid: Pyramid, filters: np.ndarray) -> np.ndarray:
    """Pool the positive and the negative part of each filter's response."""
    count, zero = len(filters), np.float32(0)
    means, products = np.zeros(2 * count), np.zeros((2 * count, 2 * count))
    for index in range(len(pyramid.shapes)):
        responses = filters @ _neighbourhoods(level(pyramid, index), np.int64(_PATCH), np.int64(1))
        _normalise(responses, 10.0)
        parts = np.empty((2 * count, responses.shape[1]), np.float32)
        for row in range(count):
            for i in range(parts.shape[1]):
                parts[row, i], parts[count + row, i] = (
                    max(responses[row, i], zero),
                    max(-responses[row, i], zero),
                )
        add_level(parts, means, products)
    return pooled(means, products, len(pyramid.shapes))


def _patch_names() -> list[str]:
    waves = [f"wave{down}{across}" for down, across in product(range(_PATCH), repeat=2)][1:]
    return pair_names([f"{wave}_{sign}" for sign in ("plus", "minus") for wave in waves])


def _edge_cells(space: ScaleSpace) -> Pyramid:
    """Return each level's compass planes, averaged over cells of two pixels a side."""
    halves = [(len(DIRECTIONS), (r + 1) // 2, (c + 1) // 2) for _, r, c in space.pyramid.shapes.tolist()]
    cells = Pyramid(np.empty(sum(map(prod, halves)), np.float32), np.array(halves))
    _fill_cells(space.pyramid, cells)
    return cells


@kernel
def _fill_cells(pyramid: Pyramid, cells: Pyramid) -> None:
    for index in range(len(pyramid.shapes)):
        slopes, out = gradient(level(pyramid, index)[0]), level(cells, index)
        plane = np.empty(slopes.shape[1:], np.float32)
        for direction in range(len(out)):
            compass_plane(slopes, direction, plane)
            halve(plane, out[direction])


@kernel
def _sift_covariance(cells: Pyramid, spacing: int, signed: bool) -> np.ndarray:
    """Pool dense RootSIFT descriptors of only 3 x 3 cells. Unless ``signed``, opposite directions are one."""
    count = len(DIRECTIONS) if signed else len(DIRECTIONS) // 2
    means, products = np.zeros(9 * count), np.zeros((9 * count, 9 * count))
    for index in range(len(cells.shapes)):
        planes = level(cells, index)
        roots = np.empty((count, planes.shape[1], planes.shape[2]), np.float32)
        values, flat = planes.reshape(-1), roots.reshape(-1)
        if not signed:
            opposite = values[len(flat) :]
            for i in range(len(flat)):
                flat[i] = values[i] + opposite[i]
            values = blurred(roots, 0.6).reshape(-1)
        for i in range(len(flat)):
            flat[i] = np.sqrt(values[i])
        table = _neighbourhoods(roots, np.int64(3), spacing)
        _normalise(table, 1.35)
        add_level(table, means, products)
    return pooled(means, products, len(cells.shapes))


def _motifs(space: ScaleSpace) -> np.ndarray:
    """Average over the image's flips and quarter turns, as if each had been a training image."""
    orders, kept, weights = _motif_orbits()
    covariance = _averaged(_sift_covariance(space.shared(_edge_cells), 1, True), orders)
    return log_vector(covariance, _FLOOR)[kept] * weights


@kernel
def _averaged(covariance: np.ndarray, orders: np.ndarray) -> np.ndarray:
    out = np.zeros(covariance.shape)
    for each in range(len(orders)):
        for row in range(len(out)):
            for column in range(len(out)):
                out[row, column] += covariance[orders[each, row], orders[each, column]] * (1 / len(orders))
    return out


@cache
def _motif_orbits() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the symmetries, one of each set of entries that they make equal, and the root of its size."""
    orders = symmetries(3)
    first, second = (orders[:, index] for index in np.triu_indices(orders.shape[1]))
    orbit = (np.minimum(first, second) * orders.shape[1] + np.maximum(first, second)).min(axis=0)
    _, kept, repeats = np.unique(orbit, return_index=True, return_counts=True)
    return orders, kept, np.sqrt(repeats)


def _motif_names() -> list[str]:
    names = pair_names(_cell_names(DIRECTIONS))
    return [names[index] for index in _motif_orbits()[1]]


def _contours(space: ScaleSpace) -> np.ndarray:
    """Look twice as far as the motifs do, and ignore which side of an edge is the lighter."""
    return log_vector(_sift_covariance(space.shared(_edge_cells), 2, False), _FLOOR)


def _cell_names(directions: Iterable[str]) -> list[str]:
    return ["_".join(pair) for pair in product(directions, _CELLS)]


TEXTURE = Block(lambda space: pooled_patterns(space.pyramid), _texture_names, "histogram")
PATCHES = Block(_patches, _patch_names)
MOTIFS = Block(_motifs, _motif_names)
CONTOURS = Block(_contours, lambda: pair_names(_cell_names(DIRECTIONS[:4])))
