"""Histograms of oriented gradients."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Annotated

import numpy as np
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.support import object_box, require_few
from morphotex.errors import ConfigError
from morphotex.filters.geometry import Side, resized
from morphotex.filters.tone import Sigma, smoothed
from morphotex.jit import kernel
from morphotex.parameters import Count
from morphotex.pixels import require_size, to_grey


@dataclass(eq=False, repr=False)
class HOG(Descriptor):
    """Histograms of oriented gradients (Dalal and Triggs 2005), each pixel voting in one bin.

    The defaults give the 144 values of Satukumati, Satla and Kogila (2019). Given a mask, it describes the
    rectangle round the objects.

    Parameters
    ----------
    size : int
        The image is first resized to this many pixels a side.
    cell : int
        The side of a cell, in pixels.
    block : int
        The side, in cells, of the overlapping blocks that are normalised together.
    orientations : int
        Bins over 180°.
    sigma : float
        Gaussian smoothing before the gradient; 0 for none.
    """

    reach = "box"

    size: Side = 64
    cell: Annotated[int, Field(ge=2)] = 16
    block: Count = 4
    orientations: Annotated[int, Field(ge=2, le=36)] = 9
    sigma: Sigma = 1.0

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        self._blocks_a_side()
        grey = to_grey(image if mask is None else image[object_box(mask)])
        window = smoothed(resized(grey, self.size, self.size), self.sigma)
        return normalised_blocks(cell_histograms(window, self.cell, self.orientations), self.block).ravel()

    def columns(self) -> Columns:
        corners, within = range(self._blocks_a_side()), range(self.block)
        angles = [f"{180 * index / self.orientations:.4g}deg" for index in range(self.orientations)]
        names = (
            f"block_{top}_{left}.cell_{top + row}_{left + column}.{angle}"
            for top, left, row, column, angle in product(corners, corners, within, within, angles)
        )
        return block("hog", "vector", names)

    def _blocks_a_side(self) -> int:
        count = self.size // self.cell - self.block + 1
        if count < 1:
            raise ConfigError(
                f"hog needs a size of at least {self.cell * self.block} for blocks of {self.block} cells of "
                f"{self.cell} pixels, but it is {self.size}. Raise size, or lower cell or block."
            )
        require_few((count * self.block) ** 2 * self.orientations, "hog")
        return count


def cell_histograms(grey: np.ndarray, cell: int, orientations: int = 9) -> np.ndarray:
    """Return the mean gradient magnitude by (cell row, cell column, orientation), as ``float32``.

    Gradients are centred differences, and 0 across the border. Pixels past the last whole cell do not vote.
    """
    require_size(grey, max(cell, 2), "hog")
    return _vote(np.ascontiguousarray(grey), cell, _cotangents(orientations))


def normalised_blocks(cells: np.ndarray, side: int) -> np.ndarray:
    """Return every block of ``side`` x ``side`` cells, normalised by L2, clipped at 0.2, and by L2 again.

    The result is (block row, block column, values), in scikit-image's order.
    """
    rows, columns, orientations = cells.shape
    shape = max(rows - side + 1, 0), max(columns - side + 1, 0), side * side * orientations
    blocks = np.empty(shape, np.float32)
    _normalise(np.ascontiguousarray(cells, np.float32).reshape(rows, -1), side, orientations, blocks)
    return blocks


@cache
def _cotangents(orientations: int) -> np.ndarray:
    """Return the cotangent at which each bin but the first starts, exact at 45°, 90° and 135°."""
    return np.round(1 / np.tan(np.pi * np.arange(1, orientations) / orientations), 12).astype(np.float32)


@kernel
def _vote(grey: np.ndarray, cell: int, cotangents: np.ndarray) -> np.ndarray:
    rows, columns = grey.shape
    orientations, band = cotangents.size + 1, cell * columns
    cells = np.zeros((rows // cell, columns // cell, orientations), np.float32)
    across, down = np.zeros(band, np.float32), np.empty(band, np.float32)
    sizes, places = np.empty(band, np.float32), np.empty(band, np.uint8)
    pixels, zero = grey.ravel(), np.float32(0)
    for cell_row in range(cells.shape[0]):
        start = cell_row * band
        west, east, middle = pixels[start:], pixels[start + 2 :], across[1:]
        for i in range(band - 2):
            middle[i] = np.float32(east[i]) - np.float32(west[i])
        for row in range(cell):
            across[row * columns] = across[(row + 1) * columns - 1] = 0
        first, last = max(start, columns), min(start + band, pixels.size - columns)
        down[: first - start] = 0
        down[last - start :] = 0
        north, south, middle = pixels[first - columns :], pixels[first + columns :], down[first - start :]
        for i in range(last - first):
            middle[i] = np.float32(south[i]) - np.float32(north[i])

        # Once the gradient is turned into 0° to 180°, comparisons with cotangents replace the arctangent.
        for i in range(band):
            x, y = across[i], down[i]
            sizes[i] = np.sqrt(x * x + y * y)
            across[i] = x if y > zero else -x if y < zero else np.float32(1)
            down[i] = abs(y)
        places[:] = 0
        for cotangent in cotangents:
            for i in range(band):
                places[i] += across[i] <= down[i] * cotangent

        # Cells take turns, so that an addition need not wait for the one before it.
        out, stride = cells[cell_row], np.uint64(cell)
        for row in range(cell):
            for column in range(cell):
                pixel = np.uint64(row * columns + column)
                for index in range(out.shape[0]):
                    out[index, places[pixel]] += sizes[pixel]
                    pixel += stride
    means = cells.ravel()
    for i in range(means.size):
        means[i] /= np.float32(cell * cell)
    return cells


@kernel(fastmath={"reassoc", "contract"})
def _normalise(cells: np.ndarray, side: int, orientations: int, blocks: np.ndarray) -> None:
    run = np.uint64(side * orientations)
    floor, clip, one = np.float32(1e-10), np.float32(0.2), np.float32(1)
    for top in range(blocks.shape[0]):
        out = blocks[top]
        for left in range(out.shape[0]):
            for row in range(side):
                for i in range(run):
                    out[left, np.uint64(row) * run + i] = cells[top + row, np.uint64(left * orientations) + i]
        for limit in (clip, np.float32(np.inf)):
            for left in range(out.shape[0]):
                total = floor
                for i in range(out.shape[1]):
                    total += out[left, i] * out[left, i]
                scale = one / np.sqrt(total)
                for i in range(out.shape[1]):
                    out[left, i] = min(out[left, i] * scale, limit)
