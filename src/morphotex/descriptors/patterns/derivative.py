"""Patterns of the derivatives round a pixel, on the 3 x 3 square."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.patterns.histograms import Margins, bins, histograms, voting_zones
from morphotex.descriptors.patterns.sampling import BLOCK, SQUARE, Ring, contrast_codes, taps
from morphotex.descriptors.support import plane_prefixes, planes
from morphotex.jit import kernel

_RING = Ring(1, 8, square=True)


@dataclass(eq=False, repr=False)
class _DerivativePattern(Descriptor):
    """One u2 histogram for each channel and pattern."""

    reach = "objects"
    name: ClassVar[str]
    margins: ClassVar[Margins]

    colour: bool = False

    def _histograms(self, grey: np.ndarray, zones: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _patterns(self) -> list[str]:
        raise NotImplementedError

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        channels = planes(image, self.colour)
        zones = voting_zones(channels[0], mask, self.margins, self.name)
        return np.concatenate([self._histograms(grey, zones).ravel() for grey in channels])

    def columns(self) -> Columns:
        names = (
            f"{prefix}{pattern}.{name}"
            for prefix in plane_prefixes(self.colour)
            for pattern in self._patterns()
            for name in bins(8, "u2").names
        )
        return block(self.name, "histogram", names)


class LDP(_DerivativePattern):
    """Local derivative patterns (Zhang et al. 2010): where the slope at 0°, 45°, 90° or 135° turns.

    236 values, or three times that with ``colour``.
    """

    name = "ldp"
    margins = (2, 2, 1, 2)

    def _histograms(self, grey: np.ndarray, zones: np.ndarray) -> np.ndarray:
        maps = (derivative_codes(grey, direction) for direction in range(4))
        return np.array([histograms(codes, zones, bins(8, "u2"), 1) for codes in maps])

    def _patterns(self) -> list[str]:
        return [f"slope_{angle}" for angle in (0, 45, 90, 135)]


def derivative_codes(grey: np.ndarray, direction: int) -> np.ndarray:
    """Return the map of LDP codes for the derivative towards neighbour ``direction``."""
    rows, columns = SQUARE[direction]
    ahead = np.roll(grey.ravel(), -(rows * grey.shape[1] + columns)).reshape(grey.shape)
    slopes = (grey > ahead).view(np.uint8) + (grey >= ahead)
    # Two slopes have a product of at most 0 if their signs differ, or if the centre's is level.
    codes = contrast_codes(slopes, _RING, 1)
    codes |= (slopes == 1).view(np.uint8) * np.uint8(255)
    return codes


class LTrP(_DerivativePattern):
    """Local tetra patterns (Murala, Maheshwari and Balasubramanian 2012).

    The signs of the derivatives at 0° and 90° give each pixel one of 4 directions. There is a histogram for
    each pair of a centre's and a neighbour's direction, and one for the gradient's magnitude: 767 values,
    or three times that with ``colour``.
    """

    name = "ltrp"
    margins = (2, 1, 1, 2)
    directions: ClassVar[int] = 4

    def _histograms(self, grey: np.ndarray, zones: np.ndarray) -> np.ndarray:
        count, width = self.directions, grey.shape[1]
        # The narrowest type in which squared derivatives are exact.
        sizes = np.empty(grey.size, np.int32 if grey.dtype == np.uint8 else np.float64)
        directions = _directions(grey.ravel(), width, count == 8, sizes)
        offsets, _, first = taps(_RING, width)
        tallies = _count_tetra(directions, sizes, zones.ravel(), offsets, first, count, bins(8, "u2").table)
        pairs, magnitudes = tallies[_other_directions(count)], tallies.trace()
        return np.vstack([pairs, magnitudes]) / max(magnitudes.sum(), 1)

    def _patterns(self) -> list[str]:
        pairs = np.argwhere(_other_directions(self.directions)) + 1
        return [*(f"direction_{centre}_to_{other}" for centre, other in pairs), "magnitude"]


class MLTrP(LTrP):
    """Modified local tetra patterns (Achuthan and Ayyallu Madangopal 2016).

    As `LTrP`, with a third derivative at 45° and so 8 directions: 3,363 values.
    """

    name = "mltrp"
    directions = 8


@cache
def _other_directions(count: int) -> np.ndarray:
    return ~np.eye(count, dtype=bool)


@kernel
def _directions(pixels: np.ndarray, width: int, diagonal: bool, sizes: np.ndarray) -> np.ndarray:
    """Return each pixel's direction, from 0, and write its squared gradient into ``sizes``."""
    directions = np.zeros(pixels.size, np.uint8)
    sizes[:width] = 0
    sizes[-1] = 0
    exact = sizes.dtype.type
    centres, east, north_east = pixels[width:], pixels[width + 1 :], pixels[1:]
    out, size = directions[width:], sizes[width:]
    for i in range(east.size):
        falls_east, falls_north = east[i] < centres[i], pixels[i] < centres[i]
        out[i] = (falls_east ^ falls_north) + 2 * falls_north + 4 * (diagonal & (north_east[i] < centres[i]))
    for i in range(east.size):
        centre = exact(centres[i])
        h, v, d = exact(east[i]) - centre, exact(pixels[i]) - centre, exact(north_east[i]) - centre
        size[i] = h * h + v * v + d * d * diagonal
    return directions


@kernel
def _count_tetra(
    directions: np.ndarray,
    sizes: np.ndarray,
    zones: np.ndarray,
    offsets: np.ndarray,
    first: int,
    count: int,
    table: np.ndarray,
) -> np.ndarray:
    """Return (centre's direction, neighbours' direction, bin) counts.

    A direction forms no pattern with itself, so that place counts the magnitude pattern.
    """
    tallies = np.zeros((count + 1, 8, 256 + 16), np.uint32)  # Padded, so that rows share no cache set.
    codes = np.empty((8, BLOCK), np.uint8)
    magnitudes, voters = np.empty(BLOCK, np.uint8), np.empty(BLOCK, np.uint8)
    for start in range(first, directions.size - first, BLOCK):
        length = min(BLOCK, directions.size - first - start)
        centres, size, zone = directions[start:], sizes[start:], zones[start:]
        magnitudes[:] = 0
        codes[:] = 0
        for point in range(8):
            bit = np.uint8(1 << point)
            their_size, theirs = sizes[start + offsets[point, 0] :], directions[start + offsets[point, 0] :]
            for i in range(length):
                magnitudes[i] |= bit if their_size[i] >= size[i] else np.uint8(0)
            for other in range(count):
                for i in range(length):
                    codes[other, i] |= bit if theirs[i] == np.uint8(other) else np.uint8(0)
        for other in range(count):
            for i in range(length):
                code, magnitude = codes[other, i], magnitudes[i]
                codes[other, i] = magnitude if centres[i] == np.uint8(other) else code
        for i in range(length):
            centre = centres[i]
            voters[i] = centre if zone[i] else np.uint8(count)
        for half in range(0, count, 4):
            for i in range(length):
                for other in range(4):
                    tallies[voters[i], np.uint8(half + other), codes[np.uint8(half + other), i]] += 1
    return _in_bins(tallies, table)


@kernel
def _in_bins(tallies: np.ndarray, table: np.ndarray) -> np.ndarray:
    count = len(tallies) - 1
    counts = np.zeros((count, count, 59))
    for centre in range(count):
        for other in range(count):
            for code in range(256):
                counts[centre, other, table[code]] += tallies[centre, other, code]
    return counts
