"""Window features as channels on a grid of cells, computed once for all the windows of a scale.

This is the layout of aggregated channel features (Dollár et al. 2014): a feature is one channel at one cell.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from morphotex.descriptors.hog import cell_histograms
from morphotex.descriptors.patterns.binary import pattern_map
from morphotex.descriptors.patterns.sampling import Ring
from morphotex.pixels import to_grey, to_rgb

Family = Literal["hog", "lbp", "haar", "colour"]

#: Pixels a cell, cells a window, and cells of surroundings on each side that its features also cover.
CELL, CORE, CONTEXT = 4, 8, 2
_SPAN = CORE + 2 * CONTEXT

_ORIENTATIONS = 9
_UNIFORM_CODES = 59
_SMOOTH = np.array([0.25, 0.5, 0.25], np.float32)


def _smoothed(array: np.ndarray) -> np.ndarray:
    return cv2.sepFilter2D(array, cv2.CV_32F, _SMOOTH, _SMOOTH, borderType=cv2.BORDER_REPLICATE)


def _pooled(grid: np.ndarray, cells: int) -> np.ndarray:
    return cv2.blur(grid, (cells, cells), borderType=cv2.BORDER_REPLICATE)


def _cell_means(image: np.ndarray) -> np.ndarray:
    size = (image.shape[1] // CELL, image.shape[0] // CELL)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32)


def _hog(image: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Orientation histograms over the gradient energy nearby, then that energy, plain and relative."""
    histograms = _smoothed(cell_histograms(_smoothed(grey), CELL, _ORIENTATIONS))
    energy = histograms @ np.ones(_ORIENTATIONS, np.float32)
    # One grey level a pixel is noise, and is not amplified.
    nearby = _pooled(energy, 5) + 1
    return np.dstack([histograms / nearby[..., None], energy / nearby, energy])


def _lbp(image: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Uniform LBP histograms of 8 x 8 pixels."""
    rows, columns = (side // CELL for side in grey.shape)
    cell_of = np.add.outer(np.arange(rows).repeat(CELL) * columns, np.arange(columns).repeat(CELL))
    places = cell_of * _UNIFORM_CODES + pattern_map(grey, Ring(1, 8, square=True))
    counts = np.bincount(places.ravel(), minlength=rows * columns * _UNIFORM_CODES)
    return _pooled(counts.astype(np.float32).reshape(rows, columns, -1), 2)


def _haar_kernels() -> list[tuple[np.ndarray, np.ndarray]]:
    """Viola and Jones's two-, three- and four-rectangle features, as (across, down) filters on cells."""
    kernels = []
    for side in (1, 2, 3):
        flat, edge, line = (
            np.repeat(np.array(part, np.float32), side) for part in ([1], [-1, 1], [-1, 2, -1])
        )
        kernels += [(flat, edge), (edge, flat), (flat, line), (line, flat), (edge, edge)]
    return kernels[:2] + kernels[5:]


_HAAR = _haar_kernels()


def _haar(image: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Differences of rectangles, and of centres and their surrounds, over the contrast nearby."""
    means = _cell_means(grey)
    wide = _pooled(means, CORE + 1)
    contrast = np.sqrt(np.maximum(_pooled(means**2, CORE + 1) - wide**2, 0)) + 2
    responses = [cv2.sepFilter2D(means, -1, *kernel, borderType=cv2.BORDER_REPLICATE) for kernel in _HAAR]
    responses += [means - wide, _pooled(means, 5) - wide]
    return cv2.merge([response / contrast for response in responses])


#: Lightness, red against green, and yellow against blue.
_OPPONENTS = np.array([[0.299, 0.587, 0.114], [1, -1, 0], [0.5, 0.5, -1]], np.float32)


def _colour(image: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Mean opponent colours, plain and against their surroundings."""
    means = cv2.transform(to_rgb(_cell_means(image)), _OPPONENTS)
    return np.dstack([_smoothed(means), _pooled(means, 3) - _pooled(means, _SPAN + 1)])


class _Layout(NamedTuple):
    compute: Callable[[np.ndarray, np.ndarray], np.ndarray]
    channels: int
    #: The cells between one feature and the next in a window.
    spacing: int


_FAMILIES: dict[Family, _Layout] = {
    "hog": _Layout(_hog, _ORIENTATIONS + 2, 1),
    "lbp": _Layout(_lbp, _UNIFORM_CODES, 2),
    "haar": _Layout(_haar, len(_HAAR) + 2, 1),
    "colour": _Layout(_colour, 6, 1),
}


def channel_grid(image: np.ndarray, families: Sequence[Family]) -> np.ndarray:
    """Return the float32 (cell rows, cell columns, channels) grid of an image of whole cells."""
    grey = to_grey(image)
    return np.concatenate([_FAMILIES[family].compute(image, grey) for family in families], axis=2)


@cache
def feature_places(families: tuple[Family, ...]) -> np.ndarray:
    """Return the cell row, cell column and channel of each feature of a window, as three rows."""
    places, first = [], 0
    for _, channels, spacing in (_FAMILIES[family] for family in families):
        cells = slice(spacing - 1, _SPAN, spacing)
        places.append(np.mgrid[cells, cells, first : first + channels].reshape(3, -1))
        first += channels
    return np.hstack(places)
