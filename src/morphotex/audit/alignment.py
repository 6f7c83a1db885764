"""Lay one picture over another, and measure how much of their detail is the same.

Look-alikes share their outlines: ribs, a cell's rim, a scanner's frame. So detail counts only along the local
edges, where an outline has none, and at one strength everywhere.
"""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from morphotex.audit.keypoints import blurred, local_contrast

#: Slopes under this, in grey levels a pixel, are those of rounding.
_FLAT = 0.02
#: Detail that correlates so well with itself, shifted, is a pattern that any picture of its kind shares.
_PERIODIC = 0.33


class Agreement(NamedTuple):
    """The correlation of two pictures' detail, and the effective number of independent pixels behind it."""

    correlation: float
    pixels: float

    def exceeds(self, correlation: float, errors: float) -> bool:
        """Tell whether it is at least ``correlation``, and that many standard errors above zero."""
        return self.correlation >= correlation and self.correlation**2 * self.pixels >= errors**2

    def beyond(self, common: float) -> "Agreement":
        """Discount the correlation that any two of the pictures have. Near 1, what is left is noise."""
        return Agreement((self.correlation - common) / (1 - 0.85 * common), self.pixels)


def refined(first: np.ndarray, second: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Return the affine transform, near the one given, under which the pictures agree best."""
    own, other = (blurred(local_contrast(each), 0.8) for each in (first, second))
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 2e-3)
    with suppress(cv2.error):  # It does not converge on unrelated pictures.
        return cv2.findTransformECC(own, other, transform.copy(), cv2.MOTION_AFFINE, criteria, None, 1)[1]
    return transform


def rescaling(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the 3 x 3 transform from an image's pixels to those of a resized copy."""
    down, across = np.divide(target.shape, source.shape)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]], np.float32)


def agreement(first: np.ndarray, second: np.ndarray, transform: np.ndarray, scale: float = 1) -> Agreement:
    """Compare ``float32`` pictures where they overlap, by detail ``scale`` times as coarse as the finest.

    ``transform`` takes the first's pixels to the second's.
    """
    size, flags = first.shape[::-1], cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    laid = cv2.warpAffine(second, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(second.shape, np.uint8), transform, size, flags=cv2.WARP_INVERSE_MAP)
    overlap = cv2.erode(covered, np.ones((5, 5), np.uint8), borderValue=(0,))
    slopes = [_slopes(each, scale) * overlap for each in (first, laid)]
    # The mean of squared gradients has twice the angle of their main direction: the structure tensor.
    doubled = _local_mean(slopes[0] ** 2 + slopes[1] ** 2, 11 * scale)
    along = 1j * np.sqrt(doubled / (np.abs(doubled) + 1e-9))
    own, other = ((each * along.conj()).real for each in slopes)
    energy = float(np.sqrt(np.vdot(own, own) * np.vdot(other, other)))
    if energy < 1:
        return Agreement(0.0, 0.0)
    # A blank has no say, and detail that fills the picture has about this energy a pixel.
    pixels = _frequencies(own * along, other * along) * energy / (0.35 * first.size)
    return Agreement(float(np.vdot(own, other)) / energy, pixels)


def _local_mean(values: np.ndarray, side: float) -> np.ndarray:
    """Average a real or complex image over a window."""
    planes = values.view(np.float32).reshape(*values.shape, -1)
    return cv2.blur(planes, (int(side) | 1,) * 2).view(values.dtype).reshape(values.shape)


def _slopes(grey: np.ndarray, scale: float) -> np.ndarray:
    """Return the gradient of the detail as complex numbers, at unit strength unless it is flat."""
    detail = blurred(grey, 0.75 * scale) - blurred(grey, 1.2 * scale)
    across, down = (cv2.Sobel(detail, -1, x, 1 - x, scale=scale / 8) for x in (1, 0))
    return (across + 1j * down) / np.sqrt(_local_mean(across * across + down * down, 5 * scale) + _FLAT**2)


def _frequencies(first: np.ndarray, second: np.ndarray) -> float:
    """Return by Bartlett's formula how many independent values two fields have. A periodic pair has none."""
    from scipy.fft import fft2, ifft2

    own, other = (np.abs(fft2(each)) ** 2 for each in (first, second))
    repeats = ifft2(own + other).real
    far = np.roll(repeats, (4, 4), (0, 1))
    far[:9, :9] = 0
    if far.max() > _PERIODIC * repeats[0, 0]:
        return 0.0
    return float(own.sum() * other.sum() / np.vdot(own, other))
