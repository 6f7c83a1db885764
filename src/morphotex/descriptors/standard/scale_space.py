"""One image at the working size, with the pyramid and filter responses that the blocks share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from morphotex.columns import Kind
from morphotex.descriptors.standard.convolution import blurred, derivatives
from morphotex.descriptors.standard.pyramid import pyramid_of
from morphotex.descriptors.standard.resampling import resize, resized_image
from morphotex.descriptors.support import neighbourhood
from morphotex.filters.geometry import resized_mask
from morphotex.jit import kernel
from morphotex.pixels import to_grey

#: Blurs at which derivatives are taken, in pixels, each with how far the image may be shrunk first.
SIGMAS = {0.7: 1, 1.5: 1, 3.0: 2, 6.0: 4}
RESPONSES = tuple(f"{name}_{sigma:g}" for sigma in SIGMAS for name in ("edge", "valley", "ridge", "line"))
COLOURS = ("lightness", "red_green", "yellow_blue")

_SMALL_SIDE = 64
_LEAST_SIDE = 32
_LARGEST_GRID = 96
_SCALES = tuple(SIGMAS.items())
#: The bits of the ``float32`` nearest to the square root of a half.
_ROOT_HALF = 0x3F3504F3

Shared = TypeVar("Shared")


class ScaleSpace:
    """What the blocks read. All arrays of measurements are ``float32``, with lightness from 0 to 100.

    Attributes
    ----------
    image, mask
        The image at the working size, and the mask at the image's own size. Both are cut to the
        neighbourhood of the mask's objects.
    lightness : (1, rows, columns)
        At the working size. ``pyramid`` starts with it.
    colours : (3, rows, columns)
        The `COLOURS` on the grid, which has at most 96 pixels a side.
    slopes : (8, rows, columns)
        For each of the `SIGMAS`, the derivatives of lightness across and down.
    responses : (16, rows, columns)
        The `RESPONSES`, none of which changes when the image turns.
    maps : (19, rows, columns)
        The responses, compressed so that a few strong edges do not hide the rest, and then the colours.
    """

    def __init__(self, image: np.ndarray, mask: np.ndarray | None, size: int) -> None:
        if mask is not None and (window := neighbourhood(mask)):
            image, mask = image[window], mask[window]
        self.mask = mask
        self.image = resized_image(image, *_working_shape(len(image), image.shape[1], size))
        values = np.ascontiguousarray(self.image, np.float32)
        self.lightness = to_grey(values)[None] * (100 / 255)
        self.pyramid = pyramid_of(self.lightness[0])
        step = math.ceil(max(values.shape[:2]) / _LARGEST_GRID)
        self.colours = np.zeros((3, *(max(side // step, 1) for side in values.shape[:2])), np.float32)
        resize(self.lightness, self.colours[:1])
        if values.ndim == 3:
            resize(_tints(values), self.colours[1:])
        self.slopes, self.responses, self.maps = _filtered(self.lightness, self.colours)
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


@kernel
def polar(rows: int, columns: int) -> np.ndarray:
    """Return each pixel's radius, 1 at the middle of an edge, its direction across and down, and exp(-r²)."""
    out, lines = np.empty((4, rows, columns), np.float32), np.empty((2, columns), np.float32)
    for i in range(columns):
        lines[0, i] = (2 * i + 1) / columns - 1
        lines[1, i] = math.exp(-lines[0, i] * lines[0, i])
    for row in range(rows):
        down = np.float32((2 * row + 1) / rows - 1)
        bell = math.exp(-down * down)
        for i in range(columns):
            across = lines[0, i]
            radius = np.sqrt(across * across + down * down) + np.float32(1e-6)
            out[0, row, i], out[1, row, i], out[2, row, i] = radius, across / radius, down / radius
            out[3, row, i] = bell * lines[1, i]
    return out


