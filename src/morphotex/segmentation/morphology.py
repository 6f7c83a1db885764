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
    return np.r_[False, kept].take(numbers)


def centrality(shape: tuple[int, ...]) -> np.ndarray:
    """Return weights that fall from 1 at the centre of an image to 0.004 in the middle of its edges."""
    down, across = (np.exp(-5.5 * np.linspace(-1, 1, size, dtype=np.float32) ** 2) for size in shape[:2])
    return np.outer(down, across)


def border_of(array: np.ndarray) -> np.ndarray:
    """Return the values along the four edges of an image."""
    return np.concatenate([array[0], array[-1], array[:, 0], array[:, -1]])
