"""The grey level co-occurrence matrix."""

import numpy as np

from morphotex.descriptors.haralick import STATISTICS, haralick
from morphotex.descriptors.radiomics.grey_levels import GreyLevels
from morphotex.jit import kernel

TAGS = {
    "joint_max": "maximum",
    "joint_avg": "average",
    "joint_var": "variance",
    "joint_entr": "entropy",
    "diff_avg": "difference_average",
    "diff_var": "difference_variance",
    "diff_entr": "difference_entropy",
    "sum_avg": "sum_average",
    "sum_var": "sum_variance",
    "sum_entr": "sum_entropy",
    "energy": "angular_second_moment",
    "contrast": "contrast",
    "dissimilarity": "difference_average",
    "inv_diff": "inverse_difference",
    "inv_diff_norm": "normalised_inverse_difference",
    "inv_diff_mom": "inverse_difference_moment",
    "inv_diff_mom_norm": "normalised_inverse_difference_moment",
    "inv_var": "inverse_variance",
    "corr": "correlation",
    "auto_corr": "autocorrelation",
    "clust_tend": "sum_variance",
    "clust_shade": "cluster_shade",
    "clust_prom": "cluster_prominence",
    "info_corr1": "information_correlation_1",
    "info_corr2": "information_correlation_2",
}
_COLUMNS = np.array([STATISTICS.index(name) for name in TAGS.values()])


def features(grey: GreyLevels, merged: bool) -> np.ndarray:
    """Return a row for each direction that holds a pair of voxels, or one for the merged directions."""
    counts = np.zeros((len(grey.offsets), grey.count + 1, grey.count + 1), np.uint32)
    _count_pairs(grey.array, grey.voxels, grey.offsets, counts)
    if merged:
        counts = counts.sum(axis=0, keepdims=True, dtype=np.uint32)
    rows = haralick(counts[:, 1:, 1:], grey.lowest)
    return rows[~np.isnan(rows[:, 0])][:, _COLUMNS]


@kernel
def _count_pairs(array: np.ndarray, voxels: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    for voxel in voxels:
        level = array[np.uintp(voxel)]
        for direction in range(len(offsets)):
            counts[direction, level, array[np.uintp(voxel - offsets[direction])]] += 1