@kernel(fastmath={"contract"})
def compress(responses: np.ndarray, gain: float, out: np.ndarray) -> None:
    """Leave faint responses linear, and make strong ones logarithmic: ±log(1 + 3 |gain × response|)."""
    values, flat, one = responses.reshape(-1), out.reshape(-1), np.float32(1)
    for i in range(len(values)):
        # The C library's logarithm does not vectorise. This is the series of artanh, on the mantissa.
        bits = np.float32(one + np.float32(3 * gain) * abs(values[i])).view(np.int32)
        exponent = np.int32(bits - _ROOT_HALF) >> 23
        mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
        ratio = (mantissa - one) / (mantissa + one)
        series = np.float32(0)
        for term in range(4, -1, -1):
            series = series * ratio * ratio + np.float32(2 / (2 * term + 1))
        size = np.float32(np.int32(exponent)) * np.float32(math.log(2)) + ratio * series
        flat[i] = -size if values[i] < 0 else size


def _working_shape(rows: int, columns: int, size: int) -> tuple[int, int]:
    """Shrink large images and enlarge tiny ones. The rest keep their pixels, whose size often means much."""
    scale = min(size / max(rows, columns), max(1, _SMALL_SIDE / min(rows, columns)))
    return max(round(rows * scale), _LEAST_SIDE), max(round(columns * scale), _LEAST_SIDE)


@kernel
def _tints(rgb: np.ndarray) -> np.ndarray:
    """Return planes on about CIELAB's scales. Unlike CIELAB's, they are exactly 0 for grey."""
    out = np.empty((2, rgb.shape[0], rgb.shape[1]), np.float32)
    values, flat = rgb.reshape(-1), out.reshape((2, -1))
    for i in range(flat.shape[1]):
        red, green, blue = (
            values[np.uint64(3 * i)],
            values[np.uint64(3 * i + 1)],
            values[np.uint64(3 * i + 2)],
        )
        flat[0, i] = np.float32(0.45) * (red - green)
        flat[1, i] = np.float32(0.45) * ((red + green) * np.float32(0.5) - blue)
    return out


@kernel
def _filtered(lightness: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a `ScaleSpace`'s slopes, responses and maps."""
    (_, height, width), (_, rows, columns) = lightness.shape, colours.shape
    slopes = np.empty((2 * len(_SCALES), rows, columns), np.float32)
    responses = np.empty((4 * len(_SCALES), rows, columns), np.float32)
    for scale in range(len(_SCALES)):
        (sigma, shrink), small = _SCALES[scale], lightness
        if shrink > 1:
            small = resize(lightness, np.empty((1, height // shrink, width // shrink), np.float32))
        smooth = blurred(small, sigma / shrink)[0]
        # Averaging a fine derivative on to the grid would blur away what it measures.
        found = derivatives(smooth, sigma / shrink, min(len(smooth), rows), min(smooth.shape[1], columns))
        if found.size < 5 * rows * columns:
            found = resize(found, np.empty((5, rows, columns), np.float32))
        copy_scaled(found[:2], 1.0, slopes[2 * scale :])
        _invariants(found.reshape((5, -1)), responses[4 * scale : 4 * scale + 4].reshape((4, -1)))
    maps = np.empty((len(responses) + 3, rows, columns), np.float32)
    compress(responses, 1.0, maps)
    copy_scaled(colours, 0.1, maps[len(responses) :])
    return slopes, responses, maps


@kernel
def _invariants(found: np.ndarray, out: np.ndarray) -> None:
    """Write the gradient's size, both eigenvalues of the Hessian, and half their difference."""
    for i in range(out.shape[1]):
        out[0, i] = np.sqrt(found[0, i] * found[0, i] + found[1, i] * found[1, i])
    for i in range(out.shape[1]):
        xx, yy, xy = found[2, i], found[3, i], found[4, i]
        middle = (xx + yy) * np.float32(0.5)
        line = np.sqrt((xx - middle) * (xx - middle) + xy * xy)
        out[1, i], out[2, i], out[3, i] = middle + line, middle - line, line


@kernel
def copy_scaled(planes: np.ndarray, factor: float, out: np.ndarray) -> None:
    """Write to the first planes of ``out``. Numba takes seconds to compile an assignment to a slice."""
    values, flat = planes.reshape(-1), out.reshape(-1)
    for i in range(len(values)):
        flat[i] = np.float32(factor) * values[i]
