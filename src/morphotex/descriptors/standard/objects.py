"""Blocks that measure what a mask shows. An empty mask gives zeros."""

from math import log, log1p, pi, sqrt
from typing import NamedTuple

import cv2
import numpy as np

from morphotex.descriptors.standard.covariances import MAPS
from morphotex.descriptors.standard.moments import gaussian_names, gaussian_vector
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace
from morphotex.pixels import Region, foreground
from morphotex.segmentation import geometry
from morphotex.segmentation.outline import objects
from morphotex.segmentation.runs import Runs, as_labels, runs_of_mask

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
_PER_REGION = len(gaussian_names(MAPS))


class _Parts(NamedTuple):
    """Where the nucleus is, or else the object; its area; and that of the whole object."""

    chosen: np.ndarray
    area: int
    whole_area: int
    is_nucleus: bool


def _parts(space: ScaleSpace) -> _Parts:
    assert space.mask is not None
    whole, nucleus = foreground(space.mask), space.mask == Region.NUCLEUS.value
    whole_area, area = int(np.count_nonzero(whole)), int(np.count_nonzero(nucleus))
    return _Parts(nucleus if area else whole, area or whole_area, whole_area, area > 0)


def _size(space: ScaleSpace) -> np.ndarray:
    """Keep these few apart from shape: among other measures a decisive one would be drowned."""
    _, nucleus, whole, is_nucleus = space.shared(_parts)
    if not is_nucleus:
        return np.array([log(whole + 1), 0, 0, 0])
    return np.array([log(whole + 1), log(nucleus), nucleus / (whole + 1), log(nucleus / (whole + 1))])


def _shape(space: ScaleSpace) -> np.ndarray:
    """Measure the largest part in ways that are about 0 for a disc and are not skewed."""
    chosen, area, whole_area, _ = space.shared(_parts)
    if not area:
        return np.zeros(len(_SHAPES))
    left, top, width, height = cv2.boundingRect(chosen.view(np.uint8))
    runs = runs_of_mask(labels := as_labels(chosen[top : top + height, left : left + width]))
    parts, count = runs.parts(diagonal=True), 1
    if np.count_nonzero(parts):
        count = len(np.unique(parts))
        runs = runs_of_mask(labels := as_labels(next(objects(chosen))[1]))
    share = area / whole_area
    return np.array([*_outline(labels, runs), log(count), share, log(share)])


def _outline(labels: np.ndarray, runs: Runs) -> list[float]:
    """Return the first nine `_SHAPES` of one connected object, and none of its other measures."""
    moments = geometry.moments(runs)
    chain = geometry.chains(labels, runs, np.zeros(len(runs.rows), np.int64), moments[:, 1:3].copy())
    area, perimeter, major, minor = geometry.sizes(moments, chain, 1.0, 1.0)[:, 0].tolist()
    hull_perimeter, hull_area = geometry.hulls(runs)[0].tolist()
    return [
        *map(log1p, (area, perimeter, major, minor)),
        log1p(major) - log1p(minor),
        log(perimeter**2 / (4 * pi * area)) if perimeter else 0,
        sqrt(max(1 - area / hull_area, 0)),
        log(perimeter / hull_perimeter) if perimeter else 0,
        chain[0, 4],
    ]


def _regions(space: ScaleSpace) -> np.ndarray:
    mask = space.mask_on_grid()
    insides = [mask == region.value for region in _REGIONS.values()]
    nothing = np.zeros(_PER_REGION)
    return np.array(
        [
            gaussian_vector(space.maps, inside.astype(np.float32)) if inside.any() else nothing
            for inside in insides
        ]
    )


SIZE = Block(_size, lambda: _SIZES, "numeric", reads_mask=True)
SHAPE = Block(_shape, lambda: _SHAPES, "numeric", reads_mask=True)
REGIONS = Block(
    _regions,
    lambda: [f"{region}.{name}" for region in _REGIONS for name in gaussian_names(MAPS)],
    reads_mask=True,
)
