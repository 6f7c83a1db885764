"""The distinct values of one mask, both as they are stored and as a viewer shows them."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from morphotex.errors import ImageError
from morphotex.masks.keys import BLACK, GREY_STEP, WHITE, is_code, is_number, key_of, solid_pixels

#: The colour of PASCAL VOC's void label, which outlives its index in a copy saved as RGB.
VOC_VOID = 0xE0E0C0
#: NaN is read as this number.
_NO_NUMBER = -1
#: Fewer pixels of a class code are a slip of the brush.
_LEAST_PIXELS = 9
#: More than numbered objects or compression give.
MOST_VALUES = 2**18


@dataclass(frozen=True, eq=False)
class MaskValues:
    """A mask as a table of its values, whose ``stored`` and ``shown`` are keys of `morphotex.masks.keys`.

    Attributes
    ----------
    index : ndarray of shape (rows, columns)
        Each pixel's row of the table.
    stored, shown : ndarray
        They differ in files with a palette, inverted greys or more than 8 bits.
    indexed : bool
        Whether it has a palette.
    """

    index: np.ndarray
    stored: np.ndarray
    shown: np.ndarray
    indexed: bool = False

    def __post_init__(self) -> None:
        if len(self.stored) > MOST_VALUES:
            raise ImageError(
                f"The mask has {len(self.stored):,} different values, as a photograph does; the limit is "
                f"{MOST_VALUES:,}. Check that it is the mask and not the image."
            )

    @classmethod
    def of_array(cls, array: ArrayLike) -> Self:
        """Take numbers of shape (rows, columns), or colours with any alpha last."""
        values = np.asarray(array)
        values = values[..., 0] if values.shape[2:] == (1,) else values
        shaped = values.ndim == 2 or values.shape[2:] in ((2,), (3,), (4,))
        if not shaped or not values.size or values.dtype.kind not in "buif":
            raise ImageError(
                f"An array of shape {values.shape} and type {values.dtype} is not a mask. "
                "Give numbers as (rows, columns)."
            )
        if values.ndim == 2 and ((values == 0) | (values == 1)).all():
            values = values.astype(np.uint8)  # True means the object, whatever colour training's had.
        return cls.of(values, values)

    @classmethod
    def of(cls, stored: np.ndarray, shown: np.ndarray, palette: np.ndarray | None = None) -> Self:
        """Take a file's stored values, and the grey or colour pixels that they stand for."""
        if stored.ndim == 3 and stored.shape[2] == 3 and _is_grey(stored):
            stored = stored[..., 0]
        if stored.ndim == 3:
            edges = _run_edges(*np.moveaxis(shown, 2, 0))
            starts = shown[np.unravel_index(edges[:-1], shown.shape[:2])]
            colours, index, _ = _distinct(_colours(starts[None])[0], edges, shown.shape[:2])
            colours = colours.astype(np.int64)
            return cls(index, colours, colours)
        known = np.nan_to_num(stored, nan=_NO_NUMBER) if stored.dtype.kind == "f" else stored
        edges = _run_edges(known := np.ascontiguousarray(known))
        numbers, index, examples = _distinct(known.ravel()[edges[:-1]], edges, known.shape)
        colours = _colours(shown.reshape(1, index.size, -1)[:, examples])[0].astype(np.int64)
        whole = numbers.dtype.kind != "f" and int(numbers[-1]) < 2**62
        numbers = numbers.astype(np.int64 if whole else np.float64)
        if (numbers % 1).any() or np.abs(numbers).max() >= 2**62:  # Probabilities, or smooth edges.
            colours[numbers == _NO_NUMBER] = _NO_NUMBER
            colours, rows = np.unique(colours, return_inverse=True)
            return cls(rows[index], colours, colours.clip(min=BLACK))
        mask = cls(index, key_of(numbers), colours, palette is not None)
        return mask if palette is None else mask._before_packing(palette)

    def _before_packing(self, palette: np.ndarray) -> Self:
        """Undo a palette that only saves space: its indices count the colours in use, in any order."""
        count = len(self.stored)
        if self.stored[-1] != key_of(count - 1) or len(set(self.shown)) < count:
            return self
        first = self.shown[0]
        if is_number(self.shown).all() and (first == BLACK or count == 1) and not palette[count:, :3].any():
            return replace(self, stored=self.shown)
        on_border = self.border_counts()
        if on_border[self.shown == BLACK].sum() > on_border[0]:
            stored = np.where(self.shown == BLACK, BLACK, self.stored)
            stored[0] = self.stored[self.shown == BLACK][0]
            return replace(self, stored=stored)
        return self

    def border_counts(self) -> np.ndarray:
        """Count each value's pixels along the four edges."""
        index = self.index
        return np.bincount(np.r_[index[0], index[-1], index[:, 0], index[:, -1]], minlength=len(self.stored))

    def counts(self, where: np.ndarray | None = None) -> np.ndarray:
        """Count each value's pixels."""
        chosen = self.index.ravel() if where is None else self.index[where]
        # In parts, since bincount widens its input to 64 bits.
        parts = np.array_split(chosen, chosen.size // 2**20 + 1)
        return np.sum([np.bincount(part, minlength=len(self.stored)) for part in parts], axis=0)

    def matching(self, key: int) -> np.ndarray:
        """Say which values a key names: by number, or by colour where no stored number could be meant."""
        return (self.stored == key) | ((self.shown == key) & (key not in (BLACK, WHITE) and not is_code(key)))

    @cached_property
    def void(self) -> np.ndarray:
        """Say which values mean "ignore" by a common convention, judging from this mask alone."""
        stored = self.stored
        void = (self.shown == VOC_VOID) | ((stored < 0) & (stored == BLACK).any())
        positive = np.sort(stored[stored > 0])
        if len(positive) < 2 or BLACK not in stored or not is_number(positive).all():
            return void
        top, codes = positive[-1], positive[:-1]
        of_8_bits = 250 * GREY_STEP <= top <= WHITE and is_code(codes).all()
        deeper = top in key_of([2**16 - 1, 2**32 - 1]) and codes[-1] < key_of(2**12)
        return void | (stored == top) if (of_8_bits or deeper) and self._drawn(codes) else void

    def _drawn(self, codes: np.ndarray) -> bool:
        """Tell class codes from what compression or a clean-up left in the black of a 0/255 mask."""
        chosen = np.isin(self.stored, codes)
        pixels = self.counts()[chosen].sum()
        if len(codes) == 1:
            return bool(pixels >= _LEAST_PIXELS)
        return bool(self.counts(solid_pixels(self.stored, self.index))[chosen].sum() > pixels / 20)


def _is_grey(colours: np.ndarray) -> bool:
    return all(np.array_equal(colours[..., 0], colours[..., band]) for band in (1, 2))


def _run_edges(*planes: np.ndarray) -> np.ndarray:
    """Return where, in reading order, each run of one value starts, and where the last ends."""
    flat = (plane.reshape(-1) for plane in planes)
    changes = reduce(np.logical_or, (values[1:] != values[:-1] for values in flat))
    return np.concatenate([[0], np.flatnonzero(changes) + 1, [planes[0].size]])


def _distinct(runs: np.ndarray, edges: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Return the distinct values, each pixel's position among them, and a pixel that has each.

    A mask has far fewer runs of one value than pixels, so only the values of its ``runs`` are sorted.
    """
    distinct, first, rows = np.unique(runs, return_index=True, return_inverse=True)
    index = rows.astype(np.min_scalar_type(len(distinct))).repeat(np.diff(edges))
    return distinct, index.reshape(shape), edges[first]


def _colours(pixels: np.ndarray) -> np.ndarray:
    """Return (rows, columns, channels) pixels of any depth as 0xRRGGBB. What is transparent is black."""
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float64), posinf=2**62).clip(min=0)
        top = values.max()
        # Rounding up keeps the low numbers of a labelled mask apart from the background.
        pixels = (
            np.ceil(values * 255 / max(top, 65535))
            if top > 255
            else np.rint(values * (255 if top <= 1 else 1))
        )
    planes = list(np.moveaxis(pixels.astype(np.int32), 2, 0))
    packed = planes[0] * GREY_STEP if len(planes) < 3 else planes[0] << 16 | planes[1] << 8 | planes[2]
    if len(planes) % 2:
        return packed
    alpha = planes[-1]
    if alpha.min() < alpha.max() and packed.min() == packed.max():  # Drawn in the alpha channel alone.
        return alpha * GREY_STEP
    return np.where(alpha > 0, packed, BLACK)
