"""Planes at steps of half an octave, held in one array so that one call of a kernel takes them all."""

from typing import NamedTuple

import cv2
import numpy as np

from morphotex.jit import kernel

_LEVELS = 7
_LEAST_SIDE = 12


class Pyramid(NamedTuple):
    """The levels' ``float32`` values end to end, and the (planes, rows, columns) of each."""

    values: np.ndarray
    shapes: np.ndarray


def pyramid_of(plane: np.ndarray) -> Pyramid:
    """Blur and shrink a plane, level by level. OpenCV does this, since texture codes see each last bit."""
    (height, width), levels = plane.shape, [plane]
    for index in range(1, _LEVELS):
        size = round(width / 2 ** (index / 2)), round(height / 2 ** (index / 2))
        if min(size) < _LEAST_SIDE:
            break
        smooth = cv2.GaussianBlur(levels[-1], (0, 0), 0.6, borderType=cv2.BORDER_REFLECT)
        levels.append(cv2.resize(smooth, size, interpolation=cv2.INTER_LINEAR))
    return Pyramid(np.concatenate(levels, axis=None), np.array([(1, *each.shape) for each in levels]))


@kernel
def level(pyramid: Pyramid, index: int) -> np.ndarray:
    """Return a view of one level."""
    shapes, start, stop = pyramid.shapes, 0, 0
    for each in range(index + 1):
        start, stop = stop, stop + shapes[each, 0] * shapes[each, 1] * shapes[each, 2]
    return pyramid.values[start:stop].reshape((shapes[index, 0], shapes[index, 1], shapes[index, 2]))
