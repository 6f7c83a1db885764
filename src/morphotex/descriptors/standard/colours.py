"""Blocks that say which colours an image holds, wherever they lie."""

from itertools import product

import numpy as np

from morphotex.descriptors.colour import ColourStatistics
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace
from morphotex.filters.geometry import resized

_STATISTICS = ColourStatistics("lab")
_SIDE = 48
_LIGHTNESSES = (0, 20, 40, 60, 80, 100)
#: Closer together near grey, where stains and skin differ.
_TINTS = (-40, -20, -8, 0, 8, 20, 40)


def _colour(space: ScaleSpace) -> np.ndarray:
    return _STATISTICS.describe(np.ascontiguousarray(space.image[::2, ::2]))


def _votes(values: np.ndarray, centres: tuple[int, ...]) -> np.ndarray:
    """Share each value between its two nearest ``centres``, so that a slight change of stain moves little."""
    numbers = np.arange(len(centres), dtype=np.float32)
    return np.maximum(
        1 - np.abs(np.interp(values, centres, numbers).astype(np.float32) - numbers[:, None]), 0
    )


def _palette(space: ScaleSpace) -> np.ndarray:
    lightness, red_green, yellow_blue = (resized(plane, _SIDE, _SIDE).ravel() for plane in space.colours)
    tints = (_votes(red_green, _TINTS)[:, None] * _votes(yellow_blue, _TINTS)).reshape(-1, _SIDE**2)
    return _votes(lightness, _LIGHTNESSES) @ tints.T / _SIDE**2


def _palette_names() -> list[str]:
    bins = product(_LIGHTNESSES, _TINTS, _TINTS)
    return [f"lightness_{light}.red_green_{red}.yellow_blue_{yellow}" for light, red, yellow in bins]


COLOUR = Block(_colour, lambda: [c.name.partition(".")[2] for c in _STATISTICS.columns()], "numeric")
PALETTE = Block(_palette, _palette_names, "histogram")
