"""The neighbouring grey level dependence matrix, with a coarseness of 0."""

import numpy as np

from morphotex.descriptors.radiomics.emphases import matrix_emphases
from morphotex.descriptors.radiomics.grey_levels import GreyLevels

TAGS = (
    *("lde", "hde", "lgce", "hgce", "ldlge", "ldhge", "hdlge", "hdhge"),
    *("glnu", "glnu_norm", "dcnu", "dcnu_norm", "dc_perc", "gl_var", "dc_var", "dc_entr", "dc_energy"),
)


def features(grey: GreyLevels) -> np.ndarray:
    """Return one row. A voxel's dependence counts the voxel too."""
    around, shape = grey.neighbourhoods, (1, grey.count + 1, 2 * len(grey.offsets) + 2)
    cells = around.level * np.uint32(shape[2]) + around.equal + 1
    counts = np.bincount(cells, minlength=shape[1] * shape[2]).astype(np.int32)
    return matrix_emphases(counts.reshape(shape), grey.lowest, len(grey.voxels))
