"""Arithmetic on boxes: (n, 4) arrays of top, left, bottom and right, the last two exclusive."""

import numpy as np
from numpy.typing import ArrayLike

from morphotex.errors import InputError

#: A box this far inside a better one is a part of the same object, however small their IoU.
_NESTED = 0.8
#: Boxes that overlap a kept one this much have a say in where it lies.
_VOTING_OVERLAP = 0.5


def as_boxes(boxes: ArrayLike) -> np.ndarray:
    """Bring a caller's boxes into the standard form."""
    array = np.asarray(boxes, dtype=np.float64)
    if array.size == 0:
        return np.empty((0, 4))
    array = np.atleast_2d(array)
    if array.shape[1:] != (4,) or not np.isfinite(array).all() or (sides(array) <= 0).any():
        raise InputError(
            "Boxes must be rows of (top, left, bottom, right), with bottom > top and right > left; "
            f"got {array[:3].tolist()}."
        )
    return array


def sides(boxes: np.ndarray) -> np.ndarray:
    """Return the (height, width) of each box."""
    return boxes[:, 2:] - boxes[:, :2]


def clipped(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Cut boxes off at the edges of an image of this shape."""
    return np.clip(boxes, 0, np.tile(shape[:2], 2))


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def _intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    height = np.minimum.outer(first[:, 2], second[:, 2]) - np.maximum.outer(first[:, 0], second[:, 0])
    width = np.minimum.outer(first[:, 3], second[:, 3]) - np.maximum.outer(first[:, 1], second[:, 1])
    return np.maximum(height, 0) * np.maximum(width, 0)


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection over union (IoU) of every box of ``first`` with every box of ``second``."""
    shared = _intersections(first, second)
    return shared / (np.add.outer(_areas(first), _areas(second)) - shared)


def suppress(
    boxes: np.ndarray, scores: np.ndarray, overlap: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Keep one box an object, best first, by greedy non-maximum suppression.

    A kept box moves to the mean of its near-copies, weighted by their (positive) scores, which locates an
    object more finely than the scan's stride.
    """
    order = np.argsort(-scores, kind="stable")
    boxes, scores = boxes[order], scores[order]
    kept_boxes, kept_scores = [], []
    while len(boxes) and len(kept_boxes) < most:
        best = boxes[:1]
        shared = overlaps(best, boxes)[0]
        nested = _intersections(best, boxes)[0] > _NESTED * np.minimum(_areas(boxes), _areas(best))
        voters = shared >= max(overlap, _VOTING_OVERLAP)
        kept_boxes.append(np.average(boxes[voters], axis=0, weights=scores[voters]))
        kept_scores.append(scores[0])
        others = (shared <= overlap) & ~nested
        boxes, scores = boxes[others], scores[others]
    return np.reshape(kept_boxes, (-1, 4)), np.array(kept_scores, dtype=np.float64)


def corrections(windows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return how far each edge of a window is from its target's, in units of the window's sides."""
    return (targets - windows) / np.tile(sides(windows), 2)


def corrected(windows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Undo `corrections`. No edge moves so far that it could cross the opposite one."""
    return windows + np.clip(shifts, -0.35, 0.35) * np.tile(sides(windows), 2)
