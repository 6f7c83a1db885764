"""The plain and the adaptive median. Borders are replicated, and channels filtered apart."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from morphotex.filters.base import Filter

Window = Literal[3, 5, 7, 9, 11, 13, 15]


def median(image: np.ndarray, window: int) -> np.ndarray:
    """Return the median of the ``window`` x ``window`` pixels round each pixel."""
    if image.dtype == np.uint8 or window <= 5:
        return cv2.medianBlur(image, window)
    from scipy.ndimage import median_filter  # OpenCV stops at 5 x 5 for floats.

    return median_filter(image, window, mode="nearest", axes=(0, 1))


@dataclass(eq=False, repr=False)
class Median(Filter):
    """The median of a ``window`` x ``window`` square."""

    window: Window = 3

    def apply(self, image: np.ndarray) -> np.ndarray:
        return median(image, self.window)


@dataclass(eq=False, repr=False)
class AdaptiveMedian(Filter):
    """The adaptive median of Hwang and Haddad (1995).

    The window grows from 3 x 3 to ``window`` until its median lies strictly between its extremes. The pixel
    is then kept if it does too, and otherwise replaced by that median.
    """

    window: Window = 7

    def apply(self, image: np.ndarray) -> np.ndarray:
        result = median(image, self.window)
        for side in range(self.window, 1, -2):  # Smaller windows overrule larger ones.
            square = np.ones((side, side), np.uint8)
            low, high = cv2.erode(image, square), cv2.dilate(image, square)
            middle = result if side == self.window else median(image, side)
            choice = np.where((low < image) & (image < high), image, middle)
            result = np.where((low < middle) & (middle < high), choice, result)
        return result
