"""From maps of codes to histograms.

A map of **zones** says where each pixel votes: 0 is nowhere, and z is histogram z - 1. It carries the
border, the mask, the cells and any joint variable alike.
"""

from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from morphotex.descriptors.patterns.bits import ones, turned
from morphotex.descriptors.support import object_pixels
from morphotex.errors import ConfigError, ImageError
from morphotex.jit import kernel
from morphotex.pixels import require_size

Mapping = Literal["raw", "u2", "ri", "riu2"]
#: How far a pattern reads (above, left of, below, right of) its centre.
Margins = tuple[int, int, int, int]

_MOST_POINTS = {"raw": 12, "ri": 16, "u2": 32, "riu2": 32}
_NON_UNIFORM_KEY = 33 * 32


class Bins(NamedTuple):
    """The bin of each code. Long codes are looked up by their `_uniform_keys` instead."""

    table: np.ndarray
    names: list[str]
    points: int
    keyed: bool = False

    def keys(self, codes: np.ndarray) -> np.ndarray:
        """Return what to look up in ``table``, overwriting ``codes``."""
        if self.keyed:
            _uniform_keys(codes.ravel(), self.points)
        return codes


@cache
def bins(points: int, mapping: Mapping) -> Bins:
    """Return the bins of codes of ``points`` bits, in ascending order of code."""
    if points > _MOST_POINTS[mapping]:
        raise ConfigError(
            f"The mapping '{mapping}' takes 4 to {_MOST_POINTS[mapping]} points, not {points}. "
            "Use fewer points, or the mapping 'riu2'."
        )
    if mapping in ("u2", "riu2"):
        return _uniform_bins(points, mapping)
    codes = np.arange(1 << points)
    if mapping == "ri":
        codes = np.min([_rotated(codes, steps, points) for steps in range(points)], axis=0)
    kept, table = np.unique(codes, return_inverse=True)
    return Bins(table.astype(np.uint16), [f"{code:0{points}b}" for code in kept], points)


def _rotated(codes: np.ndarray, steps: np.ndarray | int, points: int) -> np.ndarray:
    return ((codes << steps) | (codes >> (points - steps))) & ((1 << points) - 1)


def _uniform_bins(points: int, mapping: Mapping) -> Bins:
    runs = (1 << np.arange(points + 1)[:, None]) - 1
    uniform = np.unique(_rotated(runs, np.arange(points), points)).astype(np.uint32)
    if mapping == "u2":
        places, names = np.arange(len(uniform)), [f"{code:0{points}b}" for code in uniform]
    else:
        places, names = np.bitwise_count(uniform), [f"ones_{count}" for count in range(points + 1)]
    keyed = points > 8
    table = np.full(_NON_UNIFORM_KEY + 1 if keyed else 1 << points, len(names), np.uint16)
    result = Bins(table, [*names, "non_uniform"], points, keyed)
    table[result.keys(uniform)] = places
    return result


def voting_zones(
    grey: np.ndarray, mask: np.ndarray | None, margins: Margins, needed_by: str, cells: int = 1
) -> np.ndarray:
    """Return the zones of the pixels whose whole pattern lies in the image and in the mask.

    An object too thin to hold one whole pattern is described by the patterns centred on it.
    """
    top, left, bottom, right = margins
    rows, columns = grey.shape[0] - top - bottom, grey.shape[1] - left - right
    if min(rows, columns) < cells:
        require_size(grey, max(top + bottom, left + right) + cells, needed_by)
    zones = np.zeros(grey.shape, np.uint16)
    coded = zones[top : top + rows, left : left + columns]
    if cells == 1:
        coded[:] = 1
    else:
        coded[:] = (
            1 + (np.arange(rows) * cells // rows)[:, None] * cells + np.arange(columns) * cells // columns
        )
    if mask is None:
        return zones
    inside = object_pixels(mask).view(np.uint8)
    pattern = np.ones((top + bottom + 1, left + right + 1), np.uint8)
    wholly_inside = zones * cv2.erode(inside, pattern, anchor=(left, top))
    if wholly_inside.any():
        return wholly_inside
    zones *= inside
    if not zones.any():
        raise ImageError(
            f"Its mask lies so near the image's edge that {needed_by} has no whole pattern to read there. "
            "Mend the mask, or leave the image out."
        )
    return zones


def split_zones(zones: np.ndarray, values: np.ndarray, kinds: int) -> np.ndarray:
    """Split each zone by ``values``, which lie in 0..``kinds`` - 1, for a joint histogram."""
    return (zones * np.uint16(kinds) + values - np.uint16(kinds - 1)) * (zones != 0)


def histograms(codes: np.ndarray, zones: np.ndarray, layout: Bins, count: int, kinds: int = 1) -> np.ndarray:
    """Return ``count`` histograms that each sum to 1, or to 0 if empty; ``codes`` may be overwritten.

    Each is joint over ``kinds`` zones, as `split_zones` made them.
    """
    keys = layout.keys(codes).ravel()
    counts = _count(keys, zones.ravel(), layout.table, count * kinds + 1, len(layout.names))
    counts = counts[1:].reshape(count, -1)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


@kernel
def _uniform_keys(codes: np.ndarray, points: int) -> None:
    """Replace each uniform code by 32 times its count of ones, plus where their run ends."""
    for i in range(codes.size):
        code = codes[i]
        ends = np.uint32(code & ~turned(code, 1, points))
        key = np.uint32(32 * ones(code) + (ones(ends - np.uint32(1)) & 31))
        codes[i] = key if ones(ends) <= 1 else np.uint32(_NON_UNIFORM_KEY)


@kernel
def _count(keys: np.ndarray, zones: np.ndarray, table: np.ndarray, count: int, width: int) -> np.ndarray:
    # Four tallies take turns, so that in a flat area an increment need not wait for the one before it.
    tallies = np.zeros((count, width, 4), np.uint32)
    for group in range(keys.size // 4):
        for turn in range(4):
            i = np.uint64(4 * group + turn)
            tallies[zones[i], table[keys[i]], turn] += 1
    for rest in range(keys.size - keys.size % 4, keys.size):
        tallies[zones[rest], table[keys[rest]], 0] += 1
    counts = np.empty((count, width))
    for zone in range(count):
        for place in range(width):
            turns = tallies[zone, place]
            counts[zone, place] = turns[0] + turns[1] + turns[2] + turns[3]
    return counts
