"""The neighbourhood grey tone difference matrix."""

import numpy as np

from morphotex.descriptors.radiomics.grey_levels import GreyLevels
from morphotex.jit import kernel

TAGS = ("coarseness", "contrast", "busyness", "complexity", "strength")


def features(grey: GreyLevels) -> np.ndarray:
    """Return one row, or none if no voxel has a neighbour."""
    around = grey.neighbourhoods
    counts, differences = _matrix(around.level, around.present, around.total, grey.count)
    if not (occupied := counts.nonzero()[0]).size:
        return np.empty((0, len(TAGS)))
    return np.array([_statistics(occupied + (grey.lowest - 1), counts[occupied], differences[occupied])])


@kernel
def _matrix(
    levels: np.ndarray, present: np.ndarray, totals: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    counts, differences = np.zeros(count + 1), np.zeros(count + 1)
    for index, level in enumerate(levels):
        if present[index]:
            counts[level] += 1
            differences[level] += abs(level - totals[index] / present[index])
    return counts, differences


@kernel
def _statistics(levels: np.ndarray, counts: np.ndarray, differences: np.ndarray) -> tuple[float, ...]:
    voxels, difference = counts.sum(), differences.sum()
    weighted = spread = imbalance = complexity = strength = 0.0
    for a, one in enumerate(counts):
        weighted += one * differences[a] / voxels
        for b, other in enumerate(counts):
            gap = abs(levels[a] - levels[b])
            spread += one * other * gap**2 / voxels**2
            imbalance += abs(levels[a] * one - levels[b] * other) / voxels
            complexity += gap * (one * differences[a] + other * differences[b]) / (one + other)
            strength += (one + other) * gap**2 / voxels
    pairs = len(levels) * (len(levels) - 1)
    return (
        1 / weighted if weighted else np.nan,
        spread / pairs * difference / voxels if pairs else 0.0,
        weighted / imbalance if imbalance else 0.0,
        complexity / voxels,
        strength / difference if difference else 0.0,
    )
