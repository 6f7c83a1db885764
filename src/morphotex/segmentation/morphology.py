"""Clean-up of binary masks, which here are boolean arrays."""

from typing import Literal

import cv2
import numpy as np

Keep = Literal["all", "largest", "central"]


def as_bytes(binary: np.ndarray) -> np.ndarray:
    """Return a binary mask as the zeros and ones that OpenCV takes."""
    return np.ascontiguousarray(binary, dtype=bool).view(np.uint8)


def components(binary: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the 8-connected objects from 1. Returns the numbers, and OpenCV's statistics of each object."""
    _, numbers, statistics, _ = cv2.connectedComponentsWithStats(as_bytes(binary), connectivity=8)
    return numbers, statistics[1:]


def fill_holes(binary: np.ndarray) -> np.ndarray:
    """Fill whatever the border of the image cannot reach."""
    framed = cv2.copyMakeBorder(as_bytes(binary), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(framed, None, (0, 0), 2)
    return framed[1:-1, 1:-1] != 2


def fill_small_holes(binary: np.ndarray, area: float) -> np.ndarray:
    """Fill the holes of less than ``area`` pixels."""
    filled = as_bytes(binary).copy()
    contours, links = cv2.findContours(filled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for inner in np.flatnonzero(links[0, :, 3] >= 0) if contours else ():
        if cv2.contourArea(contours[inner]) < area:
            cv2.fillPoly(filled, [contours[inner]], 1)
    return filled.view(bool)


def keep_objects(binary: np.ndarray, keep: Keep = "all", min_area: float = 0) -> np.ndarray:
    """Drop objects under ``min_area`` pixels; of the rest keep all, the largest or the most central."""
    numbers, statistics = components(binary)
    areas = statistics[:, cv2.CC_STAT_AREA]
    kept = areas >= min_area
    if keep != "all" and kept.any():
        merit = (
            areas if keep == "largest" else np.bincount(numbers.ravel(), centrality(binary.shape).ravel())[1:]
        )
        kept = np.arange(len(areas)) == np.where(kept, merit, -1).argmax()
    return np.r_[False, kept][numbers]


def centrality(shape: tuple[int, ...]) -> np.ndarray:
    """Return weights that fall from 1 at the centre of an image to 0.004 in the middle of its edges."""
    down, across = (np.exp(-5.5 * np.linspace(-1, 1, size, dtype=np.float32) ** 2) for size in shape[:2])
    return np.outer(down, across)


def border_of(array: np.ndarray) -> np.ndarray:
    """Return the values along the four edges of an image."""
    return np.concatenate([array[0], array[-1], array[:, 0], array[:, -1]])


def side_of(array: np.ndarray) -> float:
    """Return the side of a square of an image's area. Lengths are set as shares of it."""
    return float(np.sqrt(array.shape[0] * array.shape[1]))


def shrunk(image: np.ndarray, side: float) -> np.ndarray:
    """Shrink an image whose `side_of` is over ``side``."""
    scale = side / side_of(image)
    if scale > 0.99:  # An image that was shrunk already stays as it is.
        return image
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def opened(binary: np.ndarray, radius: float) -> np.ndarray:
    """Remove whatever a disc of this radius, in pixels, does not fit into."""
    width = 2 * round(radius) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    return cv2.morphologyEx(as_bytes(binary), cv2.MORPH_OPEN, disc).view(bool)


def touching(binary: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Keep the objects that hold a mark."""
    numbers, statistics = components(binary)
    kept = np.zeros(len(statistics) + 1, bool)
    kept[numbers[seeds & binary]] = True
    return kept.take(numbers)


def split_objects(binary: np.ndarray, neck: float = 0.85) -> np.ndarray:
    """Cut touching objects apart along the watershed of the distance from their outline.

    A cut is made where an object narrows to under ``neck`` times the width of its parts on both sides.
    """
    from skimage.morphology import h_maxima
    from skimage.segmentation import watershed

    if binary.all() or not binary.any():
        return binary
    square = np.ones((3, 3), np.uint8)
    depth = cv2.distanceTransform(as_bytes(binary), cv2.DIST_L2, cv2.DIST_MASK_PRECISE).astype(np.float64)
    # On a log scale a ratio of widths is a difference, whatever the objects' size.
    peaks = h_maxima(np.log(np.maximum(depth, 0.5)), -np.log(neck)).astype(np.uint8)
    # Equal peaks a few pixels apart are one ridge.
    seeds = components(cv2.dilate(peaks, square, iterations=2).view(bool) & binary)[0]
    return separated(watershed(-depth, seeds, mask=binary, connectivity=2))


def separated(labels: np.ndarray) -> np.ndarray:
    """Return the objects of a label image, with a line of background between those that touch."""
    apart = labels > 0
    for top in range(0, len(labels), 1024):  # Strips keep the floats small.
        strip = labels[max(top - 1, 0) : top + 1025].astype(np.float32)
        apart[max(top - 1, 0) : top + 1025] &= cv2.dilate(strip, np.ones((3, 3), np.uint8)) == strip
    return apart


def ring_around(binary: np.ndarray, width: int) -> np.ndarray:
    """Return the pixels outside the objects but within ``width`` of them."""
    return cv2.dilate(as_bytes(binary), np.ones((2 * width + 1,) * 2, np.uint8)).view(bool) & ~binary


def blurred(plane: np.ndarray, sigma: float) -> np.ndarray:
    """Blur by a Gaussian. A wide one is applied to a smaller copy, so its cost does not grow with it."""
    step = int(sigma / 2)
    if step < 2:
        return cv2.GaussianBlur(plane, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
    small = cv2.resize(
        plane, [-(-length // step) for length in plane.shape[::-1]], interpolation=cv2.INTER_AREA
    )
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), plane.shape[::-1])
