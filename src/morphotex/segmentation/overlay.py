"""Draw a mask over its image."""

import cv2
import numpy as np

from morphotex.filters.geometry import resized_mask
from morphotex.pixels import Region, foreground, to_bytes, to_rgb
from morphotex.segmentation.morphology import as_bytes

KEY = "Green: nucleus or object. Cyan: cell. Orange: debris. Red: the reference. Hatched: ignored."

_GREEN, _CYAN, _ORANGE, _RED = (0, 255, 0), (0, 220, 255), (255, 150, 0), (255, 0, 0)


def overlay(image: np.ndarray, mask: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Return an RGB picture of the image with outlines as in `KEY`.

    A small image is enlarged by a whole factor, so that the lines do not hide what they enclose.
    """
    zoom = -(-384 // max(image.shape[:2]))
    picture = cv2.resize(to_rgb(to_bytes(image)), None, fx=zoom, fy=zoom)
    if reference is not None and Region.IGNORE in reference:
        rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
        ignored = resized_mask(reference, *picture.shape[:2]) == Region.IGNORE
        stripes = (rows + columns) // max(2, max(picture.shape) // 300) % 2
        picture[ignored] = (picture // 2 + np.uint8(127) * stripes[..., None].astype(np.uint8))[ignored]
    lines = [] if reference is None else [(foreground(reference), _RED), (reference == Region.NUCLEUS, _RED)]
    nuclei = mask == Region.NUCLEUS
    lines += [(mask == Region.DEBRIS, _ORANGE), (foreground(mask), _CYAN if nuclei.any() else _GREEN)]
    for region, colour in (*lines, (nuclei, _GREEN)):
        enlarged = resized_mask(as_bytes(region), *picture.shape[:2])
        contours = cv2.findContours(enlarged, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(picture, contours, -1, colour, max(2, max(picture.shape) // 300))
    return picture
