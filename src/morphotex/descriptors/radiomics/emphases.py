"""The statistics that the run length, size zone, distance zone and dependence matrices share.

Each counts things (runs, zones or voxels) by their grey level and by a size (a length, a number of voxels,
a distance or a number of neighbours).
"""

import numpy as np

from morphotex.jit import kernel


@kernel
def emphases(
    levels: np.ndarray, sizes: np.ndarray, counts: np.ndarray, lowest: int, voxels: int
) -> np.ndarray:
    """Return IBSI's 16 statistics, in its order, and then the energy, from the cells that are not empty.

    ``levels`` are 1 for the grey level ``lowest``.
    """
    by_level, by_size = np.zeros(levels.max() + 1), np.zeros(sizes.max() + 1)
    total = level_sum = size_sum = 0.0
    for cell, count in enumerate(counts):
        by_level[levels[cell]] += count
        by_size[sizes[cell]] += count
        total += count
        level_sum += count * levels[cell]
        size_sum += count * sizes[cell]
    sums = np.zeros(17)
    for cell, count in enumerate(counts):
        level, size, share = levels[cell], sizes[cell], count / total
        high, large = float(level + lowest - 1) ** 2, float(size) ** 2
        low, small = 1 / high, 1 / large
        terms = (
            small,
            large,
            low,
            high,
            small * low,
            small * high,
            large * low,
            large * high,
            by_level[level],
            by_level[level] / total,
            by_size[size],
            by_size[size] / total,
            total / voxels,
            (level - level_sum / total) ** 2,
            (size - size_sum / total) ** 2,
            -np.log2(share),
            share,
        )
        for index, term in enumerate(terms):
            sums[index] += count * term
    for index in range(len(sums)):
        sums[index] /= total
    return sums


@kernel
def matrix_emphases(matrices: np.ndarray, lowest: int, voxels: int) -> np.ndarray:
    """Return a row of `emphases` for each matrix of (matrix, level, size) counts."""
    rows, cells = np.empty((len(matrices), 17)), np.empty((3, min(matrices[0].size, voxels)), np.int64)
    for index, matrix in enumerate(matrices):
        found = 0
        for level in range(1, matrix.shape[0]):
            for size in range(1, matrix.shape[1]):
                if matrix[level, size]:
                    cells[0, found], cells[1, found], cells[2, found] = level, size, matrix[level, size]
                    found += 1
        row = emphases(cells[0, :found], cells[1, :found], cells[2, :found], lowest, voxels)
        for column, value in enumerate(row):
            rows[index, column] = value
    return rows
