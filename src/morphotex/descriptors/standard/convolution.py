"""Blurs and derivatives of ``float32`` planes, inside kernels. Edges are mirrored as OpenCV mirrors them."""

import math

import numpy as np

from morphotex.jit import kernel

#: Pixels handled together; they fit the first-level cache.
_BLOCK = 2048


@kernel
def _mirrored(place: int, length: int) -> int:
    while not 0 <= place < length:
        place = -1 - place if place < 0 else 2 * length - 1 - place
    return place


@kernel(fastmath={"contract"})
def _convolve(values: np.ndarray, weights: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Apply a symmetric filter, given from its middle outwards, to neighbours that lie ``stride`` apart."""
    reach = (len(weights) - 1) * stride
    for start in range(0, len(values) - 2 * reach, _BLOCK):
        block, middle = out[start : min(start + _BLOCK, len(values) - 2 * reach)], start + reach
        centres, weight = values[middle:], weights[0]
        for i in range(len(block)):
            block[i] = weight * centres[i]
        for tap in range(1, len(weights)):
            before, after = values[middle - tap * stride :], values[middle + tap * stride :]
            weight = weights[tap]
            for i in range(len(block)):
                block[i] += weight * (before[i] + after[i])


@kernel
def blurred(planes: np.ndarray, sigma: float) -> np.ndarray:
    """Return the Gaussian blur of each plane, as ``cv2.GaussianBlur`` with ``BORDER_REFLECT`` does."""
    (count, rows, columns), reach = planes.shape, int(8 * sigma + 1.5) // 2
    weights, total = np.empty(reach + 1, np.float32), 0.0
    for tap in range(-reach, reach + 1):
        total += math.exp(-0.5 * tap * tap / (sigma * sigma))
    for tap in range(reach + 1):
        weights[tap] = math.exp(-0.5 * tap * tap / (sigma * sigma)) / total
    # In one flat, padded array, both passes are long loops however short the rows are.
    width = columns + 2 * reach
    padded, half = np.empty((rows + 2 * reach) * width, np.float32), np.empty(rows * width, np.float32)
    out = np.empty(planes.shape, np.float32)
    for index in range(count):
        for row in range(rows + 2 * reach):
            source, start = _mirrored(row - reach, rows), row * width + reach
            for i in range(columns):
                padded[np.uint64(start + i)] = planes[index, np.uint64(source), i]
            for i in range(reach):
                padded[start - 1 - i] = planes[index, source, _mirrored(i, columns)]
                padded[start + columns + i] = planes[index, source, _mirrored(columns + i, columns)]
        _convolve(padded, weights, width, half)
        _convolve(half, weights, np.int64(1), padded)
        for row in range(rows):
            for i in range(columns):
                out[index, row, i] = padded[np.uint64(row * width + i)]
    return out


@kernel(fastmath={"contract"})
def halve(plane: np.ndarray, out: np.ndarray) -> None:
    """Fill ``out`` with what ``cv2.pyrDown`` gives, for a plane of at least 3 pixels a side."""
    (rows, columns), four, six = plane.shape, np.float32(4), np.float32(6)
    line = np.empty(columns + 4, np.float32)
    for row in range(len(out)):
        a, b, c = np.uint64(abs(2 * row - 2)), np.uint64(abs(2 * row - 1)), np.uint64(2 * row)
        d, e = np.uint64(rows - 1 - abs(rows - 2 - 2 * row)), np.uint64(rows - 1 - abs(rows - 3 - 2 * row))
        for i in range(columns):
            line[i + 2] = plane[a, i] + plane[e, i] + four * (plane[b, i] + plane[d, i]) + six * plane[c, i]
        line[0], line[1] = line[4], line[3]
        line[columns + 2], line[columns + 3] = line[columns], line[columns - 1]
        for i in range(out.shape[1]):
            j = np.uint64(2 * i)
            near, far = line[j + np.uint64(1)] + line[j + np.uint64(3)], line[j] + line[j + np.uint64(4)]
            out[row, i] = (far + four * near + six * line[j + np.uint64(2)]) * np.float32(1 / 256)


@kernel
def gradient(plane: np.ndarray) -> np.ndarray:
    """Return the central differences across and down."""
    (rows, columns), half = plane.shape, np.float32(0.5)
    out = np.empty((2, rows, columns), np.float32)
    for row in range(rows):
        above, below = np.uint64(max(row - 1, 0)), np.uint64(min(row + 1, rows - 1))
        for i in range(columns - 2):
            out[0, row, i + 1] = half * (plane[row, i + 2] - plane[row, i])
        out[0, row, 0] = half * (plane[row, 1] - plane[row, 0])
        out[0, row, columns - 1] = half * (plane[row, columns - 1] - plane[row, columns - 2])
        for i in range(columns):
            out[1, row, i] = half * (plane[below, i] - plane[above, i])
    return out


@kernel
def derivatives(plane: np.ndarray, sigma: float, rows: int, columns: int) -> np.ndarray:
    """Return the differences x, y, xx, yy and xy, at the pixels that ``INTER_NEAREST`` picks for a grid.

    Each is multiplied by ``sigma`` for each order, so that scales compare.
    """
    height, width = plane.shape
    first, second, mixed = np.float32(sigma / 2), np.float32(sigma * sigma), np.float32(sigma * sigma / 4)
    across, down = _picked(width, columns), _picked(height, rows)
    out = np.empty((5, rows, columns), np.float32)
    for row in range(rows):
        above, y, below = down[0, row], down[1, row], down[2, row]
        for i in range(columns):
            left, x, right = across[0, i], across[1, i], across[2, i]
            west, east, north, south = plane[y, left], plane[y, right], plane[above, x], plane[below, x]
            twice = plane[y, x] + plane[y, x]
            skew = (plane[below, right] - plane[below, left]) - (plane[above, right] - plane[above, left])
            out[0, row, i], out[1, row, i] = first * (east - west), first * (south - north)
            out[2, row, i], out[3, row, i] = second * (east + west - twice), second * (south + north - twice)
            out[4, row, i] = mixed * skew
    return out


@kernel
def _picked(source: int, target: int) -> np.ndarray:
    """Return the pixel before each picked one, that one, and the one after it."""
    places = np.empty((3, target), np.uint32)
    for pixel in range(target):
        place = int(pixel * (1 / (target / source)))
        for step in range(3):
            places[step, pixel] = min(max(place + step - 1, 0), source - 1)
    return places
