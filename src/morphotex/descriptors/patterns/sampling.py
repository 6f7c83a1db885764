"""Compare every pixel with a ring of neighbours.

Neighbour 0 lies east and the rest follow anticlockwise; bit p of a code belongs to neighbour p. Offsets
have five decimals, so bilinear weights times `UNIT` are whole numbers, and for images of up to 16 bits each
interpolated difference is exact in ``float64``: no tie is decided by rounding.

The kernels run along the image as one flat array, in which a neighbour is a fixed offset. A map of codes
therefore has the image's shape, and means nothing within `Ring.reach` of its edges.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from morphotex.jit import kernel

_STEPS = 100_000
#: One grey level, in the units of `_difference`.
UNIT = float(_STEPS**2)
#: Pixels handled together; their working arrays fit the first-level cache.
BLOCK = 1024
SQUARE = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


class Ring(NamedTuple):
    """``points`` neighbours on a circle, or the 8 corners and edge centres of a square."""

    radius: float
    points: int
    square: bool = False

    @property
    def reach(self) -> int:
        return math.ceil(self.radius)


class Taps(NamedTuple):
    """For each neighbour, the flat offsets and weights of the four pixels that it lies between."""

    offsets: np.ndarray
    weights: np.ndarray
    #: The flat number of the first pixel whose neighbours all exist.
    first: int


@lru_cache(maxsize=256)
def taps(ring: Ring, width: int) -> Taps:
    """Locate the ring in an image of ``width`` columns."""
    if ring.square:
        directions = np.array(SQUARE, float)
    else:
        angles = 2 * np.pi * np.arange(ring.points) / ring.points
        directions = np.column_stack([-np.sin(angles), np.cos(angles)])
    whole, part = np.divmod(np.rint(ring.radius * directions * _STEPS).astype(np.int64), _STEPS)
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    places = whole[:, None] + corners * (part[:, None] > 0)
    weights = np.where(corners, part[:, None], _STEPS - part[:, None]).prod(axis=2)
    return Taps(places @ (width, 1), weights.astype(np.float64), ring.reach * (width + 1))


def _located(grey: np.ndarray, ring: Ring) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    return grey.ravel(), *taps(ring, grey.shape[1])


def _level(threshold: float) -> float:
    return float(round(threshold * UNIT))


def sign_codes(grey: np.ndarray, ring: Ring) -> np.ndarray:
    """Return the map of codes whose bits say "neighbour >= centre"."""
    return _signs(*_located(grey, ring)).reshape(grey.shape)


def ternary_codes(grey: np.ndarray, ring: Ring, threshold: float) -> np.ndarray:
    """Return the maps for "neighbour >= centre + threshold" and "neighbour <= centre - threshold"."""
    return _ternary(*_located(grey, ring), _level(threshold)).reshape(2, *grey.shape)


def contrast_codes(grey: np.ndarray, ring: Ring, threshold: float) -> np.ndarray:
    """Return the map of codes whose bits say "neighbour and centre differ by at least threshold"."""
    return _contrasts(*_located(grey, ring), _level(threshold)).reshape(grey.shape)


def completed_codes(grey: np.ndarray, ring: Ring, zones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return CLBP's sign and magnitude maps; the mean difference is taken where ``zones`` is not 0."""
    located = _located(grey, ring)
    signs, mean = _signs_and_mean(*located, zones.ravel())
    return signs.reshape(grey.shape), _contrasts(*located, mean).reshape(grey.shape)


def averaged_codes(grey: np.ndarray, ring: Ring) -> np.ndarray:
    """Return BRINT's sign and magnitude maps, whose 8 bits each stand for an arc of neighbours."""
    return _arcs(*_located(grey, ring)).reshape(2, *grey.shape)


@kernel
def _neighbour(pixels: np.ndarray, start: int, offsets: np.ndarray, weights: np.ndarray) -> tuple[Any, ...]:
    """Return what `_difference` reads of one neighbour of the pixels from ``start`` on."""
    a, b, c, d = start + offsets[0], start + offsets[1], start + offsets[2], start + offsets[3]
    views = pixels[start:], pixels[a:], pixels[b:], pixels[c:], pixels[d:]
    return views, (weights[0], weights[1], weights[2], weights[3])


