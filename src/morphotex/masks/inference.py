"""Work out a legend from some masks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from morphotex.masks import keys
from morphotex.masks.keys import BLACK, COMPRESSION_NOISE, GREY_STEP, WHITE
from morphotex.masks.legend import NUMBERED, Legend, legend_of
from morphotex.masks.values import VOC_VOID, MaskValues
from morphotex.pixels import Region

#: Masks with more colours than this number their objects, instead of naming regions.
MOST_COLOURS = 5
#: A colour encloses another if so much of the other's outline runs along it.
_ENCLOSED = 0.6
#: The Oxford-IIIT Pet data's trimap, whose band of 3 would otherwise pass for cytoplasm.
_TRIMAP = {GREY_STEP: Region.OBJECT, 2 * GREY_STEP: Region.BACKGROUND, 3 * GREY_STEP: Region.IGNORE}


class _Survey(NamedTuple):
    """What the masks look like by their stored values, or by the colours shown."""

    colours: np.ndarray
    background: int
    #: The (inner, outer) colours, and the share of the inner one's outline that runs along the outer.
    pair: tuple[int, int]
    enclosure: float
    #: The commonest colour's share of the borders.
    agreement: float

    def consistency(self) -> tuple[float, ...]:
        return round(self.agreement, 3), -len(self.colours), round(self.enclosure, 3)


def infer(masks: Sequence[MaskValues], ignored: Sequence[int] = ()) -> Legend:
    """Return the legend of these masks, given any keys that are known to be ``ignored``.

    The background is 0, or else the colour of the borders. A colour that another encloses is the nucleus,
    and the other is cytoplasm; with no such pair, all but the background is one kind of object.
    """
    void = dict.fromkeys({*ignored, *_void_keys(masks)}, Region.IGNORE)
    whole = [filled for mask in masks if (filled := _without(mask, list(void)))]
    survey, by_colour = _survey(whole, by_colour=False), False
    # A number to ignore could be mistaken for a colour: 255 for an object that is shown white.
    by_number = bool(keys.is_number(list(void)).any())
    if not by_number and _colours_may_differ(whole):
        # Palettes may give one index many colours, or one colour many indices.
        other = _survey(whole, by_colour=True)
        if survey is None or (other and other.consistency() > survey.consistency()):
            survey, by_colour = other, True
    if survey is None:
        return legend_of(void)
    regions = dict.fromkeys(survey.colours.tolist(), Region.OBJECT)
    if survey.enclosure > _ENCLOSED:
        inner, outer = survey.pair
        if [inner, survey.background, outer] == list(_TRIMAP) and len(regions) == len(_TRIMAP):
            return legend_of(_TRIMAP | void)
        regions = dict.fromkeys(regions, Region.BACKGROUND) | {inner: Region.NUCLEUS, outer: Region.CYTOPLASM}
    elif survey.background == BLACK and (not by_colour or all(map(_zero_is_black, whole))):
        numbered = len(regions) > MOST_COLOURS and any(map(_numbers_objects, whole))
        return NUMBERED if numbered and not void else legend_of(void)
    regions[survey.background] = Region.BACKGROUND
    if by_colour or all((mask.stored == mask.shown).all() for mask in masks):
        return legend_of(regions | void)
    if not by_number and (colour_of := _palette(whole)):  # Colours survive a file's being saved anew.
        return legend_of({colour_of[key]: region for key, region in regions.items()} | void)
    return legend_of({keys.as_stored(key): region for key, region in (regions | void).items()})


def _void_keys(masks: Sequence[MaskValues]) -> set[int]:
    found = set()
    for mask in masks:
        by_colour = (mask.shown == VOC_VOID) & (mask.stored != WHITE)
        found |= set(np.where(by_colour, VOC_VOID, mask.stored)[mask.void].tolist())
    if any(map(_numbers_objects, masks)):  # Then a tile may well hold objects 3 and 255 alone.
        return {key for key in found if not 0 < key <= WHITE or key == VOC_VOID}
    return found


def _numbers_objects(mask: MaskValues) -> bool:
    rest = mask.stored[~mask.void & keys.is_number(mask.stored) & (mask.stored != WHITE)]
    return bool((rest > keys.LARGEST_CODE * GREY_STEP).any()) and len(mask.stored) > 2


def _without(mask: MaskValues, void: list[int]) -> MaskValues | None:
    """Give ignored pixels their nearest neighbour's value, so that a rim does not part what it outlines."""
    dropped = np.any([mask.matching(key) for key in void], axis=0)
    if not dropped.any():
        return mask
    if dropped.all():
        return None
    gaps = dropped[mask.index]
    nearest = cv2.distanceTransformWithLabels(
        gaps.astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    rows = (np.cumsum(~dropped) - 1)[mask.index[~gaps]]
    return replace(mask, index=rows[nearest - 1], stored=mask.stored[~dropped], shown=mask.shown[~dropped])


def _colours_may_differ(masks: Sequence[MaskValues]) -> bool:
    """Say whether colours are another way to tell the values apart, and lose none of them."""
    return any((mask.stored != mask.shown).any() for mask in masks) and all(
        len(set(mask.shown)) == len(mask.shown) and (mask.indexed or _zero_is_black(mask)) for mask in masks
    )


def _zero_is_black(mask: MaskValues) -> bool:
    return bool(((mask.stored == BLACK) == (mask.shown == BLACK)).all())


def _palette(masks: Sequence[MaskValues]) -> dict[int, int]:
    """Return the colour of each index, if all masks share a palette that gives each its own."""
    pairs = {pair for mask in masks for pair in zip(mask.stored.tolist(), mask.shown.tolist(), strict=True)}
    shared = len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs})
    return dict(pairs) if shared and all(mask.indexed for mask in masks) else {}


