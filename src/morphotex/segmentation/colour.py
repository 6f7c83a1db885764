"""The colour spaces in which pixels are clustered or counted."""

from typing import Literal

import cv2
import numpy as np

ColourSpace = Literal["rgb", "lab", "hsv", "ycbcr", "grey"]

_CONVERSIONS = {
    "lab": cv2.COLOR_RGB2Lab,
    "hsv": cv2.COLOR_RGB2HSV_FULL,
    "ycbcr": cv2.COLOR_RGB2YCrCb,
    "grey": cv2.COLOR_RGB2GRAY,
}


def channels(rgb: np.ndarray, space: ColourSpace) -> np.ndarray:
    """Return the (pixels, channels) bytes of an 8-bit RGB image in a colour space."""
    converted = rgb if space == "rgb" else cv2.cvtColor(rgb, _CONVERSIONS[space])
    return converted.reshape(rgb.shape[0] * rgb.shape[1], -1)


def coordinates(rgb: np.ndarray, space: ColourSpace) -> np.ndarray:
    """Return (pixels, channels) points about a unit apart at most, between which distances make sense."""
    points = channels(rgb, space).astype(np.float32) / np.float32(255)
    if space != "hsv":
        return points
    # Hue is an angle, and means nothing at low saturation: lay the colours out in a cone.
    angle, chroma = points[:, 0] * np.float32(2 * np.pi * 255 / 256), points[:, 1] * points[:, 2]
    return np.column_stack([chroma * np.cos(angle), chroma * np.sin(angle), points[:, 2]])
