"""Blocks that measure what a mask shows. An empty mask gives zeros."""

import numpy as np

from morphotex.descriptors.standard.covariances import MAPS
from morphotex.descriptors.standard.moments import gaussian_names, gaussian_vector
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace
from morphotex.pixels import Region, foreground
from morphotex.segmentation.measures import measure
from morphotex.segmentation.outline import objects

_SIZES = ("log_area", "log_nucleus_area", "nucleus_share", "log_nucleus_share")
_SHAPES = (
    "log_area",
    "log_perimeter",
    "log_major_axis",
    "log_minor_axis",
    "elongation",
    "irregularity",
    "concavity",
    "roughness",
    "radius_spread",
    "log_parts",
    "share",
    "log_share",
)
#: For each feature of a block, the power of length of which it is the logarithm.
POWERS = {"size": np.array([2, 2, 0, 0]), "shape": np.pad([2, 1, 1, 1], (0, len(_SHAPES) - 4))}
_REGIONS = {"object": Region.OBJECT, "nucleus": Region.NUCLEUS}


def _size(space: ScaleSpace) -> np.ndarray:
    """Keep these few apart from shape: among other measures a decisive one would be drowned."""
    assert space.mask is not None
    area = np.count_nonzero(foreground(space.mask)) + 1
    nucleus = np.count_nonzero(space.mask == Region.NUCLEUS)
    if not nucleus:
        return np.array([np.log(area), 0, 0, 0])
    return np.array([np.log(area), np.log(nucleus), nucleus / area, np.log(nucleus / area)])


def _shape(space: ScaleSpace) -> np.ndarray:
    """Measure the nucleus, or else the object, in ways that are about 0 for a disc and are not skewed."""
    assert space.mask is not None
    whole, nucleus = foreground(space.mask), space.mask == Region.NUCLEUS
    chosen = nucleus if nucleus.any() else whole
    if not chosen.any():
        return np.zeros(len(_SHAPES))
    parts = [part for _, part in objects(chosen)]
    found = measure(parts[0])
    lengths = np.log1p([found[name] for name in ("area", "perimeter", "major_axis", "minor_axis")])
    share = np.count_nonzero(chosen) / np.count_nonzero(whole)
    forms = [
        lengths[2] - lengths[3],
        -np.log(found["circularity"]),
        np.sqrt(max(1 - found["solidity"], 0)),
        -np.log(found["convexity"]),
        found["radius_sd"],
    ]
    return np.nan_to_num([*lengths, *forms, np.log(len(parts)), share, np.log(share)])


def _regions(space: ScaleSpace) -> np.ndarray:
    mask = space.mask_on_grid()
    insides = [mask == region for region in _REGIONS.values()]
    nothing = np.zeros(len(gaussian_names(MAPS)))
    return np.array(
        [gaussian_vector(space.maps[:, inside]) if inside.any() else nothing for inside in insides]
    )


SIZE = Block(_size, lambda: _SIZES, "numeric", reads_mask=True)
SHAPE = Block(_shape, lambda: _SHAPES, "numeric", reads_mask=True)
REGIONS = Block(
    _regions,
    lambda: [f"{region}.{name}" for region in _REGIONS for name in gaussian_names(MAPS)],
    reads_mask=True,
)
