"""Compare every pixel with a ring of neighbours.

Neighbour 0 lies east and the rest follow anticlockwise; bit p of a code belongs to neighbour p. Offsets
have five decimals, so bilinear weights times `UNIT` are whole numbers, and for images of up to 16 bits each
interpolated difference is exact in ``float64``: no tie is decided by rounding.

The kernels run along the image as one flat array, in which a neighbour is a fixed offset. A map of codes
therefore has the image's shape, and means nothing within `Ring.reach` of its edges.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from morphotex.jit import kernel

_STEPS = 100_000
#: One grey level, in the units of `differences`.
UNIT = float(_STEPS**2)
#: Pixels handled together; their working arrays fit the first-level cache.
BLOCK = 1024
SQUARE = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))

_NO_CODES = np.empty(0, np.uint32)
_NO_ZONES = np.empty(0, np.uint16)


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


def sign_codes(grey: np.ndarray, ring: Ring) -> np.ndarray:
    """Return the map of codes whose bits say "neighbour >= centre"."""
    codes = np.empty(grey.shape, np.uint32)
    _compare(grey.ravel(), *taps(ring, grey.shape[1]), 0.0, codes.ravel(), _NO_CODES, _NO_ZONES)
    return codes


def ternary_codes(grey: np.ndarray, ring: Ring, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the maps for "neighbour >= centre + threshold" and "neighbour <= centre - threshold"."""
    upper, lower = np.empty((2, *grey.shape), np.uint32)
    level = float(round(threshold * UNIT))
    _compare(grey.ravel(), *taps(ring, grey.shape[1]), level, upper.ravel(), lower.ravel(), _NO_ZONES)
    return upper, lower


def contrast_codes(grey: np.ndarray, ring: Ring, threshold: float) -> np.ndarray:
    """Return the map of codes whose bits say "neighbour and centre differ by at least threshold"."""
    codes = np.empty(grey.shape, np.uint32)
    level = float(round(threshold * UNIT))
    _compare(grey.ravel(), *taps(ring, grey.shape[1]), level, codes.ravel(), codes.ravel(), _NO_ZONES)
    return codes


def completed_codes(grey: np.ndarray, ring: Ring, zones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return CLBP's sign and magnitude maps; the mean difference is taken where ``zones`` is not 0."""
    signs = np.empty(grey.shape, np.uint32)
    total = _compare(grey.ravel(), *taps(ring, grey.shape[1]), 0.0, signs.ravel(), _NO_CODES, zones.ravel())
    return signs, contrast_codes(grey, ring, total / (UNIT * ring.points * np.count_nonzero(zones)))


def averaged_codes(grey: np.ndarray, ring: Ring) -> tuple[np.ndarray, np.ndarray]:
    """Return BRINT's sign and magnitude maps, whose 8 bits each stand for an arc of neighbours."""
    signs, magnitudes = np.zeros((2, *grey.shape), np.uint32)
    _compare_arcs(grey.ravel(), *taps(ring, grey.shape[1]), signs.ravel(), magnitudes.ravel())
    return signs, magnitudes


@kernel(fastmath={"contract"})
def differences(
    pixels: np.ndarray, start: int, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Write one neighbour minus its centre, times `UNIT`, for the pixels from ``start`` on."""
    centres, a = pixels[start:], pixels[start + offsets[0] :]
    if weights[0] == UNIT:
        for i in range(out.size):
            out[i] = UNIT * (np.float64(a[i]) - np.float64(centres[i]))
        return
    b, c, d = pixels[start + offsets[1] :], pixels[start + offsets[2] :], pixels[start + offsets[3] :]
    wa, wb, wc, wd = weights[0], weights[1], weights[2], weights[3]
    for i in range(out.size):
        centre = np.float64(centres[i])
        out[i] = wa * (a[i] - centre) + wb * (b[i] - centre) + wc * (c[i] - centre) + wd * (d[i] - centre)


@kernel(fastmath={"reassoc"})
def _total_size(values: np.ndarray, zones: np.ndarray) -> float:
    total = 0.0
    for i in range(values.size):
        total += abs(values[i]) * (zones[i] != 0)
    return total


@kernel
def _compare(
    pixels: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    first: int,
    level: float,
    upper: np.ndarray,
    lower: np.ndarray,
    zones: np.ndarray,
) -> float:
    """Fill ``upper``, and ``lower`` unless it is empty; given ``zones``, sum the differences' sizes there."""
    upper[:] = 0
    lower[:] = 0
    buffer = np.empty(BLOCK)
    total = 0.0
    for start in range(first, pixels.size - first, BLOCK):
        values = buffer[: min(BLOCK, pixels.size - first - start)]
        above, below = upper[start:], lower[start:]
        for point in range(len(offsets)):
            differences(pixels, start, offsets[point], weights[point], values)
            bit = np.uint32(1 << point)
            for i in range(values.size):
                above[i] |= bit if values[i] >= level else np.uint32(0)
            if lower.size:
                for i in range(values.size):
                    below[i] |= bit if values[i] <= -level else np.uint32(0)
            if zones.size:
                total += _total_size(values, zones[start:])
    return total


@kernel
def _compare_arcs(
    pixels: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    first: int,
    signs: np.ndarray,
    magnitudes: np.ndarray,
) -> None:
    length, block = len(offsets) // 8, BLOCK // 2
    buffer, sums, totals, sizes = np.empty(block), np.empty(block), np.empty(block), np.empty((8, block))
    for start in range(first, pixels.size - first, block):
        values = buffer[: min(block, pixels.size - first - start)]
        sign, magnitude = signs[start:], magnitudes[start:]
        totals[:] = 0
        for arc in range(8):
            size = sizes[arc]
            sums[:] = 0
            size[:] = 0
            for point in range(arc * length, (arc + 1) * length):
                differences(pixels, start, offsets[point], weights[point], values)
                for i in range(values.size):
                    sums[i] += values[i]
                    size[i] += abs(values[i])
            for i in range(values.size):
                sign[i] |= np.uint32(1 << arc) if sums[i] >= 0 else np.uint32(0)
                totals[i] += size[i]
        for arc in range(8):
            size = sizes[arc]
            for i in range(values.size):
                magnitude[i] |= np.uint32(1 << arc) if 8 * size[i] >= totals[i] else np.uint32(0)
