"""The numbers that an image file stores, and what its header says that they mean."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from morphotex.pixels import looked_up

#: The EXIF and TIFF orientations that swap rows and columns.
TRANSPOSED = (5, 6, 7, 8)


class Header(NamedTuple):
    """What is known of an image before it is decoded. ``rows`` and ``columns`` are as stored."""

    rows: int
    columns: int
    #: The size of the decoded samples, with any palette looked up.
    nbytes: int
    #: As EXIF and TIFF number it; 1 is upright.
    orientation: int = 1
    #: The bytes of one of those samples.
    depth: int = 1
    #: The most memory that decoding holds at once, as a multiple of ``nbytes``.
    copies: int = 3
    #: More than 1 for a volume.
    slices: int = 1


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
    to_pixels : callable or None
        The format's own map from ``values`` to `pixels`, such as a rescale to Hounsfield units.
    missing : ndarray or None
        True at the pixels that are declared to hold no measurement.
    spacing : tuple of float or None
        Millimetres between rows and between columns.
    modality : str
        DICOM's code, where the values are in that modality's units.
    """

    values: np.ndarray
    palette: np.ndarray | None = None
    white: int | None = None
    white_is_zero: bool = False
    to_pixels: Callable[[np.ndarray], np.ndarray] | None = None
    missing: np.ndarray | None = None
    spacing: tuple[float, ...] | None = None
    modality: str = ""

    def upright(self, orientation: int) -> Self:
        """Apply an EXIF or TIFF orientation."""
        if orientation == 1:
            return self
        return replace(
            self,
            values=_upright(self.values, orientation),
            missing=None if self.missing is None else _upright(self.missing, orientation),
            spacing=self.spacing[::-1] if self.spacing and orientation in TRANSPOSED else self.spacing,
        )

    def pixels(self) -> np.ndarray:
        """Return grey or RGB values with bright as the high end, and any alpha last."""
        if self.to_pixels:
            return self.to_pixels(self.values)
        if self.palette is not None:
            return np.dstack([looked_up(band, self.values) for band in self.palette.T])
        pixels = _inverted(self.values, self.white) if self.white_is_zero else self.values
        if self.white and self.white < 255:
            levels = np.minimum(np.arange(256) * 255 // self.white, 255).astype(np.uint8)
            return looked_up(levels, pixels if pixels.dtype == np.uint8 else pixels.clip(0, self.white))
        return pixels


def covering(palette: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Lengthen a palette that ends before the largest index with black, as viewers do."""
    black = np.array([0, 0, 0, 255], np.uint8)[: palette.shape[1]]
    return np.vstack([palette, np.tile(black, (max(int(indices.max()) + 1 - len(palette), 0), 1))])


def _inverted(values: np.ndarray, white: int | None) -> np.ndarray:
    inverted = white - values if white else -values if values.dtype.kind == "f" else ~values
    if values.shape[2:] in ((2,), (4,)):
        inverted[..., -1] = values[..., -1]
    return inverted


def _upright(array: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in TRANSPOSED:
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    return array[::-1] if orientation in (3, 4, 7, 8) else array
