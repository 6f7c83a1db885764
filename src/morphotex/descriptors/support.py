"""What descriptors share: the pixels that they look at, and the limit on their size."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from morphotex.errors import ConfigError, ImageError
from morphotex.pixels import foreground, to_grey, to_rgb
from morphotex.planes import bounds

Levels = Annotated[int, Field(ge=2, le=256)]
MOST_FEATURES = 100_000


def object_pixels(mask: np.ndarray) -> np.ndarray:
    """Return where the mask shows an object, and refuse one that shows none."""
    inside = foreground(mask)
    if not inside.any():
        raise ImageError("Its mask is empty, so there is nothing to describe. Mend the mask, or use none.")
    return inside


def object_box(mask: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and columns of the smallest rectangle round the mask's objects."""
    left, top, width, height = cv2.boundingRect(object_pixels(mask).view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def neighbourhood(mask: np.ndarray, least: int = 16) -> tuple[slice, ...] | None:
    """Return the box round any objects of a picture or volume, widened by a quarter or by ``least``."""
    if not (box := bounds(foreground(mask).view(np.uint8).reshape(-1, *mask.shape[-2:]))):
        return None
    margins = [(span, max((span.stop - span.start) // 4 + 1, least)) for span in box[-mask.ndim :]]
    return tuple(slice(max(span.start - margin, 0), span.stop + margin) for span, margin in margins)


def planes(image: np.ndarray, colour: bool) -> list[np.ndarray]:
    """Return the grey image, or its red, green and blue; a grey image has three equal ones."""
    return list(cv2.split(to_rgb(image))) if colour else [to_grey(image)]


def plane_prefixes(colour: bool) -> list[str]:
    """Return what the names of each of `planes`' features start with."""
    return ["red.", "green.", "blue."] if colour else [""]


def quantised(grey: np.ndarray, levels: int) -> np.ndarray:
    """Cut the 0..255 scale into ``levels`` equal parts, and return each pixel's as ``uint8``."""
    if grey.dtype != np.uint8:
        return np.clip(grey * np.float32(levels / 256), 0, levels - 1).astype(np.uint8)
    if 256 % levels == 0:
        return grey >> int(256 // levels).bit_length() - 1
    return (grey * np.uint16(levels) >> 8).astype(np.uint8)


def require_few(count: int, descriptor: str) -> None:
    """Refuse settings that give more features than a small data set's model can use."""
    if count > MOST_FEATURES:
        raise ConfigError(
            f"These settings of {descriptor} give {count:,} features, and the limit is {MOST_FEATURES:,}. "
            "Use fewer cells, scales or bins."
        )
