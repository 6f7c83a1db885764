"""The numbers that an image file stores, and what its header says that they mean."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

#: The EXIF and TIFF orientations that swap rows and columns.
TRANSPOSED = (5, 6, 7, 8)


@dataclass(frozen=True, eq=False)
class Raster:
    """What every decoder gives. Masks are read from ``values``, and images from `pixels`.

    Attributes
    ----------
    values : ndarray
        (rows, columns) or (rows, columns, channels), with any alpha last.
    palette : ndarray or None
        An 8-bit RGB or RGBA row for every index in ``values``.
    white : int or None
        The largest value that the file can store, where that is less than its type's.
    to_units : callable or None
        Maps ``values`` to what was measured, such as Hounsfield units.
    missing : ndarray or None
        True at the pixels that are declared to hold no measurement.
    spacing : tuple of float or None
        Millimetres between rows and between columns.
    """

    values: np.ndarray
    palette: np.ndarray | None = None
    white: int | None = None
    white_is_zero: bool = False
    to_units: Callable[[np.ndarray], np.ndarray] | None = None
    missing: np.ndarray | None = None
    spacing: tuple[float, ...] | None = None

    def upright(self, orientation: int) -> Self:
        """Apply an EXIF or TIFF orientation."""
        if orientation == 1:
            return self
        missing = None if self.missing is None else _upright(self.missing, orientation)
        return replace(self, values=_upright(self.values, orientation), missing=missing)

    def pixels(self) -> np.ndarray:
        """Return grey or RGB values with bright as the high end, and any alpha last."""
        if self.to_units:
            return self.to_units(self.values)
        if self.palette is not None:
            return self.palette[self.values]
        pixels = self.values
        if self.white and self.white < 255:
            pixels = np.rint(pixels * (255 / self.white)).astype(np.uint8)
        if self.white_is_zero:
            pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
        return pixels


def _upright(array: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in TRANSPOSED:
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    return array[::-1] if orientation in (3, 4, 7, 8) else array
