"""Grey-level co-occurrence matrices and Haralick's features of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.haralick import STATISTICS, haralick
from morphotex.descriptors.support import Levels, object_pixels, plane_prefixes, planes, quantised
from morphotex.errors import ImageError
from morphotex.jit import kernel
from morphotex.pixels import require_size

_Distance = Annotated[int, Field(ge=1, le=64)]
_BLOCK = 256

FEATURES = STATISTICS[:13]


@dataclass(eq=False, repr=False)
class GLCM(Descriptor):
    """The 13 co-occurrence features of Haralick, Shanmugam and Dinstein (1973), with entropies in bits.

    Parameters
    ----------
    levels : int
        The 0..255 scale is cut into this many equal levels, whatever the image's depth or range.
    distances : int or list of int
        Pairs lie this many rows, columns or both apart: at 0°, 45°, 90° and 135°.
    angles : {"mean", "mean_range", "each"}
        Give each feature's mean over the four angles, that and its range, or all four values.
    colour : bool
        Describe red, green and blue apart, instead of grey.
    """

    reach = "objects"

    levels: Levels = 32
    distances: _Distance | Annotated[Sequence[_Distance], Field(min_length=1)] = 1
    angles: Literal["mean", "mean_range", "each"] = "mean_range"
    colour: bool = False

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        distances = self._distances()
        require_size(image, max(distances) + 1, f"glcm at distance {max(distances)}")
        inside = None if mask is None else object_pixels(mask)
        features = []
        for plane in planes(image, self.colour):
            grey = quantised(plane, self.levels)
            for distance in distances:
                counts = cooccurrences(grey, self.levels, distance, inside)
                by_angle = haralick(counts, 0)[:, : len(FEATURES)]
                if np.isnan(by_angle).any():
                    raise ImageError(
                        f"Its mask is too thin to hold pairs of pixels {distance} apart at every angle, "
                        "which glcm needs. Lower descriptor.distances, or leave the image out."
                    )
                features.append(self._pooled(by_angle))
        return np.concatenate(features)

    def columns(self) -> Columns:
        views = ["0deg", "45deg", "90deg", "135deg"] if self.angles == "each" else self.angles.split("_")
        names = (
            f"{prefix}d{distance}.{feature}.{view}"
            for prefix in plane_prefixes(self.colour)
            for distance in self._distances()
            for view in views
            for feature in FEATURES
        )
        return block("glcm", "numeric", names)

    def _distances(self) -> list[int]:
        return list(dict.fromkeys(np.atleast_1d(self.distances).tolist()))

    def _pooled(self, by_angle: np.ndarray) -> np.ndarray:
        if self.angles == "each":
            return by_angle.ravel()
        mean = by_angle.sum(axis=0) / 4
        return mean if self.angles == "mean" else np.concatenate([mean, np.ptp(by_angle, axis=0)])


def cooccurrences(
    grey: np.ndarray, levels: int, distance: int, inside: np.ndarray | None = None
) -> np.ndarray:
    """Count ordered pairs of quantised pixels, both ``inside``, as (angle, level, neighbour's level)."""
    # One more level stands for "no pixel", so that the kernel has no case for edges or masks.
    if inside is not None or levels > 255:
        grey = grey.astype(np.uint8 if levels <= 255 else np.uint16)
        if inside is not None:
            grey[~inside] = levels
    padded = cv2.copyMakeBorder(grey, distance + 1, 1, 0, distance, cv2.BORDER_CONSTANT, value=int(levels))
    up = -distance * padded.shape[1]
    offsets = np.array([distance, up + distance, up, up - distance])
    start = padded.shape[1] - up
    counts = _count_pairs(padded.ravel(), start, padded.size - padded.shape[1], offsets, levels + 1)
    return counts.reshape(4, levels + 1, levels + 1)[:, :levels, :levels]


@kernel
def _count_pairs(pixels: np.ndarray, start: int, end: int, offsets: np.ndarray, width: int) -> np.ndarray:
    counts = np.zeros(4 * width * width, np.uint32)
    keys = np.empty((4, _BLOCK), np.uint32)
    for first in range(start, end, _BLOCK):
        length, centres = min(_BLOCK, end - first), pixels[first:]
        varies = np.uint32(0)
        for angle in range(4):
            others, base = pixels[first + offsets[angle] :], np.uint32(angle * width * width)
            key = np.uint32(base + centres[0] * width + others[0])
            for i in range(length):
                keys[angle, i] = base + centres[i] * width + others[i]
                varies = np.uint32(varies | (keys[angle, i] ^ key))
        if varies:
            for i in range(length):
                for angle in range(4):
                    counts[keys[angle, i]] += 1
        else:  # In a flat background each increment would wait for the one before it.
            for angle in range(4):
                counts[keys[angle, 0]] += length
    return counts
