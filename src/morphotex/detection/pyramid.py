"""The scan: which window shapes to try, and the image resampled so that each shape is 8 x 8 cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from morphotex.detection.boxes import sides
from morphotex.detection.channels import CELL, CONTEXT, CORE, Family, channel_grid, feature_places
from morphotex.errors import ImageError

_ASPECT_STEP = 1.4
#: A window has 8 cells a side, and a cell of less than a pixel shows nothing.
LEAST_SIDE = 8
#: The most windows of one shape in one image; their features take up to a gigabyte.
_MOST_WINDOWS = 3_000_000
#: The cells of one band of a large level, and the rows of cells from which a channel draws on either side.
_BAND_CELLS, _REACH = 2**16, 6


def window_shapes(boxes: np.ndarray, step: float) -> np.ndarray:
    """Return the (height, width) of windows that cover the sizes and aspect ratios of ``boxes``.

    Small windows cost the most, so a few stray small boxes do not get windows of their own.
    """
    heights, widths = np.log(sides(boxes)).T
    sizes, aspects = (heights + widths) / 2, heights - widths
    smallest = max(np.quantile(sizes, 0.02), np.median(sizes) - np.log(4))
    size_grid = _ladder(sizes, smallest - np.log(step) / 2, sizes.max() + np.log(step), np.log(step))
    low, high = np.quantile(aspects, [0.05, 0.95])
    aspect_grid = _ladder(aspects, low, high, np.log(_ASPECT_STEP))
    shapes = np.exp([(size + aspect / 2, size - aspect / 2) for size in size_grid for aspect in aspect_grid])
    return np.unique(np.maximum(shapes, LEAST_SIDE), axis=0)


def _ladder(values: np.ndarray, low: float, high: float, step: float) -> np.ndarray:
    """Return even steps through the median of ``values`` that come within half a step of both ends."""
    middle = np.median(values)
    return middle + step * np.arange(round((low - middle) / step), round((high - middle) / step) + 1)


@dataclass(frozen=True)
class Lattice:
    """The windows of one shape in one image. They lie a cell apart and are numbered row by row."""

    #: The image's (rows, columns) in cells, and a cell's (height, width) in pixels.
    cells: np.ndarray
    cell: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        """How many windows there are, down and across."""
        return self.cells - CORE + 1

    def __len__(self) -> int:
        return int(self.counts.prod())

    def boxes(self, windows: np.ndarray) -> np.ndarray:
        """Return where these windows lie in the image."""
        corners = np.column_stack(np.divmod(windows, self.counts[1]))
        return np.hstack([corners * self.cell, (corners + CORE) * self.cell])

    def around(self, box: np.ndarray, reach: int = 3) -> np.ndarray:
        """Return the windows within ``reach`` cells of the one that is centred on ``box``."""
        nearest = np.clip(np.rint((box[:2] + box[2:]) / 2 / self.cell - CORE / 2), 0, self.counts - 1)
        first = np.maximum(nearest.astype(int) - reach, 0)
        last = np.minimum(nearest.astype(int) + reach + 1, self.counts)
        return np.add.outer(
            np.arange(first[0], last[0]) * self.counts[1], np.arange(first[1], last[1])
        ).ravel()


def lattices(image_shape: tuple[int, ...], shapes: np.ndarray) -> list[Lattice]:
    """Return a lattice for each window shape that fits into the image.

    A window that is slightly larger than the image shrinks to it, for objects that fill the frame.
    """
    extent = np.array(image_shape[:2])
    cells = np.rint(CORE * extent / shapes).astype(int)
    if cells.prod(axis=1).max() > _MOST_WINDOWS:
        raise ImageError(
            f"The image is {extent[1]} x {extent[0]} pixels. For objects of {shapes.min():.0f} pixels, "
            f"that is past the limit of {_MOST_WINDOWS:,} windows a scale. Cut it into tiles."
        )
    fitting = np.maximum(cells[cells.min(axis=1) >= CORE - 1], CORE)
    return [Lattice(counts, extent / counts) for counts in np.unique(fitting, axis=0)]


@dataclass(frozen=True)
class Level:
    """The features of a lattice: feature f of window w is ``values[starts[w] + offsets[f]]``."""

    values: np.ndarray
    starts: np.ndarray
    offsets: np.ndarray

    def features(self, windows: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the (windows, features) matrix of these windows."""
        return self.values[np.add.outer(self.starts[windows], self.offsets[chosen])]


class Pyramid:
    """One image, from which the level of any lattice can be computed."""

    def __init__(self, image: np.ndarray, families: Sequence[Family]) -> None:
        self._families = tuple(families)
        self._octaves = {(0, 0): image}

    def level(self, lattice: Lattice) -> Level:
        """Compute the features of all the windows of ``lattice`` at once."""
        return self._band(self._resampled(lattice), 0, lattice.counts[0])

    def bands(self, lattice: Lattice) -> Iterator[tuple[int, Level]]:
        """Yield a level in bands of whole rows of windows, each with the number of its first window."""
        resampled, (rows, columns) = self._resampled(lattice), lattice.counts
        step = max(_BAND_CELLS // columns, 4 * CORE)
        for top in range(0, rows, step):
            yield top * columns, self._band(resampled, top, min(top + step, rows))

    def _resampled(self, lattice: Lattice) -> np.ndarray:
        octave = self._octave(*np.log2(np.maximum(lattice.cell / CELL, 1)).astype(int))
        return cv2.resize(octave, lattice.cells[::-1] * CELL)

    def _band(self, resampled: np.ndarray, top: int, bottom: int) -> Level:
        """Compute the features of the windows in rows ``top`` to ``bottom``."""
        first = max(top - CONTEXT - _REACH, 0)
        band = resampled[first * CELL : (bottom + CORE + CONTEXT + _REACH) * CELL]
        padded = cv2.copyMakeBorder(band, *[CONTEXT * CELL] * 4, cv2.BORDER_REPLICATE)
        grid = channel_grid(padded, self._families)
        _, width, depth = grid.shape
        columns = np.arange(resampled.shape[1] // CELL - CORE + 1)
        corners = np.add.outer(np.arange(top - first, bottom - first) * width, columns)
        down, across, channel = feature_places(self._families)
        return Level(grid.ravel(), corners.ravel() * depth, (down * width + across) * depth + channel)

    def _octave(self, down: int, across: int) -> np.ndarray:
        """Return the image halved so many times each way. Shrinking it by under 2 more hardly aliases."""
        if (down, across) not in self._octaves:
            shorter, narrower = int(down >= across), int(across >= down)
            source = self._octave(down - shorter, across - narrower)
            # At half the size, bilinear resampling is the mean of each pair of pixels.
            size = (source.shape[1] >> narrower, source.shape[0] >> shorter)
            self._octaves[down, across] = cv2.resize(source, size)
        return self._octaves[down, across]
