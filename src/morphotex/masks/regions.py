"""Masks in any convention to arrays of `Region` codes."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from morphotex.errors import ImageError
from morphotex.masks.inference import infer, outline_shares
from morphotex.masks.keys import GREY_STEP, key_of
from morphotex.masks.legend import Legend, apply_legend, is_coded_otherwise
from morphotex.masks.values import MaskValues
from morphotex.pixels import Region, looked_up

#: Where masks of one image overlap, the later region prevails.
_PRECEDENCE = (Region.DEBRIS, Region.IGNORE, Region.OBJECT, Region.NUCLEUS)
#: Objects that merely touch share less of an outline than this.
_TOUCHING = 0.45


def regions_of(mask: MaskValues, legend: Legend) -> np.ndarray:
    """Read a mask by a data set's legend."""
    return _on_its_own(mask) if is_coded_otherwise(mask, legend) else apply_legend(mask, legend)


def as_mask(array: ArrayLike, image: np.ndarray) -> np.ndarray:
    """Bring a mask that belongs to no data set into the standard form of `morphotex.pixels`."""
    mask = MaskValues.of_array(array)
    if mask.index.shape != image.shape[:2]:
        raise ImageError(f"The mask has shape {mask.index.shape} but its image has {image.shape[:2]}.")
    return _on_its_own(mask)


def merged(masks: Sequence[np.ndarray]) -> np.ndarray:
    """Lay the masks of one image over each other."""
    if len(masks) == 1:
        return masks[0]
    laid = np.zeros_like(masks[0])
    for region, mask in product(_PRECEDENCE, masks):
        laid[mask == region.value] = region
    return laid


def _on_its_own(mask: MaskValues) -> np.ndarray:
    if np.isin(mask.stored, key_of(list(Region))).all():
        codes = looked_up((mask.stored // GREY_STEP).astype(np.uint8), mask.index)
        if np.count_nonzero(mask.stored) < 2 or _are_regions(codes):
            return codes
    # One mask says too little of its borders: an object may fill them.
    return apply_legend(mask, infer([mask]) if np.count_nonzero(mask.stored) > 1 else ())


def _are_regions(codes: np.ndarray) -> bool:
    """Tell `Region` codes, as a segmenter gives them, from the numbers of a few objects."""
    along = outline_shares([codes], len(Region))
    if along[Region.CYTOPLASM, Region.NUCLEUS] > 0.9:  # These codes are the other way round.
        return False
    pieces = (cv2.connectedComponents((codes == code).view(np.uint8))[0] - 1 for code in list(Region)[1:])
    return bool(along[1:, 1:].max() > _TOUCHING or max(pieces) > 1)
