"""Filters that move pixels."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from morphotex.errors import ConfigError, ImageError
from morphotex.filters.base import Filter

Side = Annotated[int, Field(ge=1, le=8192)]
Edge = Annotated[float, Field(ge=0, lt=1)]


def resized(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Resize an image: averaged along an axis that shrinks, bilinear along one that grows."""
    shrunk = min(columns, image.shape[1]), min(rows, image.shape[0])
    if shrunk != image.shape[1::-1]:
        image = cv2.resize(image, shrunk, interpolation=cv2.INTER_AREA)
    if shrunk != (columns, rows):
        # The exact variant gives the same bytes on every processor, and texture codes see each rounding.
        method = cv2.INTER_LINEAR_EXACT if image.dtype == np.uint8 else cv2.INTER_LINEAR
        image = cv2.resize(image, (columns, rows), interpolation=method)
    return image


def resized_mask(mask: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Resize a mask without mixing its codes."""
    return cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)


def smoothly_resized_mask(mask: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Resize a mask without enlarging the steps of its outlines, which would lengthen them."""
    codes = np.flatnonzero(np.bincount(mask.ravel())).astype(np.uint8)
    shares = [resized((mask == code).astype(np.float32), rows, columns) for code in codes]
    if (zoom := max(rows / mask.shape[0], columns / mask.shape[1])) > 1:
        shares = [cv2.GaussianBlur(share, (0, 0), 0.6 * zoom) for share in shares]
        # Blurring alone would shrink small objects.
        shares = [2 * share - cv2.GaussianBlur(share, (0, 0), 0.75 * zoom) for share in shares]
    return codes[np.argmax(shares, axis=0)]


@dataclass(eq=False, repr=False)
class Resize(Filter):
    """Resize to ``size`` x ``size`` pixels; with ``keep_aspect``, so that the longer side is ``size``."""

    geometric = True

    size: Side = 256
    keep_aspect: bool = False

    def apply(self, image: np.ndarray) -> np.ndarray:
        return resized(image, *self._shape(*image.shape[:2]))

    def apply_to_mask(self, mask: np.ndarray) -> np.ndarray:
        return resized_mask(mask, *self._shape(*mask.shape))

    def _shape(self, rows: int, columns: int) -> tuple[int, int]:
        if not self.keep_aspect:
            return self.size, self.size
        scale = self.size / max(rows, columns)
        return max(1, round(rows * scale)), max(1, round(columns * scale))


@dataclass(eq=False, repr=False)
class Crop(Filter):
    """Cut a share of the image from each edge, such as a scanner's overlay.

    ``margin`` applies to every edge that is not given a share of its own.
    """

    geometric = True

    margin: Annotated[float, Field(ge=0, lt=0.5)] = 0.1
    top: Edge | None = None
    left: Edge | None = None
    bottom: Edge | None = None
    right: Edge | None = None

    def apply(self, image: np.ndarray) -> np.ndarray:
        top, left, bottom, right = self.source_frame(*image.shape[:2])
        return image[top:bottom, left:right].copy()

    def apply_to_mask(self, mask: np.ndarray) -> np.ndarray:
        return self.apply(mask)

    def source_frame(self, rows: int, columns: int) -> tuple[int, int, int, int]:
        edges = (self.top, self.left, self.bottom, self.right)
        top, left, bottom, right = (self.margin if share is None else share for share in edges)
        if top + bottom >= 1 or left + right >= 1:
            raise ConfigError(
                f"The crop leaves nothing: it cuts {top:g} from the top, {bottom:g} from the bottom, "
                f"{left:g} from the left and {right:g} from the right. Opposite shares must sum to under 1."
            )
        first_row, last_row = round(rows * top), rows - round(rows * bottom)
        first_column, last_column = round(columns * left), columns - round(columns * right)
        if first_row >= last_row or first_column >= last_column:
            raise ImageError(f"The image is {columns} x {rows} pixels, and the crop leaves none. Crop less.")
        return first_row, first_column, last_row, last_column
