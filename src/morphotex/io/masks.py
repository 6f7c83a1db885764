"""Mask files, in whatever convention they were drawn, to maps of `morphotex.pixels.Region` codes and back."""

import cv2
import numpy as np

from morphotex.image import LabelMap
from morphotex.io.images import decode_stored
from morphotex.masks.legend import Legend, has_nuclei
from morphotex.masks.regions import regions_of
from morphotex.masks.values import MaskValues


def mask_values(mask: bytes | np.ndarray) -> MaskValues:
    """Return the values of a mask file's bytes, or of an array."""
    if isinstance(mask, np.ndarray):
        return MaskValues.of_array(mask)
    raster = decode_stored(mask)
    return MaskValues.of(raster.values, raster.pixels(), raster.palette)


def decode_mask(mask: bytes | np.ndarray, legend: Legend = ()) -> LabelMap:
    """Return the regions of a mask file's bytes, or of an array of the same values."""
    return LabelMap.of_regions(regions_of(mask_values(mask), legend), cells=has_nuclei(legend))


def encode_mask(mask: LabelMap) -> bytes:
    """Return a grey PNG: 255 for the nucleus or the one object, 128 for cytoplasm and 64 for debris."""
    levels = np.array([0, 128 if mask.shows_cells else 255, 255, 64], np.uint8)
    return cv2.imencode(".png", levels[mask.array])[1].tobytes()
