"""``CLBP(points=8, radius=1, parts="CSM")`` of a whole pyramid. With the ring fixed, it takes two passes."""

from typing import Any

import numpy as np

from morphotex.descriptors.patterns.bits import ones, turned
from morphotex.descriptors.patterns.sampling import UNIT, Ring, taps
from morphotex.descriptors.standard.moments import ANY_ORDER
from morphotex.descriptors.standard.pyramid import Pyramid, level
from morphotex.jit import kernel

#: The bilinear weights, in a diagonal neighbour, of the two pixels beside the centre and of the corner.
_SIDE, _CORNER = (float(weight) for weight in taps(Ring(1, 8), 3).weights[7, 2:])
_BINS = 10


@kernel(fastmath={"contract"}, forceinline=True)
def _differences(pixels: np.ndarray, width: int, i: int) -> tuple[float, ...]:
    """Return each neighbour minus the centre, times `UNIT`, of the 3 x 3 pixels that start at ``i``."""
    top, middle, bottom = np.uint64(i), np.uint64(i + width), np.uint64(i + 2 * width)
    one, two = np.uint64(1), np.uint64(2)
    centre = pixels[middle + one]
    east, west = pixels[middle + two] - centre, pixels[middle] - centre
    north, south = pixels[top + one] - centre, pixels[bottom + one] - centre
    return (
        UNIT * east,
        _SIDE * (north + east) + _CORNER * (pixels[top + two] - centre),
        UNIT * north,
        _SIDE * (north + west) + _CORNER * (pixels[top] - centre),
        UNIT * west,
        _SIDE * (south + west) + _CORNER * (pixels[bottom] - centre),
        UNIT * south,
        _SIDE * (south + east) + _CORNER * (pixels[bottom + two] - centre),
    )


@kernel(forceinline=True)
def _bin(code: Any) -> Any:
    """Return the count of ones of a uniform code, and the last bin for any other."""
    return np.uint32(ones(code) if ones(code ^ turned(code, 1, 8)) <= 2 else _BINS - 1)


@kernel(fastmath=ANY_ORDER)
def _means(pixels: np.ndarray, width: int, votes: np.ndarray) -> tuple[np.float32, float]:
    """Return the mean of the centres that vote, and the mean size of their differences."""
    total, sizes, count = 0.0, 0.0, 0.0
    for i in range(len(votes)):
        a, b, c, d, e, f, g, h = _differences(pixels, width, i)
        sizes += votes[i] * (abs(a) + abs(b) + abs(c) + abs(d) + abs(e) + abs(f) + abs(g) + abs(h))
        total += votes[i] * pixels[np.uint64(i + width + 1)]
        count += votes[i]
    return np.float32(total / count), sizes / (8 * count)


@kernel
def pooled_patterns(pyramid: Pyramid) -> np.ndarray:
    """Return the mean of the levels' joint histograms of brightness, signs and magnitudes."""
    out = np.zeros(2 * _BINS * _BINS)
    for index in range(len(pyramid.shapes)):
        values, (rows, width) = level(pyramid, index).reshape(-1), pyramid.shapes[index, 1:]
        # Rounding makes the pixels of a flat area tie, whatever the blur did to their last digits.
        pixels = np.empty(len(values))
        for i in range(len(values)):
            pixels[i] = np.rint(values[i] * np.float32(100))
        # Along the flat array, the last two patterns of each row wrap round, and do not vote.
        votes = np.ones((rows - 2) * width - 2, np.uint8)
        for row in range(1, rows - 2):
            votes[row * width - 2] = votes[row * width - 1] = 0
        (brightness, contrast), keys = _means(pixels, width, votes), np.empty(len(votes), np.uint32)
        for i in range(len(keys)):
            differences, signs, magnitudes = _differences(pixels, width, i), np.uint32(0), np.uint32(0)
            for point, difference in enumerate(differences):
                signs = np.uint32(signs | (difference >= 0) << point)
                magnitudes = np.uint32(magnitudes | (abs(difference) >= contrast) << point)
            bright = pixels[np.uint64(i + width + 1)] >= brightness
            keys[i] = (bright * _BINS + _bin(signs)) * _BINS + _bin(magnitudes)
        counts = np.zeros(len(out), np.uint32)
        for i in range(len(keys)):
            counts[keys[i]] += votes[i]
        for key in range(len(out)):
            out[key] += counts[key] / ((rows - 2) * (width - 2) * len(pyramid.shapes))
    return out
