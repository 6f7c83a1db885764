"""Draw a mask, or the outlines of objects, over an image."""

from collections.abc import Sequence

import cv2
import numpy as np

from morphotex.filters.geometry import resized_mask
from morphotex.image import Image
from morphotex.pixels import Region, foreground, to_bytes, to_rgb
from morphotex.segmentation.morphology import as_bytes
from morphotex.segmentation.polygons import CYAN, GREEN, ORANGE, Outline

KEY = "Green: nucleus or object. Cyan: cell. Orange: debris. Red: the reference. Hatched: ignored."

_RED = (255, 0, 0)
#: The longer side of a picture, in pixels.
_LEAST_SIDE, _MOST_SIDE = 384, 6000


def overlay(image: np.ndarray, mask: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Return an RGB picture of the image with outlines as in `KEY`.

    A small image is enlarged by a whole factor, so that the lines do not hide what they enclose.
    """
    zoom = -(-_LEAST_SIDE // max(image.shape[:2]))
    picture = cv2.resize(to_rgb(to_bytes(image)), None, fx=zoom, fy=zoom)
    if reference is not None and Region.IGNORE in reference:
        rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
        ignored = resized_mask(reference, *picture.shape[:2]) == Region.IGNORE
        stripes = (rows + columns) // max(2, max(picture.shape) // 300) % 2
        picture[ignored] = (picture // 2 + np.uint8(127) * stripes[..., None].astype(np.uint8))[ignored]
    lines = [] if reference is None else [(foreground(reference), _RED), (reference == Region.NUCLEUS, _RED)]
    nuclei = mask == Region.NUCLEUS
    lines += [(mask == Region.DEBRIS, ORANGE), (foreground(mask), CYAN if nuclei.any() else GREEN)]
    for region, colour in (*lines, (nuclei, GREEN)):
        enlarged = resized_mask(as_bytes(region), *picture.shape[:2])
        contours = cv2.findContours(enlarged, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(picture, contours, -1, colour, max(2, max(picture.shape) // 300))
    return picture


def object_overlay(image: Image | np.ndarray, outlines: Sequence[Outline]) -> np.ndarray:
    """Return an RGB picture of an image, or of its standard form, with each object's outline in its colour.

    A small image is enlarged, and a huge one shrunk, by a whole factor. A dark one is brightened.
    """
    side = max(image.shape[:2])
    enlarged, step = -(-_LEAST_SIDE // side), -(-side // _MOST_SIDE)
    # The colours of a huge image's channels would take more memory than all else.
    sparse, zoom = np.s_[::step, ::step], enlarged / step
    pixels = image.cut(sparse).standard() if isinstance(image, Image) else image[sparse]
    shown = cv2.resize(pixels, None, fx=enlarged, fy=enlarged) if enlarged > 1 else pixels
    brightest = np.percentile(shown[::4, ::4], 99.9)
    picture = to_rgb(cv2.convertScaleAbs(shown, alpha=200 / brightest if 0 < brightest < 200 else 1))
    spans = [
        np.ptp(outline.polygons[0][0], axis=0).max() for outline in outlines[:: len(outlines) // 100 + 1]
    ]
    width = 1 + int(np.median(spans or 0) * zoom / 100)
    for outline in outlines:
        rings = [(ring * zoom).astype(np.int32) for ring in outline.rings]
        cv2.polylines(picture, rings, isClosed=True, color=outline.colour, thickness=width)
    return picture
