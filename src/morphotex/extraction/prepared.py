"""An image as the later stages see it, and the way back to the pixels of its file."""

from dataclasses import dataclass, replace
from math import prod, sqrt
from typing import Self

import cv2
import numpy as np

from morphotex.filters.geometry import resized, resized_mask, smoothly_resized_mask
from morphotex.io.decoding import SAME_SPACING
from morphotex.io.limits import require_one_plane
from morphotex.pixels import Box


@dataclass(frozen=True)
class PreparedImage:
    """A preprocessed image and its mask, both in the standard form.

    Attributes
    ----------
    frame : Box
        The part of the source that the image shows.
    source_shape : (int, int)
        The source's rows and columns.
    pixel_size : float or None
        In millimetres, where the data set's files know it.
    """

    image: np.ndarray
    mask: np.ndarray | None
    frame: Box
    source_shape: tuple[int, int]
    pixel_size: float | None = None

    @property
    def is_moved(self) -> bool:
        """Whether it was cropped or resized."""
        return self.image.shape[:2] != self.source_shape or tuple(self.frame) != (0, 0, *self.source_shape)

    def boxes_in_source(self, boxes: np.ndarray) -> np.ndarray:
        """Move (n, 4) boxes from this image to the source."""
        return np.reshape(boxes, (-1, 4)) * self._scale() + np.tile(self.frame[:2], 2)

    def boxes_from_source(self, boxes: np.ndarray) -> np.ndarray:
        """Move (n, 4) boxes from the source to this image."""
        return (np.reshape(boxes, (-1, 4)) - np.tile(self.frame[:2], 2)) / self._scale()

    def mask_in_source(self, mask: np.ndarray) -> np.ndarray:
        """Lay a mask or the labels of this image over the source; what was cropped away is background."""
        top, left, bottom, right = (round(edge) for edge in self.frame)
        size = (right - left, bottom - top)
        if mask.shape == size[::-1] == self.source_shape:
            return mask
        laid = np.zeros(self.source_shape, mask.dtype)
        laid[top:bottom, left:right] = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return laid

    def mask_from_source(self, mask: np.ndarray) -> np.ndarray:
        """Move a mask or label image from the source to this image."""
        top, left, bottom, right = (round(edge) for edge in self.frame)
        return resized_mask(mask[top:bottom, left:right], *self.image.shape[:2]) if self.is_moved else mask

    def resampled(self, spacing: tuple[float, ...], pixel_size: float) -> Self:
        """Return the image with square pixels of ``pixel_size``, given the ``spacing`` that it has."""
        if all(1 / SAME_SPACING < step / pixel_size < SAME_SPACING for step in spacing):
            return replace(self, pixel_size=sqrt(prod(spacing)))
        rows, columns = (
            max(round(n * step / pixel_size), 1) for n, step in zip(self.source_shape, spacing, strict=True)
        )
        require_one_plane(columns, rows, 1)
        mask = None if self.mask is None else smoothly_resized_mask(self.mask, rows, columns)
        done = replace(self, image=resized(self.image, rows, columns), mask=mask)
        return replace(done, pixel_size=sqrt(prod(spacing)) * done.zoom())

    def zoom(self) -> float:
        """Return the side of a pixel, in pixels of the source."""
        return sqrt(self._scale()[:2].prod())

    def _scale(self) -> np.ndarray:
        top, left, bottom, right = self.frame
        return np.tile([(bottom - top) / self.image.shape[0], (right - left) / self.image.shape[1]], 2)
