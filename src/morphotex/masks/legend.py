"""A *legend* pairs keys of `morphotex.masks.keys` with the `Region` that each stands for.

A legend that names both the background and something to find is *complete*: a mask may hold nothing else.
Under any other, such as the empty one, 0 is background and what is not named is the object.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import ImageColor

from morphotex.errors import ConfigError, ImageError, suggest
from morphotex.masks import keys
from morphotex.masks.keys import BLACK, COMPRESSION_NOISE, WHITE, key_name
from morphotex.masks.values import MaskValues
from morphotex.pixels import Region, looked_up

Legend = tuple[tuple[int, int], ...]

#: For masks that number their objects: 255 is one more, and nothing is ignored.
NUMBERED: Legend = ((WHITE, int(Region.OBJECT)),)


def legend_of(regions: Mapping[Any, int]) -> Legend:
    """Return the legend that gives each key its region."""
    return tuple(sorted((int(key), int(region)) for key, region in regions.items()))


def parse_legend(stated: Mapping[Any, str]) -> Legend:
    """Read a mapping from stored numbers, ``#rrggbb`` or colour names to the names of regions."""
    return legend_of({_parse_key(value): _parse_region(name) for value, name in stated.items()})


def _parse_key(value: object) -> int:
    text = str(value).strip()
    if text.removeprefix("-").isdecimal() and abs(int(text)) < 2**62:
        return int(keys.key_of(int(text)))
    try:
        red, green, blue = ImageColor.getrgb(text)[:3]
    except ValueError:
        raise ConfigError(
            f"'{text}' is not a mask colour. Give a stored number, or a colour such as '#0000ff'."
        ) from None
    return red << 16 | green << 8 | blue


def _parse_region(name: str) -> int:
    known = {region.lower(): int(code) for region, code in Region.__members__.items()}
    if str(name).lower() not in known:
        raise ConfigError(f"'{name}' is not a region of a mask. {suggest(name, known)}")
    return known[name.lower()]


def describe_legend(legend: Legend) -> str:
    """Put a legend into words."""
    legend = () if legend == NUMBERED else legend
    cytoplasm = "cytoplasm" if has_nuclei(legend) else "the object"
    names = ["background", cytoplasm, "nucleus", "debris", "pixels to ignore"]
    parts = [f"{key_name(key)} for {names[region]}" for key, region in legend]
    if not is_complete(legend):
        unnamed = Region.BACKGROUND not in dict(legend).values() and BLACK not in dict(legend)
        parts = ["0 for background"] * unnamed + parts + [f"every other value for {cytoplasm}"]
    return ", ".join(parts)


def has_nuclei(legend: Legend) -> bool:
    """Say whether masks tell nucleus from cytoplasm, or show one kind of object."""
    return any(region == Region.NUCLEUS for _, region in legend)


def is_complete(legend: Legend) -> bool:
    regions = {region for _, region in legend}
    return Region.BACKGROUND in regions and not regions <= {Region.BACKGROUND, Region.IGNORE}


def apply_legend(mask: MaskValues, legend: Legend) -> np.ndarray:
    """Return the `Region` of each pixel. Blurred edges and stray pixels take the nearest colour's."""
    read = _by_complete_legend if is_complete(legend) else _by_partial_legend
    return looked_up(read(mask, legend).astype(np.uint8), mask.index)


def _by_partial_legend(mask: MaskValues, legend: Legend) -> np.ndarray:
    named = np.full(len(mask.stored), -1)
    if all(region == Region.IGNORE for _, region in legend):
        named[mask.void] = Region.IGNORE
    for key, region in legend:
        named[mask.matching(key)] = region
    if any(region == Region.BACKGROUND and key != BLACK for key, region in legend):
        return np.where(named < 0, Region.OBJECT, named)
    rest = np.where(named < 0, mask.stored, BLACK).clip(min=BLACK)
    inside = rest > 0
    # The top of 16 bits is a white that may have been blurred. Other large values number objects.
    if rest.max() <= WHITE or rest.max() == keys.key_of(2**16 - 1):
        inside &= _not_black(rest if rest.max() <= WHITE else mask.shown, mask)
    return np.where(named < 0, inside, named)


def _not_black(colours: np.ndarray, mask: MaskValues) -> np.ndarray:
    level = keys.distance(colours, BLACK)
    top = level.max()
    between = (level > 0) & (level < top)
    if top < 128 or not between.any():
        return level > 0
    # Levels in between either number the objects, or are the blur and ringing along their edges.
    solid = mask.counts(keys.solid_pixels(colours, mask.index))
    middling = (level > COMPRESSION_NOISE) & (level < top - COMPRESSION_NOISE)
    numbered = solid[middling].any() or solid[between].sum() > mask.counts()[between].sum() / 2
    return level > (0 if numbered else top / 2)


def _by_complete_legend(mask: MaskValues, legend: Legend) -> np.ndarray:
    named, regions = (np.array(column) for column in zip(*legend, strict=True))
    known = keys.comparable(named)
    by_number = keys.is_code(known).any() or named.max() > WHITE
    views = (mask.stored, mask.shown) if by_number else (mask.shown, mask.stored)
    exact = (view for view in views if (np.isin(view, known) | mask.void).all())
    view = next(exact, views[0] if keys.is_number(views[0]).all() else mask.shown)
    nearest = keys.nearest(view, known)
    offset = keys.distance(view, known[nearest])
    void = mask.void & ((offset > 0) | (mask.stored < 0) & (view >= 0))
    if (strange := (offset > keys.tolerance(known)) & ~void).any():
        patches = view[strange & (mask.counts(keys.solid_pixels(view, mask.index)) > 0)]
        if len(patches):
            raise ImageError(
                f"The mask has a patch of {key_name(patches[0])}, but masks are read as "
                f"{describe_legend(legend)}. Draw it in those values, or set data.mask_colours."
            )
    return np.where(void, Region.IGNORE, regions[nearest])


def is_coded_otherwise(mask: MaskValues, legend: Legend) -> bool:
    """Say whether a mask is drawn in small codes, of which a legend of colours can say nothing."""
    shown = mask.shown[~mask.void]
    if not is_complete(legend) or not (keys.is_code(shown) | (shown == BLACK)).all():
        return False
    known = keys.comparable(np.array([key for key, _ in legend], int))
    return not (keys.is_code(known).any() or np.isin(shown, known).all())
