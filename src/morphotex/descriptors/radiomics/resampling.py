"""Interpolate part of an image onto a grid that has the same centre."""

from collections.abc import Sequence
from math import ceil, floor, prod
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from morphotex.jit import kernel

#: A voxel this far away changes a cubic spline by less than single precision shows.
_SPLINE_REACH = 14
#: Source voxels that are converted at a time.
_SLAB = 2**22
#: Voxels to which a whole volume is reduced.
_WHOLE_VOLUME = 2**21


def automatic_spacing(usual: Sequence[float], voxels: int) -> float:
    """Return the side of a cube as large as the ``usual`` voxel; for a clinical scan, 1 mm.

    ``voxels`` is the size of a usual volume that is described whole. A large one gets a coarser grid.
    """
    side = prod(sorted(usual)) ** (1 / len(usual))
    if voxels > _WHOLE_VOLUME:
        side *= (voxels / _WHOLE_VOLUME) ** (1 / len(usual))
    elif len(usual) == 3 and 0.55 <= side <= 1.5:
        return 1.0
    return float(f"{side:.12g}")  # Cubic voxels stay exactly as they are.


class Axis(NamedTuple):
    """A grid along one axis: ``size`` points from ``origin`` on, ``step`` apart, in the image's voxels."""

    origin: float
    step: float
    size: int

    @classmethod
    def centred(cls, voxels: int, step: float) -> Self:
        # Headers round the spacing, which must not add a point to a grid that fits exactly.
        size = ceil(voxels / step * (1 - 1e-5))
        return cls((voxels - 1 - step * (size - 1)) / 2, step, size)

    def covering(self, voxels: slice) -> range:
        """Return the points whose linear interpolation draws on these voxels; at least one."""
        first = min(max(floor((voxels.start - 1 - self.origin) / self.step) + 1, 0), self.size - 1)
        return range(first, max(min(ceil((voxels.stop - self.origin) / self.step), self.size), first + 1))

    def part(self, points: range) -> Self:
        return type(self)(self.origin + points.start * self.step, self.step, len(points))

    def within(self, voxels: slice) -> Self:
        """Return the same points, as seen from a part of the image."""
        return type(self)(self.origin - voxels.start, self.step, self.size)

    def source(self, voxels: int, reach: int) -> slice:
        """Return the image's voxels that lie within ``reach`` of the points."""
        start = min(max(floor(self.origin) + 1 - reach, 0), voxels - 1)
        return slice(start, min(max(ceil(self.origin + self.step * (self.size - 1)) + reach, 1), voxels))


def resample(array: np.ndarray, grid: Sequence[Axis], *, cubic: bool = False) -> np.ndarray:
    """Return the values of a 3-D array on a grid. Past its edges they are those of the edges.

    Sums in double precision are rounded to single precision, so that an exact half stays one in whichever
    order the axes lie.
    """
    reach = _SPLINE_REACH if cubic else 1
    within = [axis.source(voxels, reach) for axis, voxels in zip(grid[1:], array.shape[1:], strict=True)]
    planes = max(int(_SLAB / prod(part.stop - part.start for part in within) / grid[0].step), reach)
    resampled = np.empty([axis.size for axis in grid], np.float32)
    for first in range(0, len(resampled), planes):
        slab = resampled[first : first + planes]
        axes = grid[0].part(range(first, first + len(slab))), *grid[1:]
        window = axes[0].source(len(array), reach), *within
        source = array[window]
        if cubic:
            source = ndimage.spline_filter(source.astype(np.float64), mode="mirror")
        origins, steps, _ = zip(*map(Axis.within, axes, window), strict=True)
        _interpolate(np.array(source, np.float32, order="C"), origins, steps, cubic, slab)
    return resampled


@kernel
def _taps(origin: float, step: float, size: int, voxels: int, cubic: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the voxels that each point draws on, and their weights, both as (tap, point)."""
    taps = 4 if cubic else 2
    indices, weights = np.empty((taps, size), np.uint32), np.empty((taps, size))
    for point in range(size):
        position = min(max(origin + point * step, 0.0), voxels - 1.0)
        for tap in range(taps):
            index = int(position) + tap + 1 - taps // 2
            away = abs(position - index)
            indices[tap, point] = max(voxels - 1 - abs(voxels - 1 - abs(index)), 0)  # Mirrored at the edges.
            weights[tap, point] = ((2 - away) ** 3 - 4 * max(1 - away, 0.0) ** 3) / 6 if cubic else 1 - away
    return indices, weights


@kernel
def _interpolate(
    source: np.ndarray, origins: tuple[float, ...], steps: tuple[float, ...], cubic: bool, out: np.ndarray
) -> None:
    depth, height, width = source.shape
    planes, plane_weights = _taps(origins[0], steps[0], out.shape[0], depth, cubic)
    rows, row_weights = _taps(origins[1], steps[1], out.shape[1], height, cubic)
    columns, column_weights = _taps(origins[2], steps[2], out.shape[2], width, cubic)
    line = np.empty(width)
    for z in range(out.shape[0]):
        for y in range(out.shape[1]):
            line[:] = 0
            for deep in range(len(planes)):
                for down in range(len(rows)):
                    weight = plane_weights[deep, z] * row_weights[down, y]
                    if weight:
                        for x in range(width):
                            line[x] += weight * source[planes[deep, z], rows[down, y], x]
            for x in range(out.shape[2]):
                value = (
                    column_weights[0, x] * line[columns[0, x]] + column_weights[1, x] * line[columns[1, x]]
                )
                if cubic:
                    value += (
                        column_weights[2, x] * line[columns[2, x]]
                        + column_weights[3, x] * line[columns[3, x]]
                    )
                out[z, y, x] = value
