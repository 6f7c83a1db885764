"""Grey-level co-occurrence matrices and Haralick's features of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.support import Levels, object_pixels, plane_prefixes, planes, quantised
from morphotex.errors import ImageError
from morphotex.jit import kernel
from morphotex.pixels import require_size

_Distance = Annotated[int, Field(ge=1, le=64)]
_BLOCK = 256

FEATURES = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
)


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
                by_angle = haralick(cooccurrences(grey, self.levels, distance, inside))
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


@kernel
def _entropy(shares: np.ndarray) -> float:
    total = 0.0
    for share in shares:
        if share > 0:
            total -= share * np.log2(share)
    return total


@kernel
def _moments(shares: np.ndarray) -> tuple[float, float]:
    """Return the mean and variance of a distribution over 0, 1, 2 and so on."""
    mean = variance = 0.0
    for value, share in enumerate(shares):
        mean += value * share
    for value, share in enumerate(shares):
        variance += (value - mean) ** 2 * share
    return mean, variance


@kernel
def haralick(counts: np.ndarray) -> np.ndarray:
    """Return the (angle, `FEATURES`) values of the symmetrised counts; NaN at an angle with no pair."""
    levels = counts.shape[1]
    features = np.full((len(counts), len(FEATURES)), np.nan)
    for angle in range(len(counts)):
        single, sums, gaps = np.zeros(levels), np.zeros(2 * levels - 1), np.zeros(levels)
        pairs = squares = logs = 0.0
        for i in range(levels):
            for j in range(i + 1):
                # A cell of the symmetric matrix; one off the diagonal has a twin.
                cell = np.float64(counts[angle, i, j]) + counts[angle, j, i]
                if cell > 0:
                    mass = cell if i == j else 2 * cell
                    single[i] += mass / 2
                    single[j] += mass / 2
                    sums[i + j] += mass
                    gaps[i - j] += mass
                    pairs += mass
                    squares += mass * cell
                    logs += mass * np.log2(cell)
        if pairs == 0:
            continue
        for shares in (single, sums, gaps):
            for i in range(shares.size):
                shares[i] /= pairs
        variance, (sum_mean, sum_variance), (gap_mean, gap_variance) = (
            _moments(single)[1],
            _moments(sums),
            _moments(gaps),
        )
        contrast, closeness = gap_variance + gap_mean**2, 0.0
        for gap in range(levels):
            closeness += gaps[gap] / (1 + gap * gap)
        entropy, single_entropy = max(np.log2(pairs) - logs / pairs, 0.0), _entropy(single)
        information = max(2 * single_entropy - entropy, 0.0)
        values = (
            squares / pairs**2,
            contrast,
            1 - contrast / (2 * variance) if variance > 0 else 1.0,
            variance,
            closeness,
            sum_mean,
            sum_variance,
            _entropy(sums),
            entropy,
            gap_variance,
            _entropy(gaps),
            -information / single_entropy if single_entropy > 0 else 0.0,
            np.sqrt(1 - np.exp(-2 * information)),
        )
        for index, value in enumerate(values):
            features[angle, index] = value
    return features
