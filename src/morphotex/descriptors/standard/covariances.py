"""Blocks that say how filter responses and colours vary together. Turning the image changes them little."""

import numpy as np

from morphotex.descriptors.standard.convolution import blurred
from morphotex.descriptors.standard.moments import gaussian_names, gaussian_vector, mean_and_deviation
from morphotex.descriptors.standard.scale_space import (
    COLOURS,
    RESPONSES,
    SIGMAS,
    Block,
    ScaleSpace,
    compress,
    copy_scaled,
    polar,
)
from morphotex.jit import kernel

MAPS = (*RESPONSES, *COLOURS)
_POLAR_MAPS = (
    "radius",
    *(f"{way}_{sigma:g}" for way in ("outward", "around") for sigma in list(SIGMAS)[1:]),
)
_CONTRAST = RESPONSES.index("edge_1.5")


def _polar(space: ScaleSpace) -> np.ndarray:
    return polar(*space.maps.shape[1:])


def _filters(space: ScaleSpace) -> np.ndarray:
    return gaussian_vector(*_relative_maps(space.responses, space.colours))


@kernel
def _relative_maps(responses: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide out the image's contrast and brightness, which lighting and exposure change."""
    count, rows, columns = responses.shape
    maps, weights = np.empty((count + 3, rows, columns), np.float32), np.empty((rows, columns), np.float32)
    compress(responses, 1 / (mean_and_deviation(responses[_CONTRAST])[0] + 0.05), maps)
    copy_scaled(colours, 0.1, maps[count:])
    mean, deviation = mean_and_deviation(colours[0])
    for row in range(rows):
        for i in range(columns):
            maps[count, row, i] = (colours[0, row, i] - np.float32(mean)) / np.float32(deviation + 0.5)
            weights[row, i] = 1
    return maps, weights


def _centre(space: ScaleSpace) -> np.ndarray:
    return gaussian_vector(*_polar_maps(space.maps, space.slopes[2:], space.shared(_polar)))


@kernel
def _polar_maps(maps: np.ndarray, slopes: np.ndarray, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Favour the middle, where people put their subject, and relate each map to the way out from it."""
    (count, rows, columns), scales = maps.shape, len(slopes) // 2
    turned, weights = np.empty(slopes.shape, np.float32), np.empty(rows * columns, np.float32)
    flat, ways, places = (
        slopes.reshape((2 * scales, -1)),
        turned.reshape((2 * scales, -1)),
        grid.reshape((4, -1)),
    )
    for scale in range(scales):
        for i in range(rows * columns):
            x, y, across, down = flat[2 * scale, i], flat[2 * scale + 1, i], places[1, i], places[2, i]
            ways[scale, i], ways[scales + scale, i] = x * across + y * down, abs(x * down - y * across)
    for i in range(rows * columns):
        weights[i] = places[3, i] * places[3, i]
    out = np.empty((count + 1 + 2 * scales, rows, columns), np.float32)
    copy_scaled(maps, 1.0, out)
    copy_scaled(grid[:1], 2.0, out[count:])
    compress(turned, 1.0, out[count + 1 :])
    return out, weights


def _foreground(space: ScaleSpace) -> np.ndarray:
    colours = space.colours
    border = np.concatenate([colours[:, 0], colours[:, -1], colours[:, :, 0], colours[:, :, -1]], axis=1)
    border.sort()
    return gaussian_vector(space.maps, _unlike(colours, border, space.shared(_polar)))


@kernel
def _unlike(colours: np.ndarray, border: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Favour what differs in colour from the median of the sorted border, so that a subject needs no mask."""
    (_, rows, columns), middle = colours.shape, border.shape[1] // 2
    distances, planes = np.zeros(rows * columns, np.float32), colours.reshape((3, -1))
    for plane in range(3):
        median = (border[plane, middle - 1] + border[plane, middle]) * np.float32(0.5)
        for i in range(len(distances)):
            distances[i] += (planes[plane, i] - median) * (planes[plane, i] - median)
    for i in range(len(distances)):
        distances[i] = np.sqrt(distances[i])
    weights, bell = blurred(distances.reshape((1, rows, columns)), 2.0).reshape(-1), grid[3].reshape(-1)
    for i in range(len(weights)):
        weights[i] = (weights[i] * weights[i] + np.float32(0.01)) * bell[i]
    return weights


FILTERS = Block(_filters, lambda: gaussian_names(MAPS))
CENTRE = Block(_centre, lambda: gaussian_names([*MAPS, *_POLAR_MAPS]))
FOREGROUND = Block(_foreground, lambda: gaussian_names(MAPS))
