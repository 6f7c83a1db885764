"""An image in its own units, a map of labels over one, and the adapter to what per-image stages take."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from morphotex.pixels import Region, Scaling, checked_pixels, on_white, solid_alpha, to_byte_scale
from morphotex.scaling import ValueRange, own_scaling, value_range

#: No instrument measures this much. Programs mark "no data" with the far ends of the float types.
_NO_DATA = 1e30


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
    missing : ndarray or None
        True at the pixels that hold no measurement, such as padding. ``array`` has its lowest value there.
    """

    array: np.ndarray
    axes: str = "YX"
    spacing: tuple[float, ...] | None = None
    channels: tuple[str, ...] = ()
    scaling: Scaling | None = None
    missing: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        array: ArrayLike,
        spacing: tuple[float, ...] | None = None,
        scaling: Scaling | None = None,
        missing: np.ndarray | None = None,
    ) -> Self:
        """Wrap grey or RGB pixels, with any alpha last."""
        pixels, missing = _filled(np.asarray(array), missing)
        pixels = np.require(opaque(checked_pixels(pixels)), requirements=["C", "W"])
        channels = ("red", "green", "blue") if pixels.ndim == 3 else ()
        return cls(pixels, "YXC"[: pixels.ndim], spacing, channels, scaling, missing)

    def cut(self, window: tuple[slice, slice]) -> Self:
        """Return a copy of some rows and columns, which keeps the whole image's scaling."""
        return replace(
            self,
            array=self.array[window].copy(),
            scaling=self.scaling or own_scaling(self.array),
            missing=None if self.missing is None else self.missing[window].copy(),
        )

    def standard(self) -> np.ndarray:
        """Return the 0..255 array of `morphotex.pixels`. What lies outside ``scaling`` is clipped."""
        if self.array.dtype == np.uint8:
            return self.array
        image = to_byte_scale(self.array, self.scaling or own_scaling(self.array))
        if self.missing is not None:
            image[self.missing] = 0
        return np.clip(image, 0, 255, out=image)

    def value_range(self) -> ValueRange | None:
        """Return the range of a deep image's measurements; None for an 8-bit one."""
        if self.array.dtype == np.uint8:
            return None
        measured = self.array if self.missing is None else self.array[~self.missing]
        return value_range(measured) if measured.size else None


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


def _filled(pixels: np.ndarray, missing: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the pixels with black where there is no measurement, and where that is."""
    is_float = pixels.dtype.char in "fd" and pixels.ndim in (2, 3)
    if is_float and not -_NO_DATA < pixels.min(initial=0) <= pixels.max(initial=0) < _NO_DATA:
        marked: Any = np.atleast_3d((np.abs(pixels) >= _NO_DATA) & np.isfinite(pixels)).any(axis=2)
        missing = marked if missing is None else missing | marked
    if missing is None or not missing.any():
        return pixels, None
    filled = pixels.copy()
    filled[missing] = 0 if pixels.dtype == np.uint8 or missing.all() else pixels[~missing].min()
    return filled, missing


def opaque(pixels: np.ndarray) -> np.ndarray:
    """Composite any alpha on white."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    solid = solid_alpha(alpha)
    if alpha.min() < solid:
        if pixels.dtype == np.uint8:
            return on_white(pixels)
        # Deep data has no fixed white, and the type's largest value would ruin the data set's scaling.
        opacity = (alpha / solid).astype(np.float32)
        colour = colour * opacity + colour.max() * (1 - opacity)
    return colour[..., 0] if colour.shape[2] == 1 else colour
