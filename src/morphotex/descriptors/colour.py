"""Colour statistics and histograms."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import cv2
import numpy as np

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.support import Levels, object_pixels, quantised, require_few
from morphotex.jit import kernel
from morphotex.pixels import to_bytes, to_grey, to_rgb

Space = Literal["rgb", "hsv", "lab", "grey"]

_CHANNELS = {
    "rgb": ("red", "green", "blue"),
    "hsv": ("hue", "saturation", "value"),
    "lab": ("lightness", "a", "b"),
    "grey": ("grey",),
}
_CONVERSIONS = {"hsv": cv2.COLOR_RGB2HSV_FULL, "lab": cv2.COLOR_RGB2Lab}
_STATISTICS = ("mean", "deviation", "skewness", "kurtosis", "entropy", "p10", "median", "p90")


def _pixels(image: np.ndarray, mask: np.ndarray | None, space: Space) -> np.ndarray:
    """Return the (pixels, channels) inside the mask, as bytes."""
    image = to_bytes(image)
    converted = to_grey(image) if space == "grey" else to_rgb(image)
    if space in _CONVERSIONS:
        converted = cv2.cvtColor(converted, _CONVERSIONS[space])
    return (converted if mask is None else converted[object_pixels(mask)]).reshape(-1, len(_CHANNELS[space]))


def _shares(values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(values.ravel(), minlength=count) / values.size


@dataclass(eq=False, repr=False)
class ColourStatistics(Descriptor):
    """Eight statistics of each channel, on OpenCV's 0..255 scales.

    They are the mean, standard deviation, skewness, excess kurtosis, entropy in bits, and the 10th, 50th and
    90th percentiles. Skewness and kurtosis are 0 for a flat channel. Hue is an angle and has no such
    statistics, so ``channels`` is "rgb", "lab" or "grey".
    """

    reach = "objects"

    channels: Literal["rgb", "lab", "grey"] = "rgb"

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        return _statistics(np.ascontiguousarray(_pixels(image, mask, self.channels))).ravel()

    def columns(self) -> Columns:
        return block("colour", "numeric", map(".".join, product(_CHANNELS[self.channels], _STATISTICS)))


@kernel
def _statistics(pixels: np.ndarray) -> np.ndarray:
    size, channels = pixels.shape
    counts, out = np.zeros((channels, 256)), np.zeros((channels, len(_STATISTICS)))
    for i in range(size):
        for channel in range(channels):
            counts[channel, pixels[i, channel]] += 1
    for channel in range(channels):
        total = variance = third = fourth = entropy = below = 0.0
        for value in range(256):
            total += value * counts[channel, value]
        for value in range(256):
            share, offset = counts[channel, value] / size, value - total / size
            variance += share * offset**2
            third += share * offset**3
            fourth += share * offset**4
            entropy -= share * np.log2(share) if share else 0.0
            below += counts[channel, value]
            for index, tenths in enumerate((1, 5, 9)):
                out[channel, 5 + index] += 10 * below < tenths * size
        out[channel, 0], out[channel, 1], out[channel, 4] = total / size, np.sqrt(variance), entropy
        if variance:
            out[channel, 2], out[channel, 3] = third / variance**1.5, fourth / variance**2 - 3
    return out


@dataclass(eq=False, repr=False)
class ColourHistogram(Descriptor):
    """A histogram of ``bins`` equal bins for each channel; with ``joint``, one over all channels together."""

    reach = "objects"

    channels: Space = "hsv"
    bins: Levels = 16
    joint: bool = False

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        channels = [quantised(plane, self.bins) for plane in _pixels(image, mask, self.channels).T]
        if self.joint:
            cells = np.ravel_multi_index(channels, (self.bins,) * len(channels))
            return _shares(np.asarray(cells), self.bins ** len(channels))
        return np.concatenate([_shares(plane, self.bins) for plane in channels])

    def columns(self) -> Columns:
        edges = [-(-256 * index // self.bins) for index in range(self.bins + 1)]
        ranges = [f"{edges[index]}-{edges[index + 1] - 1}" for index in range(self.bins)]
        names = [[f"{channel}_{each}" for each in ranges] for channel in _CHANNELS[self.channels]]
        if not self.joint:
            return block("colour_histogram", "histogram", (name for channel in names for name in channel))
        require_few(self.bins ** len(names), "colour_histogram")
        return block("colour_histogram", "histogram", map(".".join, product(*names)))
