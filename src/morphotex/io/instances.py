"""An image's mask files as one label image."""

import numpy as np

from morphotex.errors import ImageError
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef, file_content
from morphotex.io.masks import mask_values
from morphotex.masks.legend import has_nuclei
from morphotex.masks.numbered import numbered
from morphotex.masks.regions import regions_of
from morphotex.pixels import Region
from morphotex.segmentation.tiles import renumbered


def read_instances(ref: ImageRef, decoding: Decoding) -> np.ndarray:
    """Number the objects of an image's masks from 1, or their nuclei if they show any. Ignored pixels are -1.

    The objects of each file are its own, and lie over those of the files before it.
    """
    wanted = Region.NUCLEUS if has_nuclei(decoding.mask_legend) else Region.OBJECT
    labels, ignored, count = np.zeros((), np.int32), np.zeros((), bool), 0
    for file, digest in ref.masks():
        values = mask_values(file if isinstance(file, np.ndarray) else file_content(file, digest))
        regions = regions_of(values, decoding.mask_legend)
        if labels.shape not in ((), regions.shape):
            raise ImageError("Its masks differ in size. Export them at the image's size.")
        try:
            own = numbered(values, regions == wanted)
        except ImageError as error:
            raise ImageError(f"Its mask cannot be used. {error}") from error
        labels, ignored = np.where(own > 0, own + count, labels), ignored | (regions == Region.IGNORE)
        count += int(own.max())
    labels = renumbered(labels)
    labels[ignored & (labels == 0)] = -1
    return labels
