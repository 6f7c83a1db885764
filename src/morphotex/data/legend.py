"""Work out what the colours of a data set's masks mean."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageColor

from morphotex.errors import ConfigError, ImageError, suggest
from morphotex.io.masks import (
    BLACK,
    COMPRESSION_NOISE,
    Legend,
    colour_distance,
    colour_tolerance,
    nearest_colour,
    packed_colours,
    solid_pixels,
)
from morphotex.pixels import Region

#: A legend is inferred from at most this many masks, spread over the data set.
MASKS_READ = 64
#: Masks with more colours than this number their objects, instead of naming regions.
MOST_COLOURS = 5


def infer_legend(mask_paths: Iterable[Path], stated: Mapping[Any, str] | None = None) -> Legend:
    """Return the legend of these masks.

    ``stated`` maps colours (a grey level, ``#rrggbb`` or a name) to region names, and is taken as it is.
    Otherwise the background is black or the colour of the borders. A colour that another encloses is the
    nucleus, and the other is cytoplasm; with no such pair, all but the background is one kind of object.
    """
    if stated:
        return tuple(sorted((_parse_colour(colour), _parse_region(name)) for colour, name in stated.items()))
    masks = list(_readable(sorted(mask_paths)))
    colours = _main_colours(masks)
    if (
        len(colours) == 1
        and colour_distance(colours, BLACK).max() > COMPRESSION_NOISE
        and not all(map(np.all, masks))
    ):
        colours = np.append(colours, BLACK)  # Black dots on a pale ground are too small to fill an area.
    if len(colours) < 2:
        return ()
    background = _background(masks, colours)
    regions = dict.fromkeys(colours, Region.OBJECT)
    if pair := len(colours) <= MOST_COLOURS and _enclosed_pair(masks, colours, background):
        regions = dict.fromkeys(colours, Region.BACKGROUND) | {
            pair[0]: Region.NUCLEUS,
            pair[1]: Region.CYTOPLASM,
        }
    elif background == BLACK:
        return ()
    regions[background] = Region.BACKGROUND
    return tuple(sorted((colour, int(region)) for colour, region in regions.items()))


def _parse_colour(colour: object) -> int:
    text = str(colour).strip()
    if text.isdecimal() and int(text) < 256:
        return int(text) * 0x010101
    try:
        red, green, blue = ImageColor.getrgb(text)[:3]
    except ValueError:
        raise ConfigError(
            f"'{text}' is not a mask colour. Give a grey level from 0 to 255, or a colour such as '#0000ff'."
        ) from None
    return red << 16 | green << 8 | blue


def _parse_region(name: str) -> int:
    known = {region.lower(): int(code) for region, code in Region.__members__.items()}
    if str(name).lower() not in known:
        raise ConfigError(f"'{name}' is not a region of a mask. {suggest(name, known)}")
    return known[name.lower()]


def _readable(paths: list[Path]) -> Iterator[np.ndarray]:
    for path in paths[:: max(1, -(-len(paths) // MASKS_READ))]:
        try:
            packed = packed_colours(Path(path).read_bytes())
        except (ImageError, OSError):
            continue  # It is reported when its sample is read.
        step = max(1, max(packed.shape) // 512)
        yield packed[::step, ::step].copy()


def _main_colours(masks: list[np.ndarray]) -> np.ndarray:
    """Return the colours that fill areas, commonest first, without the shades that compression adds."""
    areas: Counter[int] = Counter()
    for mask in masks:
        colours, counts = np.unique(mask[solid_pixels(mask, colour_tolerance(mask))], return_counts=True)
        areas.update(dict(zip(colours.tolist(), counts.tolist(), strict=True)))
    ranked = np.array([colour for colour, _ in areas.most_common(1024)], dtype=np.int32)
    tolerance = colour_tolerance(ranked) if len(ranked) else 0
    kept: list[int] = []
    for colour in ranked:
        if not kept or colour_distance(np.array(kept), colour).min() > tolerance:
            kept.append(colour)
    return np.array(kept, dtype=np.int32)


def _background(masks: list[np.ndarray], colours: np.ndarray) -> int:
    borders = np.concatenate([np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]] for mask in masks])
    shares = np.bincount(nearest_colour(borders, colours), minlength=len(colours)) / len(borders)
    # Objects may fill much of the border, so black needs only a small part of it.
    return BLACK if shares[colours == BLACK].sum() > 0.05 else int(colours[shares.argmax()])


def _enclosed_pair(masks: list[np.ndarray], colours: np.ndarray, background: int) -> tuple[int, int] | None:
    """Return the (inner, outer) colours, if most of one colour's outline runs along one other colour."""
    count = len(colours)
    contacts = np.zeros(count * count)
    for mask in masks:
        codes = nearest_colour(mask, colours)
        for first, second in ((codes[1:], codes[:-1]), (codes[:, 1:], codes[:, :-1])):
            contacts += np.bincount((first * count + second)[first != second], minlength=count * count)
    touching = contacts.reshape(count, count) + contacts.reshape(count, count).T
    outline = touching.sum(axis=1, keepdims=True)
    shares = touching / np.maximum(outline, 1)
    shares[colours == background] = shares[:, colours == background] = 0
    shares[outline[:, 0] < 0.02 * outline.max()] = 0  # A few specks are no nucleus.
    inner, outer = np.unravel_index(shares.argmax(), shares.shape)
    return (int(colours[inner]), int(colours[outer])) if shares[inner, outer] > 0.6 else None
