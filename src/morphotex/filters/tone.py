"""Filters that OpenCV provides: grey, smoothing and local contrast."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from morphotex.filters.base import Filter
from morphotex.parameters import Positive
from morphotex.pixels import to_bytes, to_grey

Sigma = Annotated[float, Field(ge=0, le=100)]


def smoothed(image: np.ndarray, sigma: float) -> np.ndarray:
    """Return the Gaussian blur as ``float32``, with borders replicated; a ``sigma`` of 0 does not blur."""
    values = image.astype(np.float32, copy=False)
    return cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE) if sigma else values


class Grey(Filter):
    """Convert to grey: 0.299 R + 0.587 G + 0.114 B."""

    def apply(self, image: np.ndarray) -> np.ndarray:
        return to_grey(image)


@dataclass(eq=False, repr=False)
class Gaussian(Filter):
    """Smooth with a Gaussian of ``sigma`` pixels. An 8-bit image stays 8-bit."""

    sigma: Sigma = 1.0

    def apply(self, image: np.ndarray) -> np.ndarray:
        blurred = smoothed(image, self.sigma)
        return to_bytes(blurred) if image.dtype == np.uint8 else blurred


@dataclass(eq=False, repr=False)
class CLAHE(Filter):
    """Contrast-limited adaptive histogram equalisation on ``tiles`` x ``tiles`` parts, in 256 levels.

    A colour image is equalised in lightness alone, which keeps its hues.
    """

    clip: Positive = 2.0
    tiles: Annotated[int, Field(ge=1, le=64)] = 8

    def apply(self, image: np.ndarray) -> np.ndarray:
        equaliser = cv2.createCLAHE(self.clip, (self.tiles, self.tiles))
        if image.ndim == 2:
            return equaliser.apply(to_bytes(image))
        lightness, *chroma = cv2.split(cv2.cvtColor(to_bytes(image), cv2.COLOR_RGB2Lab))
        return cv2.cvtColor(cv2.merge([equaliser.apply(lightness), *chroma]), cv2.COLOR_Lab2RGB)