@kernel(fastmath={"contract"}, forceinline=True)
def _difference(neighbour: tuple[Any, ...], i: int) -> float:
    """Return a neighbour minus its centre, times `UNIT`."""
    (centres, a, b, c, d), (wa, wb, wc, wd) = neighbour
    centre = np.float64(centres[i])
    if wa == UNIT:
        return wa * (a[i] - centre)
    return wa * (a[i] - centre) + wb * (b[i] - centre) + wc * (c[i] - centre) + wd * (d[i] - centre)


@kernel(forceinline=True)
def _bit(condition: bool, place: int) -> Any:
    return np.uint32(1 << place) if condition else np.uint32(0)


@kernel
def _signs(pixels: np.ndarray, offsets: np.ndarray, weights: np.ndarray, first: int) -> np.ndarray:
    codes, end = np.zeros(pixels.size, np.uint32), pixels.size - first
    for start in range(first, end, BLOCK):
        out = codes[start : min(start + BLOCK, end)]
        for point in range(len(offsets)):
            neighbour = _neighbour(pixels, start, offsets[point], weights[point])
            for i in range(out.size):
                out[i] |= _bit(_difference(neighbour, i) >= 0, point)
    return codes


@kernel
def _contrasts(
    pixels: np.ndarray, offsets: np.ndarray, weights: np.ndarray, first: int, level: float
) -> np.ndarray:
    codes, end = np.zeros(pixels.size, np.uint32), pixels.size - first
    for start in range(first, end, BLOCK):
        out = codes[start : min(start + BLOCK, end)]
        for point in range(len(offsets)):
            neighbour = _neighbour(pixels, start, offsets[point], weights[point])
            for i in range(out.size):
                out[i] |= _bit(abs(_difference(neighbour, i)) >= level, point)
    return codes


@kernel
def _ternary(
    pixels: np.ndarray, offsets: np.ndarray, weights: np.ndarray, first: int, level: float
) -> np.ndarray:
    codes, end = np.zeros((2, pixels.size), np.uint32), pixels.size - first
    for start in range(first, end, BLOCK):
        upper, lower = codes[0, start : min(start + BLOCK, end)], codes[1, start:]
        for point in range(len(offsets)):
            neighbour = _neighbour(pixels, start, offsets[point], weights[point])
            for i in range(upper.size):
                difference = _difference(neighbour, i)
                upper[i] |= _bit(difference >= level, point)
                lower[i] |= _bit(difference <= -level, point)
    return codes


@kernel
def _signs_and_mean(
    pixels: np.ndarray, offsets: np.ndarray, weights: np.ndarray, first: int, zones: np.ndarray
) -> tuple[np.ndarray, float]:
    codes, end = np.zeros(pixels.size, np.uint32), pixels.size - first
    sizes, totals, count = np.empty(BLOCK), np.zeros(BLOCK), 0
    for start in range(first, end, BLOCK):
        out, zone = codes[start : min(start + BLOCK, end)], zones[start:]
        sizes[:] = 0
        for point in range(len(offsets)):
            neighbour = _neighbour(pixels, start, offsets[point], weights[point])
            for i in range(out.size):
                difference = _difference(neighbour, i)
                out[i] |= _bit(difference >= 0, point)
                sizes[i] += abs(difference)
        for i in range(out.size):
            totals[i] += sizes[i] * (zone[i] != 0)
            count += zone[i] != 0
    return codes, totals.sum() / (count * len(offsets))


@kernel
def _arcs(pixels: np.ndarray, offsets: np.ndarray, weights: np.ndarray, first: int) -> np.ndarray:
    codes, end = np.zeros((2, pixels.size), np.uint32), pixels.size - first
    length, block = len(offsets) // 8, BLOCK // 2
    sums, totals, sizes = np.empty(block), np.empty(block), np.empty((8, block))
    for start in range(first, end, block):
        signs, magnitudes = codes[0, start : min(start + block, end)], codes[1, start:]
        totals[:] = 0
        for arc in range(8):
            size = sizes[arc]
            sums[:] = 0
            size[:] = 0
            for point in range(arc * length, (arc + 1) * length):
                neighbour = _neighbour(pixels, start, offsets[point], weights[point])
                for i in range(signs.size):
                    difference = _difference(neighbour, i)
                    sums[i] += difference
                    size[i] += abs(difference)
            for i in range(signs.size):
                signs[i] |= _bit(sums[i] >= 0, arc)
                totals[i] += size[i]
        for arc in range(8):
            size = sizes[arc]
            for i in range(signs.size):
                magnitudes[i] |= _bit(8 * size[i] >= totals[i], arc)
    return codes
