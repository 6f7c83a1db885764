"""One image at the working size, with the pyramid and filter responses that the blocks share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from morphotex.columns import Kind
from morphotex.descriptors.support import object_box
from morphotex.filters.geometry import resized, resized_mask
from morphotex.pixels import foreground, to_grey

#: Blurs at which derivatives are taken, in pixels, each with how far the image may be shrunk first.
SIGMAS = {0.7: 1, 1.5: 1, 3.0: 2, 6.0: 4}
RESPONSES = tuple(f"{name}_{sigma:g}" for sigma in SIGMAS for name in ("edge", "valley", "ridge", "line"))
COLOURS = ("lightness", "red_green", "yellow_blue")

_SMALL_SIDE = 64
_LEAST_SIDE = 32
_LEVELS = 7
_LEAST_LEVEL_SIDE = 12
_LARGEST_GRID = 96

Shared = TypeVar("Shared")


class ScaleSpace:
    """What the blocks read. All arrays of measurements are ``float32``, with lightness from 0 to 100.

    Attributes
    ----------
    image, mask
        The image at the working size, and the mask at the image's own size. Both are cut to the
        neighbourhood of the mask's objects.
    pyramid : list of arrays
        Lightness at steps of half an octave.
    colours : (3, rows, columns)
        The `COLOURS` on the grid, which has at most 96 pixels a side.
    slopes : (sigmas, 2, rows, columns)
        The derivatives of lightness across and down.
    responses : (16, rows, columns)
        The `RESPONSES`, none of which changes when the image turns.
    maps : (19, rows, columns)
        The responses, compressed so that a few strong edges do not hide the rest, and then the colours.
    """

    def __init__(self, image: np.ndarray, mask: np.ndarray | None, size: int) -> None:
        if mask is not None and foreground(mask).any():
            window = _neighbourhood(mask)
            image, mask = image[window], mask[window]
        self.mask = mask
        self.image = resized(image, *_working_shape(len(image), image.shape[1], size))
        planes = _opponent_planes(self.image)
        self.pyramid = _pyramid(planes[0])
        step = ceil(max(planes[0].shape) / _LARGEST_GRID)
        rows, columns = (max(side // step, 1) for side in planes[0].shape)
        self.colours = np.array([resized(plane, rows, columns) for plane in planes])
        derivatives = np.array([_derivatives(planes[0], sigma, rows, columns) for sigma in SIGMAS])
        self.slopes = derivatives[:, :2]
        self.responses = _invariants(derivatives).reshape(-1, rows, columns)
        self.maps = np.concatenate([compressed(self.responses), self.colours / 10])
        self._shared: dict[Callable[..., Any], Any] = {}

    def shared(self, compute: Callable[["ScaleSpace"], Shared]) -> Shared:
        """Return ``compute(self)``, which is worked out once however many blocks ask."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]

    def mask_on_grid(self) -> np.ndarray:
        """Return the mask with the rows and columns of `maps`."""
        assert self.mask is not None
        return resized_mask(self.mask, *self.maps.shape[1:])


@dataclass(frozen=True)
class Block:
    """A family of features, which a kernel learner weighs as one."""

    measure: Callable[[ScaleSpace], np.ndarray]
    names: Callable[[], Sequence[str]]
    kind: Kind = "vector"
    reads_mask: bool = False


class Polar(NamedTuple):
    """Each pixel's distance from the centre, 1 at the middle of an edge, and its direction from there."""

    radius: np.ndarray
    across: np.ndarray
    down: np.ndarray


@lru_cache(maxsize=16)
def polar(rows: int, columns: int) -> Polar:
    """Return the polar coordinates of a grid."""
    down, across = ((2 * np.arange(side, dtype=np.float32) + 1) / side - 1 for side in (rows, columns))
    radius = np.hypot(down[:, None], across) + 1e-6
    return Polar(radius, across / radius, down[:, None] / radius)


def compressed(responses: np.ndarray) -> np.ndarray:
    """Leave faint responses linear, and make strong ones logarithmic."""
    sizes = np.abs(responses)
    sizes *= 3
    sizes += 1
    return np.copysign(np.log(sizes, out=sizes), responses, out=sizes)


def blurred(plane: np.ndarray, sigma: float) -> np.ndarray:
    """Return a Gaussian blur."""
    return cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


def derivative(plane: np.ndarray, across: int, down: int, sigma: float = 1) -> np.ndarray:
    """Return a central difference of these orders, times ``sigma`` for each, so that scales compare."""
    scale = sigma ** (across + down) / 2 ** (across % 2 + down % 2)
    size = 3 if across and down else 1
    return cv2.Sobel(plane, -1, across, down, ksize=size, scale=scale, borderType=cv2.BORDER_REFLECT)


def _neighbourhood(mask: np.ndarray) -> tuple[slice, ...]:
    margins = [(span, max((span.stop - span.start) // 4 + 1, _LEAST_SIDE // 2)) for span in object_box(mask)]
    return tuple(slice(max(span.start - margin, 0), span.stop + margin) for span, margin in margins)


def _working_shape(rows: int, columns: int, size: int) -> tuple[int, int]:
    """Shrink large images and enlarge tiny ones. The rest keep their pixels, whose size often means much."""
    scale = min(size / max(rows, columns), max(1, _SMALL_SIDE / min(rows, columns)))
    return max(round(rows * scale), _LEAST_SIDE), max(round(columns * scale), _LEAST_SIDE)


def _opponent_planes(image: np.ndarray) -> list[np.ndarray]:
    """Return planes on about CIELAB's scales. Unlike CIELAB's, those of colour are exactly 0 for grey."""
    values = image.astype(np.float32)
    lightness = to_grey(values) * (100 / 255)
    if image.ndim == 2:
        return [lightness, np.zeros_like(lightness), np.zeros_like(lightness)]
    red, green, blue = cv2.split(values)
    return [lightness, 0.45 * (red - green), 0.45 * ((red + green) / 2 - blue)]


def _pyramid(lightness: np.ndarray) -> list[np.ndarray]:
    levels = [lightness]
    for level in range(1, _LEVELS):
        rows, columns = (round(side / 2 ** (level / 2)) for side in lightness.shape)
        if min(rows, columns) < _LEAST_LEVEL_SIDE:
            break
        levels.append(cv2.resize(blurred(levels[-1], 0.6), (columns, rows), interpolation=cv2.INTER_LINEAR))
    return levels


def _derivatives(lightness: np.ndarray, sigma: float, rows: int, columns: int) -> list[np.ndarray]:
    shrink = SIGMAS[sigma]
    smooth = blurred(resized(lightness, *(side // shrink for side in lightness.shape)), sigma / shrink)
    # Averaging a fine derivative on to the grid would blur away what it measures.
    method = cv2.INTER_NEAREST if len(smooth) > rows else cv2.INTER_LINEAR
    return [
        cv2.resize(derivative(smooth, *orders, sigma / shrink), (columns, rows), interpolation=method)
        for orders in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    ]


def _invariants(derivatives: np.ndarray) -> np.ndarray:
    """Return the gradient's size, both eigenvalues of the Hessian, and half their difference."""
    x, y, xx, yy, xy = derivatives.swapaxes(0, 1)
    middle = (xx + yy) / 2
    line = np.sqrt(np.square(xx - middle) + np.square(xy))
    return np.stack([np.sqrt(x * x + y * y), middle + line, middle - line, line], axis=1)
