"""The connected objects of a binary mask, one at a time."""

from collections.abc import Iterator

import cv2
import numpy as np

from morphotex.segmentation.morphology import components

Box = tuple[slice, slice]

#: The least share of a crop that its object covers.
_OF_A_CROP = 0.15


def objects(binary: np.ndarray) -> Iterator[tuple[Box, np.ndarray]]:
    """Yield each 8-connected object, largest first, as its bounding box and its pixels in that box."""
    numbers, statistics = components(binary)
    for index in np.argsort(-statistics[:, cv2.CC_STAT_AREA], kind="stable"):
        left, top, width, height, _ = statistics[index].tolist()
        box = slice(top, top + height), slice(left, left + width)
        yield box, numbers[box] == index + 1


def on_border(box: Box, shape: tuple[int, ...]) -> bool:
    """Say whether a bounding box reaches the edge of its image."""
    return any(span.start == 0 or span.stop == size for span, size in zip(box, shape, strict=False))


def is_crop(binary: np.ndarray) -> bool:
    """Say whether an image looks cut round its largest object, which then is large and in the middle."""
    for box, largest in objects(binary):
        is_central = all(
            span.start < size / 2 < span.stop for span, size in zip(box, binary.shape, strict=True)
        )
        return is_central and largest.sum() > _OF_A_CROP * binary.size
    return False
