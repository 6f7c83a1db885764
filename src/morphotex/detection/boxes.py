"""Arithmetic on boxes: (n, 4) arrays of top, left, bottom and right, the last two exclusive."""

import numpy as np
from numpy.typing import ArrayLike

from morphotex.errors import InputError

#: A box this far inside a better one is a part of the same object, however small their IoU.
NESTED = 0.8
#: Boxes that overlap a kept one this much have a say in where it lies.
_VOTING_OVERLAP = 0.5
#: A voter whose score is lower by this has 1/e of the say.
_SOFTNESS = 0.03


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


def mostly_inside(boxes: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Say which of ``boxes`` lie more than half in ``areas``, which are boxes that hardly overlap."""
    return 2 * _intersections(boxes, areas).sum(axis=1) > _areas(boxes)


def suppress(
    boxes: np.ndarray, scores: np.ndarray, overlap: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Keep one box an object, best first, by greedy non-maximum suppression.

    A kept box moves to the weighted mean of its near-copies, which locates an object more finely than the
    scan's stride. Its score is their soft maximum, since a false alarm tends to stand alone.
    """
    order = np.argsort(-scores, kind="stable")
    boxes, scores = np.asfortranarray(boxes[order]), scores[order]
    waiting = np.ones(len(boxes), bool)
    kept_boxes: list[np.ndarray] = []
    kept_scores: list[float] = []
    while waiting.any() and len(kept_boxes) < most:
        best = waiting.argmax()
        near = np.flatnonzero(waiting & _touching(boxes, boxes[best]))
        voters = near[overlaps(boxes[[best]], boxes[near])[0] >= max(overlap, _VOTING_OVERLAP)]
        weights = np.exp((scores[voters] - scores[best]) / _SOFTNESS)
        kept = np.average(boxes[voters], axis=0, weights=weights)[None]
        kept_boxes.append(kept)
        kept_scores.append(min(scores[best] + _SOFTNESS * np.log(weights.sum()), 1))
        nested = _intersections(kept, boxes[near])[0] > NESTED * _areas(boxes[near])
        waiting[near[nested | (overlaps(kept, boxes[near])[0] > overlap)]] = waiting[voters] = False
    order = np.argsort(np.negative(kept_scores), kind="stable")
    return np.reshape(kept_boxes, (-1, 4))[order], np.array(kept_scores, dtype=np.float64)[order]


def _touching(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    return (boxes[:, 0] < box[2]) & (boxes[:, 2] > box[0]) & (boxes[:, 1] < box[3]) & (boxes[:, 3] > box[1])


def corrections(windows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return how far each edge of a window is from its target's, in units of the window's sides."""
    return (targets - windows) / np.tile(sides(windows), 2)


def corrected(windows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Undo `corrections`. No edge moves so far that it could cross the opposite one."""
    return windows + np.clip(shifts, -0.35, 0.35) * np.tile(sides(windows), 2)
