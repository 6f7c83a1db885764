"""Images as a recipe's model sees them: filtered, and blanked wherever its descriptors do not look."""

from functools import reduce

import cv2
import numpy as np

from morphotex.descriptors.support import neighbourhood
from morphotex.extraction.appearance import shrunk
from morphotex.extraction.open_image import OpenImage
from morphotex.extraction.summaries import thumbnail_record
from morphotex.pixels import foreground

_SPARE_PIXELS = 16


def summarise_visible(opened: OpenImage) -> tuple[bytes, None]:
    image = visible(opened)
    return thumbnail_record(image.shape, shrunk(image)).tobytes(), None


def visible(opened: OpenImage) -> np.ndarray:
    """Return what the pipeline's descriptors can see of an image."""
    reaches = {descriptor.reach for descriptor in opened.pipeline.descriptors.values()}
    prepare = opened.filtered if "image" in reaches else opened.segmented
    each = [*map(prepare, opened.image.named_channels)] or [prepare()]
    image, mask = reduce(np.maximum, (prepared.image for prepared in each)), each[0].mask
    if "image" not in reaches and mask is not None and foreground(mask).any():
        image = image.copy()
        image[~(_near_box(mask) if "box" in reaches else _near_objects(mask))] = 127
    return image


def _near_objects(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(foreground(mask).view(np.uint8), np.ones((2 * _SPARE_PIXELS + 1,) * 2, np.uint8)) > 0


def _near_box(mask: np.ndarray) -> np.ndarray:
    near = np.zeros(mask.shape, bool)
    near[neighbourhood(mask)] = True
    return near
