"""Blocks that say which colours an image holds, wherever they lie."""

from itertools import product

import numpy as np

from morphotex.descriptors.colour import ColourStatistics
from morphotex.descriptors.standard.resampling import resize
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace
from morphotex.jit import kernel

_STATISTICS = ColourStatistics("lab")
_SIDE = 48
_LIGHTNESSES = (0, 20, 40, 60, 80, 100)
#: Closer together near grey, where stains and skin differ.
_TINTS = (-40, -20, -8, 0, 8, 20, 40)
_CENTRES = np.array(_LIGHTNESSES, np.float32), np.array(_TINTS, np.float32)


def _colour(space: ScaleSpace) -> np.ndarray:
    return _STATISTICS.describe(space.image[::2, ::2])


def _palette(space: ScaleSpace) -> np.ndarray:
    colours = resize(space.colours, np.empty((3, _SIDE, _SIDE), np.float32))
    return _soft_histogram(colours.reshape(3, -1), *_CENTRES)


@kernel
def _positions(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return where each value lies among the ``centres``, which are numbered from 0."""
    out = np.zeros(len(values), np.float32)
    for centre in range(len(centres) - 1):
        low, high = centres[centre], centres[centre + 1]
        for i in range(len(values)):
            out[i] += min(max((values[i] - low) / (high - low), np.float32(0)), np.float32(1))
    return out


@kernel
def _soft_histogram(colours: np.ndarray, lightnesses: np.ndarray, tints: np.ndarray) -> np.ndarray:
    """Share each value between its two nearest centres, so that a slight change of stain moves little."""
    light = _positions(colours[0], lightnesses)
    red, yellow = _positions(colours[1], tints), _positions(colours[2], tints)
    out = np.zeros((len(lightnesses), len(tints), len(tints)))
    for i in range(len(light)):
        a = min(int(light[i]), len(lightnesses) - 2)
        b, c = min(int(red[i]), len(tints) - 2), min(int(yellow[i]), len(tints) - 2)
        for corner in range(8):
            x, y, z = a + (corner >> 2), b + (corner >> 1 & 1), c + (corner & 1)
            share = (1 - abs(light[i] - x)) * (1 - abs(red[i] - y)) * (1 - abs(yellow[i] - z))
            out[np.uint64(x), np.uint64(y), np.uint64(z)] += share * (1 / len(light))
    return out


def _palette_names() -> list[str]:
    bins = product(_LIGHTNESSES, _TINTS, _TINTS)
    return [f"lightness_{light}.red_green_{red}.yellow_blue_{yellow}" for light, red, yellow in bins]


COLOUR = Block(_colour, lambda: [c.name.partition(".")[2] for c in _STATISTICS.columns()], "numeric")
PALETTE = Block(_palette, _palette_names, "histogram")
