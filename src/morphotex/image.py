"""An image in its own units, a map of labels over one, and the adapter to what per-image stages take."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from morphotex.pixels import Region, Scaling, checked_pixels, on_white, to_byte_scale

#: The brightest value of unit floats and of 8-, 10-, 12-, 14- and 16-bit sensors.
_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)


@dataclass(frozen=True, eq=False)
class Image:
    """Pixel values as the instrument gave them.

    Attributes
    ----------
    axes : str
        A letter for each dimension of ``array``: Y for rows, X for columns and C for channels.
    spacing : tuple of float or None
        Millimetres between pixels along each spatial axis, if known.
    scaling : (float, float) or None
        The values that `standard` maps to 0 and 255; by default the smallest sensor range that fits.
    """

    array: np.ndarray
    axes: str = "YX"
    spacing: tuple[float, ...] | None = None
    channels: tuple[str, ...] = ()
    scaling: Scaling | None = None

    @classmethod
    def of(
        cls, array: ArrayLike, spacing: tuple[float, ...] | None = None, scaling: Scaling | None = None
    ) -> Self:
        """Wrap grey or RGB pixels, compositing any alpha on white."""
        pixels = np.require(_opaque(checked_pixels(array)), requirements=["C", "W"])
        channels = ("red", "green", "blue") if pixels.ndim == 3 else ()
        return cls(pixels, "YXC"[: pixels.ndim], spacing, channels, scaling)

    def standard(self) -> np.ndarray:
        """Return the 0..255 array of `morphotex.pixels`, clipping what lies outside ``scaling``."""
        if self.array.dtype == np.uint8:
            return self.array
        image = to_byte_scale(self.array, self.scaling or self.own_scaling())
        return np.clip(image, 0, 255, out=image)

    def own_scaling(self) -> Scaling:
        """Return the scaling for an image that belongs to no data set of deep images."""
        low, high = float(self.array.min()), float(self.array.max())
        # Filtering makes floats overshoot the byte scale a little.
        overshoots = low > -1 and 1 < high < 256
        return (0, 255) if overshoots else _full_scale(low, high) or (low, high if high > low else low + 1)

    def value_range(self) -> Scaling | None:
        """Return the range of a deep image, less a few dead or hot pixels; None for an 8-bit one."""
        if (raw := self.array).dtype == np.uint8:
            return None
        spare = min(raw.size // 4000, 16)
        ordered = np.partition(raw, (spare, raw.size - 1 - spare), axis=None)
        low, high = ordered[spare], ordered[-1 - spare]
        return (float(low), float(high)) if low < high else (float(raw.min()), float(raw.max()))


@dataclass(frozen=True, eq=False)
class LabelMap:
    """An integer for each pixel of an image; ``names`` says what each value stands for."""

    array: np.ndarray
    names: tuple[str, ...]

    @classmethod
    def of_regions(cls, array: np.ndarray, *, cells: bool = False) -> Self:
        """Wrap `Region` codes. They show ``cells`` if any is a nucleus, and else one kind of object."""
        cells = cells or bool((array == Region.NUCLEUS).any())
        return cls(
            array, ("background", "cytoplasm", "nucleus", "debris") if cells else ("background", "object")
        )

    @property
    def shows_cells(self) -> bool:
        return "nucleus" in self.names


def choose_scaling(ranges: Iterable[Scaling | None]) -> Scaling | None:
    """Return the one scaling for a data set, from each `Image.value_range`; None if all are 8-bit.

    Data that fills half of a sensor's range gets that range, so that it reads like its 8-bit export.
    Narrower data is stretched, to keep its contrast in the stages that round to bytes.
    """
    deep = [bounds for bounds in ranges if bounds is not None]
    if not deep:
        return None
    low, high = float(min(low for low, _ in deep)), float(max(high for _, high in deep))
    full = _full_scale(low, high)
    if low == high:
        return full or (low, low + 1)
    return full if full and 2 * (high - low) >= full[1] else (low, high)


def _full_scale(low: float, high: float) -> Scaling | None:
    return next(((0.0, float(top)) for top in _FULL_SCALES if low >= 0 and high <= top), None)


def _opaque(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    solid = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    if alpha.min() < solid:
        if pixels.dtype == np.uint8:
            return on_white(pixels)
        # Deep data has no fixed white, and the type's largest value would ruin the data set's scaling.
        opacity = (alpha / solid).astype(np.float32)
        colour = colour * opacity + colour.max() * (1 - opacity)
    return colour[..., 0] if colour.shape[2] == 1 else colour
