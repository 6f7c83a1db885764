"""Mask files, in whatever convention they were drawn, to arrays of `morphotex.pixels.Region` codes.

A *legend* pairs each colour, packed as 0xRRGGBB, with its region. The empty legend stands for the commonest
convention: black is background and everything else is the object.
"""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageOps

from morphotex.errors import ConfigError, ImageError, suggest
from morphotex.pixels import Region

Legend = tuple[tuple[int, int], ...]

BLACK = 0
#: A legend is inferred from at most this many masks, spread over the data set.
MASKS_READ = 64
#: Masks with more colours than this number their objects, instead of naming regions.
MOST_COLOURS = 5
#: How far, in levels of one channel, compression moves a colour.
COMPRESSION_NOISE = 16


def infer_legend(mask_paths: Iterable[Path], stated: Mapping[Any, str] | None = None) -> Legend:
    """Work out what the colours of a data set's masks mean.

    ``stated`` maps colours (a grey level, ``#rrggbb`` or a name) to region names, and is taken as it is.
    Otherwise the background is black or the colour of the borders. A colour that another encloses is the
    nucleus, and the other is cytoplasm; with no such pair, all but the background is one kind of object.
    """
    if stated:
        return tuple(sorted((_parse_colour(colour), _parse_region(name)) for colour, name in stated.items()))
    masks = list(_readable(sorted(mask_paths)))
    colours = _main_colours(masks)
    if len(colours) == 1 and _gap(colours, BLACK).max() > COMPRESSION_NOISE and not all(map(np.all, masks)):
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


def decode_mask(data: bytes, legend: Legend = ()) -> np.ndarray:
    """Return the mask in a file's bytes. Blurred edges and stray pixels take the nearest colour's region."""
    packed = _packed_colours(data)
    if not legend:
        return _not_black(packed).astype(np.uint8)
    colours, regions = (np.array(column) for column in zip(*legend, strict=True))
    nearest = _nearest(packed, colours)
    strange = _gap(packed, colours[nearest]) > _tolerance(colours)
    if strange.any() and (patches := strange & _solid(packed)).any():
        raise ImageError(
            f"The mask has a patch of colour #{packed[patches][0]:06x}, but the other masks use "
            f"{describe_legend(legend)}. Draw it in those colours, or state what each colour means."
        )
    return regions.astype(np.uint8)[nearest]


