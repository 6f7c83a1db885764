"""Resize as `morphotex.filters.geometry.resized` does, inside kernels.

OpenCV averages along each row of the large image, which does not vectorise. These go down the columns first.
"""

import math

import numpy as np

from morphotex.filters.geometry import resized
from morphotex.jit import kernel

#: The source pixels that each target pixel reads, and their weights, both as (taps, target pixels).
Taps = tuple[np.ndarray, np.ndarray]
#: OpenCV ignores a pixel of which less than this is covered.
_SLIVER = 1e-3
#: The most by which one step of a sum of bytes can differ between two orders of adding in ``float32``.
_ROUNDING = 255 * 2.0**-23


def resized_image(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Return exactly what `resized` does; faster where it shrinks bytes."""
    down, across = len(image) / rows, image.shape[1] / columns
    if image.dtype != np.uint8 or min(down, across) <= 1 or down == across == 2:
        return resized(image, rows, columns)
    pixels = np.ascontiguousarray(image).reshape(len(image), -1)
    return _shrunk_bytes(pixels, rows, columns, pixels.shape[1] // image.shape[1]).reshape(
        rows, columns, *image.shape[2:]
    )


@kernel
def resize(planes: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill and return ``out`` with the resized ``planes``; both are (planes, rows, columns)."""
    down = _taps(planes.shape[1], out.shape[1], np.int64(1))
    across = _taps(planes.shape[2], out.shape[2], np.int64(1))
    for index in range(len(planes)):
        _resample(planes[index], down, across, out[index])
    return out


@kernel
def _taps(source: int, target: int, channels: int) -> Taps:
    """Average along an axis that shrinks, and interpolate along one that grows, with OpenCV's weights."""
    scale = 1 / (target / source)
    count = source // target + (2 if source % target else 0)
    places = np.empty((count, target * channels), np.uint32)
    weights = np.empty((count, target * channels), np.float32)
    for pixel in range(target):
        width = max(min(scale, source - pixel * scale), 1.0)
        start = pixel * scale if scale >= 1 else min(max((pixel + 0.5) * scale - 0.5, 0.0), source - 1.0)
        stop, first = start + max(scale, 1.0), math.floor(start + _SLIVER * (scale > 1))
        for tap in range(count):
            covered = min(first + tap + 1.0, stop) - max(first + tap + 0.0, start)
            counts = first + tap < source and covered > _SLIVER * (scale > 1)
            for channel in range(channels):
                places[tap, pixel * channels + channel] = min(first + tap, source - 1) * channels + channel
                weights[tap, pixel * channels + channel] = covered / width if counts else 0.0
    return places, weights


@kernel(fastmath={"contract"})
def _resample(plane: np.ndarray, down: Taps, across: Taps, out: np.ndarray) -> None:
    (rows, row_weights), (columns, column_weights) = down, across
    line, zero = np.empty(plane.shape[1], np.float32), np.float32(0)
    for row in range(len(out)):
        # Two taps a pass halve the loads and stores of the sums. An odd one goes first.
        a, of_a = rows[0, row], row_weights[0, row] if len(rows) % 2 else zero
        for i in range(len(line)):
            line[i] = of_a * np.float32(plane[a, i])
        for tap in range(len(rows) % 2, len(rows), 2):
            a, b, of_a, of_b = (
                rows[tap, row],
                rows[tap + 1, row],
                row_weights[tap, row],
                row_weights[tap + 1, row],
            )
            for i in range(len(line)):
                line[i] += of_a * np.float32(plane[a, i]) + of_b * np.float32(plane[b, i])
        for i in range(out.shape[1]):
            out[row, i] = column_weights[0, i] * line[columns[0, i]] if len(columns) % 2 else zero
        for tap in range(len(columns) % 2, len(columns), 2):
            for i in range(out.shape[1]):
                first, second = line[columns[tap, i]], line[columns[tap + 1, i]]
                out[row, i] += column_weights[tap, i] * first + column_weights[tap + 1, i] * second


@kernel
def _shrunk_bytes(pixels: np.ndarray, rows: int, columns: int, channels: int) -> np.ndarray:
    """Texture codes see each rounding, so a mean that lies near a tie is added again in OpenCV's order."""
    height, width = len(pixels), pixels.shape[1] // channels
    down, across = _taps(height, rows, np.int64(1)), _taps(width, columns, channels)
    means = np.empty((rows, columns * channels), np.float32)
    _resample(pixels, down, across, means)
    sure = np.float32(0.5 - _ROUNDING * (len(down[0]) + len(across[0]) + 4))
    whole = _is_whole(height, rows) and _is_whole(width, columns)
    out = np.empty(means.shape, np.uint8)
    for row in range(rows):
        for i in range(out.shape[1]):
            mean = means[row, i]
            if abs(mean - np.rint(mean)) > sure:
                mean = _ordered_mean(pixels, down, across, row, i, whole)
            out[row, i] = np.int32(np.rint(mean))
    return out


@kernel
def _is_whole(source: int, target: int) -> bool:
    return abs(1 / (target / source) - source // target) < 2.0**-52


@kernel
def _ordered_mean(pixels: np.ndarray, down: Taps, across: Taps, row: int, i: int, whole: bool) -> np.float32:
    """Where both factors are ``whole`` numbers, OpenCV adds first and then divides."""
    (rows, row_weights), (columns, column_weights) = down, across
    mean, total = np.float32(0), 0
    for y in range(len(rows)):
        line = np.float32(0)
        for x in range(len(columns)):
            value = pixels[rows[y, row], columns[x, i]]
            line += np.float32(value) * column_weights[x, i]
            total += value
        mean += row_weights[y, row] * line
    return np.float32(total) * (np.float32(1) / np.float32(len(rows) * len(columns))) if whole else mean
