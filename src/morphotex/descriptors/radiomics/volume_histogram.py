"""The intensity-volume histogram: the share of the volume that reaches each intensity."""

from math import ceil

import numpy as np

from morphotex.descriptors.radiomics.discretisation import Bins

TAGS = ("v10", "v90", "i10", "i90", "diff_v10_v90", "diff_i10_i90")


def features(values: np.ndarray, counts: np.ndarray, bins: Bins, *, in_units: bool) -> tuple[float, ...]:
    """Describe ``counts`` voxels at the rising ``values``.

    Intensities are given as the centres of ``bins`` if ``in_units``, and else as their numbers.
    """
    levels, passed = bins.levels(values), np.concatenate([[0], counts.cumsum()])
    voxels = passed[-1]
    firsts = levels.searchsorted([1 + ceil((bins.count - 1) * tenths / 10) for tenths in (1, 9)])
    v10, v90 = 1 - passed[firsts] / voxels
    lasts = passed.searchsorted([voxels * tenths / 10 for tenths in (9, 1)]) - 1
    above = np.minimum(levels[lasts] + 1, bins.count)
    i10, i90 = bins.low + (above - 0.5) * bins.width if in_units else above
    return v10, v90, i10, i90, v10 - v90, i10 - i90