def encode_mask(mask: np.ndarray, nuclear: bool = False) -> bytes:
    """Return a grey PNG: 255 for the nucleus or the one object, 128 for cytoplasm and 64 for debris.

    A mask with no nucleus is one kind of object, so its cytoplasm is 255 unless ``nuclear`` says otherwise.
    """
    levels = np.array([0, 128 if nuclear or (mask == Region.NUCLEUS).any() else 255, 255, 64], np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(levels[mask]).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def describe_legend(legend: Legend) -> str:
    """Put a legend into words."""
    if not legend:
        return "black for background and any other colour for the object"
    names = ["background", "cytoplasm" if has_nuclei(legend) else "the object", "nucleus", "debris"]
    return ", ".join(f"#{colour:06x} for {names[region]}" for colour, region in legend)


def has_nuclei(legend: Legend) -> bool:
    """Say whether masks tell nucleus from cytoplasm, or show one kind of object."""
    return any(region == Region.NUCLEUS for _, region in legend)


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


def _packed_colours(data: bytes) -> np.ndarray:
    try:
        with Image.open(io.BytesIO(data)) as opened:
            picture = ImageOps.exif_transpose(opened)
            deep = picture.mode.startswith(("I", "F"))
            pixels = np.asarray(picture if deep else picture.convert("RGBA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ImageError("The mask is damaged, too large or not an image. Export it again as PNG.") from error
    if deep:
        values = np.nan_to_num(pixels.astype(np.float64)).clip(min=0)
        top = values.max()
        # Rounding up keeps the low numbers of a labelled mask apart from the background.
        levels = (
            np.ceil(values * 255 / max(top, 65535))
            if top > 255
            else np.rint(values * (255 if top <= 1 else 1))
        )
        return levels.astype(np.int32) * 0x010101
    red, green, blue, alpha = np.moveaxis(pixels.astype(np.int32), 2, 0)
    packed = red << 16 | green << 8 | blue
    if alpha.min() < alpha.max() and packed.min() == packed.max():  # Drawn in the alpha channel alone.
        return alpha * 0x010101
    return np.where(alpha > 0, packed, BLACK)


def _readable(paths: list[Path]) -> Iterator[np.ndarray]:
    for path in paths[:: max(1, -(-len(paths) // MASKS_READ))]:
        try:
            packed = _packed_colours(Path(path).read_bytes())
        except (ImageError, OSError):
            continue  # It is reported when its sample is read.
        step = max(1, max(packed.shape) // 512)
        yield packed[::step, ::step].copy()


def _channels(packed: Any) -> list[np.ndarray]:
    return [np.asarray(packed) >> shift & 255 for shift in (16, 8, 0)]


def _gap(first: Any, second: Any) -> np.ndarray:
    red, green, blue = (np.abs(a - b) for a, b in zip(_channels(first), _channels(second), strict=True))
    return np.maximum(np.maximum(red, green), blue)


def _tolerance(colours: np.ndarray) -> float:
    """Masks coded 0, 1, 2 leave no room for noise."""
    return COMPRESSION_NOISE if _gap(colours, BLACK).max() > 4 * COMPRESSION_NOISE else 0


def _nearest(packed: np.ndarray, colours: np.ndarray) -> np.ndarray:
    present = np.unique(packed)
    return _gap(present[:, None], colours).argmin(axis=1)[np.searchsorted(present, packed)]


def _solid(packed: np.ndarray, noise: float = 0) -> np.ndarray:
    """Return where a pixel's neighbours share its colour, within ``noise``: never along a blurred edge."""
    spreads = [
        cv2.morphologyEx(channel.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        for channel in _channels(packed)
    ]
    return np.maximum.reduce(spreads) <= noise


def _not_black(packed: np.ndarray) -> np.ndarray:
    level = _gap(packed, BLACK)
    top = level.max()
    between = (level > 0) & (level < top)
    if top < 128 or not between.any():
        return level > 0
    # Levels in between either number the objects, or are the blur and ringing along their edges.
    solid, middling = _solid(packed), (level > COMPRESSION_NOISE) & (level < top - COMPRESSION_NOISE)
    numbered = (solid & middling).any() or solid[between].mean() > 0.5
    return level > (0 if numbered else top / 2)


def _main_colours(masks: list[np.ndarray]) -> np.ndarray:
    """Return the colours that fill areas, commonest first, without the shades that compression adds."""
    areas: Counter[int] = Counter()
    for mask in masks:
        colours, counts = np.unique(mask[_solid(mask, _tolerance(mask))], return_counts=True)
        areas.update(dict(zip(colours.tolist(), counts.tolist(), strict=True)))
    ranked = np.array([colour for colour, _ in areas.most_common(1024)], dtype=np.int32)
    tolerance = _tolerance(ranked) if len(ranked) else 0
    kept: list[int] = []
    for colour in ranked:
        if not kept or _gap(np.array(kept), colour).min() > tolerance:
            kept.append(colour)
    return np.array(kept, dtype=np.int32)


def _background(masks: list[np.ndarray], colours: np.ndarray) -> int:
    borders = np.concatenate([np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]] for mask in masks])
    shares = np.bincount(_nearest(borders, colours), minlength=len(colours)) / len(borders)
    # Objects may fill much of the border, so black needs only a small part of it.
    return BLACK if shares[colours == BLACK].sum() > 0.05 else int(colours[shares.argmax()])


def _enclosed_pair(masks: list[np.ndarray], colours: np.ndarray, background: int) -> tuple[int, int] | None:
    """Return the (inner, outer) colours, if most of one colour's outline runs along one other colour."""
    count = len(colours)
    contacts = np.zeros(count * count)
    for mask in masks:
        codes = _nearest(mask, colours)
        for first, second in ((codes[1:], codes[:-1]), (codes[:, 1:], codes[:, :-1])):
            contacts += np.bincount((first * count + second)[first != second], minlength=count * count)
    touching = contacts.reshape(count, count) + contacts.reshape(count, count).T
    outline = touching.sum(axis=1, keepdims=True)
    shares = touching / np.maximum(outline, 1)
    shares[colours == background] = shares[:, colours == background] = 0
    shares[outline[:, 0] < 0.02 * outline.max()] = 0  # A few specks are no nucleus.
    inner, outer = np.unravel_index(shares.argmax(), shares.shape)
    return (int(colours[inner]), int(colours[outer])) if shares[inner, outer] > 0.6 else None
