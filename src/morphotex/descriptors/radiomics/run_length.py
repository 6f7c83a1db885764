"""The grey level run length matrix."""

import numpy as np

from morphotex.descriptors.radiomics.emphases import matrix_emphases
from morphotex.descriptors.radiomics.grey_levels import GreyLevels
from morphotex.jit import kernel

TAGS = (
    *("sre", "lre", "lgre", "hgre", "srlge", "srhge", "lrlge", "lrhge"),
    *("glnu", "glnu_norm", "rlnu", "rlnu_norm", "r_perc", "gl_var", "rl_var", "rl_entr"),
)


def features(grey: GreyLevels, merged: bool) -> np.ndarray:
    """Return a row for each direction, or one for the merged directions."""
    around, voxels = grey.neighbourhoods, len(grey.voxels)
    longest = max(part.stop - part.start for part in grey.roi.inner)
    reaching = np.zeros((len(grey.offsets), grey.count + 1, longest + 2), np.int32)
    _count_runs(grey.voxels, around.level, around.links, grey.offsets, reaching)
    counts = reaching[:, :, :-1] - reaching[:, :, 1:]
    if merged:
        counts, voxels = counts.sum(axis=0, keepdims=True, dtype=np.int32), voxels * len(counts)
    return matrix_emphases(counts, grey.lowest, voxels)[:, : len(TAGS)]


@kernel
def _count_runs(
    voxels: np.ndarray, levels: np.ndarray, links: np.ndarray, offsets: np.ndarray, reaching: np.ndarray
) -> None:
    """Count the runs that reach each length. Unlike finding where runs end, this takes no branch."""
    lengths = np.empty(voxels[-1] + 1, np.uint32)
    for direction, offset in enumerate(offsets):
        counts = reaching[direction]
        for index, voxel in enumerate(voxels):
            length = np.uint32(lengths[np.uintp(voxel - offset)] * (links[index] >> direction & 1) + 1)
            lengths[np.uintp(voxel)] = length
            counts[levels[index], length] += 1
