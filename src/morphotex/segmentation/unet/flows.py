"""Objects as flows: each pixel points the way to its object's centre (Stringer et al. 2021)."""

import cv2
import numpy as np
from scipy.special import expit

from morphotex.jit import kernel
from morphotex.segmentation.morphology import components

#: The defaults of `objects_in`.
THRESHOLD, MIN_CONFIDENCE = 0.5, 0.35

_FAR = 1e6
#: Under 1, so that the centre is the only low point.
_INWARD = 0.7
_EULER_STEPS = 3
#: Flows that end within this many pixels of each other belong to one object.
_SINK_WIDTH = 5
_LEAST_AREA = 6


def flows_of(labels: np.ndarray) -> np.ndarray:
    """Return unit vectors (down, across) that lead to each object's centre, and zeros elsewhere.

    They descend the distance from the centre within the object, less part of the distance from its outline.
    So they follow a bent object round, and point apart where two objects touch.
    """
    padded = np.pad(labels, 1)
    from_centre, from_outline = np.full((2, *padded.shape), _FAR, np.float32)
    _sweep(from_outline, padded, 0.0)
    from_centre.put(centres(padded, from_outline), 0)
    _sweep(from_centre, padded, _FAR)
    return _descent(from_centre - np.float32(_INWARD) * from_outline, padded)


def objects_in(
    maps: np.ndarray, threshold: float = THRESHOLD, min_confidence: float = MIN_CONFIDENCE
) -> np.ndarray:
    """Number the likely pixels by where their flows end. The objects that are dropped get -1.

    An object's confidence is the mean of its pixels' probability times the agreement of their flows with
    those of its own shape. A network that is unsure where a centre lies gives short flows, which agree less.
    """
    probabilities, flows = expit(maps[..., 0]), np.ascontiguousarray(maps[..., 1:])
    pixels, ends = _followed(flows, probabilities > threshold)
    sinks = np.zeros(probabilities.shape, np.uint8)
    sinks.put(ends, 1)
    ids = components(cv2.dilate(sinks, np.ones((_SINK_WIDTH, _SINK_WIDTH), np.uint8)))[0].take(ends)
    labels = np.zeros(sinks.shape, np.int32)
    labels.put(pixels, ids)
    agreements = np.einsum(
        "ij,ij->i", *(each.reshape(-1, 2).take(pixels, axis=0) for each in (flows_of(labels), flows))
    )
    areas, sums = np.bincount(ids), np.bincount(ids, agreements * probabilities.take(pixels))
    kept = (areas >= _LEAST_AREA) & (sums >= min_confidence * areas)
    labels.put(pixels[~kept[ids]], -1)
    return labels


@kernel
def centres(labels: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Return the flat index of each id's centre: near its centroid, and on its midline if it is bent."""
    sums = np.zeros((labels.max() + 1, 3))
    rows, columns = np.nonzero(labels > 0)
    for index in range(len(rows)):
        own = labels[rows[index], columns[index]]
        sums[own, 0] += 1
        sums[own, 1] += rows[index]
        sums[own, 2] += columns[index]
    nearest, found = np.full(len(sums), np.inf), np.zeros(len(sums), np.int64)
    for index in range(len(rows)):
        row, column = rows[index], columns[index]
        own = labels[row, column]
        distance = np.hypot(row - sums[own, 1] / sums[own, 0], column - sums[own, 2] / sums[own, 0])
        distance -= 1.5 * depths[row, column]
        if distance < nearest[own]:
            nearest[own], found[own] = distance, row * labels.shape[1] + column
    return found


@kernel
def _sweep(distance: np.ndarray, labels: np.ndarray, outside: float) -> None:
    """Spread distances within each object by fast sweeping (Zhao 2005); beyond it they are ``outside``."""
    rows, columns = labels.shape
    for sweep in range(6):
        for down in range(1, rows - 1):
            row = down if sweep % 2 else rows - 1 - down
            for across in range(1, columns - 1):
                column = across if sweep // 2 % 2 else columns - 1 - across
                own = labels[row, column]
                if own <= 0:
                    continue
                upright = sideways = _FAR
                for step in (-1, 1):
                    same = labels[row + step, column] == own
                    upright = min(upright, distance[row + step, column] if same else outside)
                    same = labels[row, column + step] == own
                    sideways = min(sideways, distance[row, column + step] if same else outside)
                gap = min(abs(upright - sideways), 1.0)
                reached = min(upright, sideways) + (gap + np.sqrt(2 - gap * gap)) / 2
                distance[row, column] = min(distance[row, column], reached)


@kernel
def _descent(height: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the direction in which ``height`` falls within each object, less the border of one pixel."""
    flows = np.zeros((labels.shape[0] - 2, labels.shape[1] - 2, 2), np.float32)
    for row in range(1, labels.shape[0] - 1):
        for column in range(1, labels.shape[1] - 1):
            own = labels[row, column]
            if own <= 0:
                continue
            top, bottom = row - (labels[row - 1, column] == own), row + (labels[row + 1, column] == own)
            left, right = column - (labels[row, column - 1] == own), column + (labels[row, column + 1] == own)
            down = (height[top, column] - height[bottom, column]) / max(bottom - top, 1)
            across = (height[row, left] - height[row, right]) / max(right - left, 1)
            length = np.sqrt(down * down + across * across) + 1e-6
            flows[row - 1, column - 1, 0], flows[row - 1, column - 1, 1] = down / length, across / length
    return flows


@kernel
def _followed(flows: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat indices of the pixels inside, and of where the flows take each."""
    rows, columns = inside.shape
    pixels, ahead = np.flatnonzero(inside), np.empty(inside.size, np.int32)
    for pixel in pixels:
        row, column = divmod(pixel, columns)
        down, across = row + 0.5, column + 0.5
        for _ in range(_EULER_STEPS):
            length = np.sqrt(flows[row, column, 0] ** 2 + flows[row, column, 1] ** 2) + 1e-6
            down, across = down + flows[row, column, 0] / length, across + flows[row, column, 1] / length
            if not (0 <= down < rows and 0 <= across < columns and inside[int(down), int(across)]):
                break
            row, column = int(down), int(across)
        ahead[pixel] = row * columns + column
    # Each round at least doubles the length of every path.
    for _ in range(7):
        for pixel in pixels:
            ahead[pixel] = ahead[ahead[pixel]]
    return pixels, ahead[pixels]
