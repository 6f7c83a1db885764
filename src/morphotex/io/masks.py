"""Mask files, in whatever convention they were drawn, to maps of `morphotex.pixels.Region` codes and back.

A *legend* pairs each colour, packed as 0xRRGGBB, with its region. The empty legend stands for the commonest
convention: black is background and everything else is the object.
"""

from typing import Any

import cv2
import numpy as np

from morphotex.errors import ImageError
from morphotex.image import LabelMap
from morphotex.io.images import decode_pixels
from morphotex.pixels import Region

Legend = tuple[tuple[int, int], ...]

BLACK = 0
#: How far, in levels of one channel, compression moves a colour.
COMPRESSION_NOISE = 16


def decode_mask(data: bytes, legend: Legend = ()) -> LabelMap:
    """Return the mask in a file's bytes. Blurred edges and stray pixels take the nearest colour's region."""
    packed = packed_colours(data)
    if not legend:
        return LabelMap.of_regions(_not_black(packed).astype(np.uint8))
    colours, regions = (np.array(column) for column in zip(*legend, strict=True))
    nearest = nearest_colour(packed, colours)
    strange = colour_distance(packed, colours[nearest]) > colour_tolerance(colours)
    if strange.any() and (patches := strange & solid_pixels(packed)).any():
        raise ImageError(
            f"The mask has a patch of colour #{packed[patches][0]:06x}, but the other masks use "
            f"{describe_legend(legend)}. Draw it in those colours, or state what each colour means."
        )
    return LabelMap.of_regions(regions.astype(np.uint8)[nearest], cells=has_nuclei(legend))


def encode_mask(mask: LabelMap) -> bytes:
    """Return a grey PNG: 255 for the nucleus or the one object, 128 for cytoplasm and 64 for debris."""
    levels = np.array([0, 128 if mask.shows_cells else 255, 255, 64], np.uint8)
    return cv2.imencode(".png", levels[mask.array])[1].tobytes()


def describe_legend(legend: Legend) -> str:
    """Put a legend into words."""
    if not legend:
        return "black for background and any other colour for the object"
    names = ["background", "cytoplasm" if has_nuclei(legend) else "the object", "nucleus", "debris"]
    return ", ".join(f"#{colour:06x} for {names[region]}" for colour, region in legend)


def has_nuclei(legend: Legend) -> bool:
    """Say whether masks tell nucleus from cytoplasm, or show one kind of object."""
    return any(region == Region.NUCLEUS for _, region in legend)


def packed_colours(data: bytes) -> np.ndarray:
    """Return a mask file's pixels as 0xRRGGBB."""
    pixels = decode_pixels(data)
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float64)).clip(min=0)
        top = values.max()
        # Rounding up keeps the low numbers of a labelled mask apart from the background.
        pixels = (
            np.ceil(values * 255 / max(top, 65535))
            if top > 255
            else np.rint(values * (255 if top <= 1 else 1))
        )
    planes = list(np.moveaxis(np.atleast_3d(pixels).astype(np.int32), 2, 0))
    packed = planes[0] * 0x010101 if len(planes) < 3 else planes[0] << 16 | planes[1] << 8 | planes[2]
    if len(planes) % 2:
        return packed
    alpha = planes[-1]
    if alpha.min() < alpha.max() and packed.min() == packed.max():  # Drawn in the alpha channel alone.
        return alpha * 0x010101
    return np.where(alpha > 0, packed, BLACK)


def _channels(packed: Any) -> list[np.ndarray]:
    return [np.asarray(packed) >> shift & 255 for shift in (16, 8, 0)]


def colour_distance(first: Any, second: Any) -> np.ndarray:
    red, green, blue = (np.abs(a - b) for a, b in zip(_channels(first), _channels(second), strict=True))
    return np.maximum(np.maximum(red, green), blue)


def colour_tolerance(colours: np.ndarray) -> float:
    """Masks coded 0, 1, 2 leave no room for noise."""
    return COMPRESSION_NOISE if colour_distance(colours, BLACK).max() > 4 * COMPRESSION_NOISE else 0


def nearest_colour(packed: np.ndarray, colours: np.ndarray) -> np.ndarray:
    present = np.unique(packed)
    return colour_distance(present[:, None], colours).argmin(axis=1)[np.searchsorted(present, packed)]


def solid_pixels(packed: np.ndarray, noise: float = 0) -> np.ndarray:
    """Return where a pixel's neighbours share its colour, within ``noise``: never along a blurred edge."""
    spreads = [
        cv2.morphologyEx(channel.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        for channel in _channels(packed)
    ]
    return np.maximum.reduce(spreads) <= noise


def _not_black(packed: np.ndarray) -> np.ndarray:
    level = colour_distance(packed, BLACK)
    top = level.max()
    between = (level > 0) & (level < top)
    if top < 128 or not between.any():
        return level > 0
    # Levels in between either number the objects, or are the blur and ringing along their edges.
    solid, middling = solid_pixels(packed), (level > COMPRESSION_NOISE) & (level < top - COMPRESSION_NOISE)
    numbered = (solid & middling).any() or solid[between].mean() > 0.5
    return level > (0 if numbered else top / 2)
