"""Kernels for the moments, the outer chain and the convex hull of each numbered object."""

import numpy as np

from morphotex.jit import kernel
from morphotex.segmentation.runs import Runs

#: To the eight neighbours, clockwise from the right.
_DOWN = (0, 1, 1, 1, 0, -1, -1, -1)
_ACROSS = (1, 1, 0, -1, -1, -1, 0, 1)
_FAR = 2**40


@kernel
def moments(runs: Runs) -> np.ndarray:
    """Return each object's area, row, column and central moments: xx, xy, yy, xxx, xxy, xyy, yyy."""
    found = np.zeros((len(runs.numbers), 10))
    for index in range(len(found)):
        sums, own = found[index], range(runs.first[index], runs.first[index + 1])
        for run in own:
            length = runs.stops[run] - runs.starts[run]
            sums[0] += length
            sums[1] += length * runs.rows[run]
            sums[2] += length * (runs.starts[run] + runs.stops[run] - 1) / 2
        sums[1] /= sums[0]
        sums[2] /= sums[0]
        for run in own:
            length = runs.stops[run] - runs.starts[run]
            y, x = runs.rows[run] - sums[1], (runs.starts[run] + runs.stops[run] - 1) / 2 - sums[2]
            variance = (length * length - 1) / 12
            xx, xxx = x * x + variance, x * (x * x + 3 * variance)
            for place, term in enumerate((xx, x * y, y * y, xxx, xx * y, x * y * y, y * y * y)):
                sums[3 + place] += length * term
    return found


@kernel
def chains(labels: np.ndarray, runs: Runs, parts: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Follow the outer pixels of each part.

    Returns each object's steps across, down and diagonally, and the mean, deviation and entropy of its radii.
    """
    found = np.zeros((len(runs.numbers), 6))
    for index in range(len(found)):
        radii = [0.0][:0]
        for run in range(runs.first[index], runs.first[index + 1]):
            if parts[run] != run:
                continue
            row, column = runs.rows[run], runs.starts[run]
            direction = opening = _turn(labels, row, column, 0)
            while True:
                radii.append(np.hypot(row - centroids[index, 0], column - centroids[index, 1]))
                if direction < 0:
                    break
                found[index, 2 if direction % 2 else direction // 2 % 2] += 1
                row, column = row + _DOWN[direction], column + _ACROSS[direction]
                direction = _turn(labels, row, column, direction + 6)
                if direction == opening and row == runs.rows[run] and column == runs.starts[run]:
                    break
        found[index, 3], found[index, 4], found[index, 5] = _spread(radii)
    return found


@kernel
def sizes(central: np.ndarray, steps: np.ndarray, height: float, width: float) -> np.ndarray:
    """Return rows of area, perimeter and both axes, given `moments`, `chains` and the size of a pixel."""
    found = np.empty((4, len(central)))
    for index in range(len(central)):
        area, (across, down, diagonal) = central[index, 0], steps[index, :3]
        xx, yy = central[index, 3] * width * width / area, central[index, 5] * height * height / area
        middle = (xx + yy) / 2
        spread = np.hypot(xx - middle, central[index, 4] * width * height / area)
        found[0, index] = area * height * width
        found[1, index] = across * width + down * height + diagonal * np.hypot(height, width)
        found[2, index], found[3, index] = (
            4 * np.sqrt(middle + spread),
            4 * np.sqrt(max(middle - spread, 0.0)),
        )
    return found


@kernel
def _turn(labels: np.ndarray, row: int, column: int, first: int) -> int:
    """Return the first direction, clockwise from ``first``, that stays in the object; -1 for a dot."""
    for turn in range(first, first + 8):
        down, across = row + _DOWN[turn % 8], column + _ACROSS[turn % 8]
        inside = 0 <= down < labels.shape[0] and 0 <= across < labels.shape[1]
        if inside and labels[down, across] == labels[row, column]:
            return turn % 8
    return -1


@kernel
def _spread(radii: list[float]) -> tuple[float, float, float]:
    longest, count = max(radii) or 1.0, len(radii)
    mean, variance, entropy, bins = sum(radii) / longest / count, 0.0, 0.0, np.zeros(10)
    for radius in radii:
        variance += (radius / longest - mean) ** 2 / count
        # The margin keeps a radius that lies on the edge of a bin in the same bin after a quarter turn.
        bins[min(int(10 * radius / longest + 5e-10), 9)] += 1
    for held in bins:
        entropy += held / count * np.log2(count / held) if held else 0.0
    return mean, np.sqrt(variance), entropy


@kernel
def hulls(runs: Runs) -> np.ndarray:
    """Return the perimeter of the hull of each object's pixel centres, and its convex area.

    That is the count of pixels whose centres lie in the hull of the middles of its pixels' edges, as in
    scikit-image.
    """
    found = np.zeros((len(runs.numbers), 2))
    for index in range(len(found)):
        top, bottom = runs.rows[runs.first[index]], runs.rows[runs.first[index + 1] - 1]
        perimeter, area = 0.0, bottom - top + 1
        # The right side is the left side of the mirror image.
        for mirrored in (False, True):
            centres = np.full(bottom - top + 1, _FAR)
            edges = np.full(2 * len(centres) + 1, _FAR)  # In half pixels.
            for run in range(runs.first[index], runs.first[index + 1]):
                y, x = runs.rows[run] - top, 1 - runs.stops[run] if mirrored else runs.starts[run]
                centres[y] = min(centres[y], x)
                for half in range(3):
                    edges[2 * y + half] = min(edges[2 * y + half], 2 * x - half % 2)
            perimeter -= centres[0] + centres[-1]
            corners = _envelope(centres)
            for corner in range(len(corners) - 1):
                upper, lower = corners[corner], corners[corner + 1]
                perimeter += np.hypot(lower - upper, centres[lower] - centres[upper])
            corners = _envelope(edges)
            for corner in range(len(corners) - 1):
                upper, lower = corners[corner], corners[corner + 1]
                for y in range(upper | 1, lower, 2):
                    weighted = edges[upper] * (lower - y) + edges[lower] * (y - upper)
                    area += -weighted // (2 * (lower - upper))
        found[index, 0], found[index, 1] = perimeter, area
    return found


@kernel
def _envelope(leftmost: np.ndarray) -> np.ndarray:
    """Return the rows in which the left side of the hull has a corner: Andrew's monotone chain."""
    corners, count = np.empty(len(leftmost), np.int64), 0
    for row in range(len(leftmost)):
        if leftmost[row] == _FAR:
            continue
        while count > 1:
            before, last = corners[count - 2], corners[count - 1]
            bulge = (leftmost[row] - leftmost[before]) * (last - before)
            if (leftmost[last] - leftmost[before]) * (row - before) < bulge:
                break
            count -= 1
        corners[count] = row
        count += 1
    return corners[:count]
