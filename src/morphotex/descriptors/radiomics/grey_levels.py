"""The discretised region that the texture families read, and each voxel's neighbourhood."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from morphotex.descriptors.radiomics.discretisation import Bins
from morphotex.descriptors.radiomics.roi import BLOCK, Roi, blocks
from morphotex.jit import kernel

#: The levels of a voxel's 26 neighbours sum to a 16-bit number.
MOST_LEVELS = 2500
#: One of each pair of opposite steps to a neighbour, as (slice, row, column). The first four stay in a slice.
DIRECTIONS = np.array(
    [(0, 1, 0), (0, 0, 1), (0, 1, 1), (0, 1, -1), *((1, y, x) for y in (0, -1, 1) for x in (0, -1, 1))]
)


class Neighbourhoods(NamedTuple):
    """For each voxel: its level, and of its neighbours in the region the number and the sum of their levels.

    ``equal`` counts those with the voxel's level. ``links`` has a bit for each direction in which the voxel
    behind it has that level.
    """

    level: np.ndarray
    present: np.ndarray
    total: np.ndarray
    equal: np.ndarray
    links: np.ndarray


@dataclass(frozen=True)
class GreyLevels:
    """The levels of a region, whose texture is read in 3-D or, if ``planar``, within slices.

    Attributes
    ----------
    array : ndarray
        The flat box: 0 outside the region, and in it 1 for the level ``lowest``, up to ``count``.
    voxels : ndarray
        The flat indices of the region, or of one slice of it.
    offsets : ndarray
        The `DIRECTIONS` in use, as steps in the flat box.
    """

    roi: Roi
    array: np.ndarray
    voxels: np.ndarray
    offsets: np.ndarray
    neighbourhoods: Neighbourhoods
    lowest: int
    count: int
    planar: bool

    @classmethod
    def of(cls, roi: Roi, bins: Bins, *, planar: bool) -> Self:
        lowest, highest = map(int, bins.levels(roi.distinct[[0, -1]]))
        array = np.zeros(roi.values.size, np.uint16)
        array[roi.voxels] = (bins.levels(roi.intensities) - (lowest - 1)).astype(np.uint16)
        _, height, width = roi.values.shape
        offsets = DIRECTIONS[: 4 if planar else None] @ (height * width, width, 1)
        around = Neighbourhoods(*_neighbourhoods(array, roi.voxels, offsets))
        return cls(roi, array, roi.voxels, offsets, around, lowest, highest - lowest + 1, planar)

    def slices(self) -> list[Self]:
        """Return each slice that holds a part of the region."""
        starts = np.searchsorted(self.voxels, np.arange(len(self.roi.values) + 1) * self.roi.values[0].size)
        return [self._part(slice(first, end)) for first, end in pairwise(starts) if first < end]

    def _part(self, part: slice) -> Self:
        around = Neighbourhoods(*(field[part] for field in self.neighbourhoods))
        return replace(self, voxels=self.voxels[part], neighbourhoods=around)


@kernel
def _neighbourhoods(array: np.ndarray, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    found = np.empty((5, len(voxels)), np.uint16)
    sums = np.empty((4, BLOCK), np.uint16)
    present, total, equal, links = sums[0], sums[1], sums[2], sums[3]
    for first, end in blocks(voxels):
        start = voxels[first]
        centres = array[start : voxels[end - 1] + 1]
        sums[:, : len(centres)] = 0
        for direction, offset in enumerate(offsets):
            behind, ahead, bit = array[start - offset :], array[start + offset :], np.uint16(1 << direction)
            for i in range(len(centres)):
                centre, one, other = centres[i], behind[i], ahead[i]
                present[i] += np.uint16(one != 0) + np.uint16(other != 0)
                total[i] += one + other
                equal[i] += np.uint16(one == centre) + np.uint16(other == centre)
                links[i] |= bit * np.uint16(one == centre)
        for voxel in range(np.uintp(first), np.uintp(end)):
            at = np.uintp(voxels[voxel] - start)
            found[0, voxel] = centres[at]
            for field in range(4):
                found[field + 1, voxel] = sums[field, at]
    return found
