"""Local intensity: the mean of a sphere of 1 cm³, which may reach outside the region."""

from collections.abc import Sequence
from functools import lru_cache
from math import pi

import numpy as np

from morphotex.descriptors.radiomics.roi import Roi, blocks
from morphotex.jit import kernel

TAGS = ("peak_loc", "peak_glob")
_RADIUS = 10 * (3 / (4 * pi)) ** (1 / 3)
#: In millimetres. On finer grids, as in microscopy, the sphere outgrows what is imaged.
FINEST_SPACING = 0.25


def reach(spacing: Sequence[float]) -> list[int]:
    """Return the margin that the sphere needs along each axis, in voxels."""
    return [max(int(_RADIUS / step), 1) for step in spacing]


def features(roi: Roi) -> tuple[float, float]:
    """Return the mean round the brightest voxel, and the highest mean round any."""
    slices, rows, half_widths = _sphere_rows(roi.spacing)
    _, height, width = roi.values.shape
    middles = (slices * height + rows) * width

    def sums(array: np.ndarray) -> np.ndarray:
        return _span_sums(array.ravel(), roi.voxels, middles, half_widths).take(roi.voxels)

    if roi.values[roi.in_image].size == roi.values.size:
        means = sums(roi.values) / int((2 * half_widths + 1).sum())
    else:
        imaged = np.zeros_like(roi.values)
        imaged[roi.in_image] = 1
        means = sums(roi.values * imaged) / sums(imaged)
    return means[roi.intensities == roi.distinct[-1]].max(), means.max()


@lru_cache(16)
def _sphere_rows(spacing: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the slice, row and half width of each row of voxels in the sphere."""
    deep, down, _ = reach(spacing)
    slices, rows = np.mgrid[-deep : deep + 1, -down : down + 1]
    left = _RADIUS**2 - (slices * spacing[0]) ** 2 - (rows * spacing[1]) ** 2
    inside = left >= 0
    return slices[inside], rows[inside], (np.sqrt(left[inside]) / spacing[2]).astype(int)


@kernel
def _span_sums(
    values: np.ndarray, voxels: np.ndarray, middles: np.ndarray, half_widths: np.ndarray
) -> np.ndarray:
    """Sum the values in spans whose middles lie at fixed offsets from each voxel."""
    spans, sums = values.copy(), np.zeros(voxels[-1] + 1, np.float32)
    stretches = blocks(voxels)
    for half_width in range(half_widths.max() + 1):
        if half_width:
            widened, ahead = spans[half_width:], values[2 * half_width :]
            for i in range(len(ahead)):
                widened[i] += values[i] + ahead[i]
        for first, end in stretches:
            block = sums[voxels[first] : voxels[end - 1] + 1]
            for row, middle in enumerate(middles):
                if half_widths[row] == half_width:
                    added = spans[voxels[first] + middle :]
                    for i in range(len(block)):
                        block[i] += added[i]
    return sums