def _survey(masks: Sequence[MaskValues], *, by_colour: bool) -> _Survey | None:
    views = [(mask.shown if by_colour else mask.stored, mask) for mask in masks]
    zeros = Counter(key for view, mask in views for key in view[mask.stored == BLACK].tolist())
    zero = max(zeros, key=lambda key: zeros[key], default=None)
    colours = _main_colours(views)
    if len(colours) == 1 and zero is not None and keys.distance(colours[0], zero) > COMPRESSION_NOISE:
        colours = np.append(colours, zero)  # Black dots on a pale ground are too small to fill an area.
    if len(colours) < 2:
        return None
    codes = [keys.nearest(view, colours) for view, _ in views]
    on_borders = np.concatenate([mask.border_counts() for mask in masks])
    shares = np.bincount(np.concatenate(codes), on_borders, len(colours)) / on_borders.sum()
    # Objects may fill much of the border, so 0 needs only a small part of it.
    at_zero = zero is not None and shares[colours == zero].sum() > 0.05
    background = colours[(colours == zero if at_zero else shares).argmax()]
    if len(colours) > MOST_COLOURS:
        return _Survey(colours, int(background), (0, 0), 0, shares.max())
    along = outline_shares([each[mask.index] for each, mask in zip(codes, masks, strict=True)], len(colours))
    along[colours == background] = along[:, colours == background] = 0
    inner, outer = colours[list(np.unravel_index(along.argmax(), along.shape))].tolist()
    return _Survey(colours, int(background), (inner, outer), along.max(), shares.max())


def _main_colours(views: Sequence[tuple[np.ndarray, MaskValues]]) -> np.ndarray:
    """Return the colours that fill areas, commonest first, without the shades that compression adds."""
    areas: Counter[int] = Counter()
    for view, mask in views:
        coded = (keys.is_code(view) | (view == BLACK)).all()  # Codes are never blurred, so thin parts count.
        counts = mask.counts(None if coded else keys.solid_pixels(view, mask.index, keys.tolerance(view)))
        areas.update(dict(zip(view[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True)))
    ranked = np.array([colour for colour, _ in areas.most_common(1024)], dtype=np.int64)
    tolerance = keys.tolerance(ranked)
    kept: list[int] = []
    for colour in ranked:
        if not kept or keys.distance(np.array(kept), colour).min() > tolerance:
            kept.append(colour)
    return np.array(kept, dtype=np.int64)


def outline_shares(pictures: Sequence[np.ndarray], count: int) -> np.ndarray:
    """For pictures of the codes below ``count``, return the share of each one's outline along each other."""
    contacts = np.zeros(count * count)
    for codes in pictures:
        for first, second in ((codes[1:], codes[:-1]), (codes[:, 1:], codes[:, :-1])):
            edge = first != second
            contacts += np.bincount(first[edge] * count + second[edge], minlength=count * count)
    touching = contacts.reshape(count, count) + contacts.reshape(count, count).T
    outline = touching.sum(axis=1, keepdims=True)
    shares = touching / np.maximum(outline, 1)
    shares[outline[:, 0] < 0.02 * outline.max()] = 0  # A few specks are no nucleus.
    return shares
