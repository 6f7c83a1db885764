"""Nuclei in tissue, whose ground is stained and textured too: trace many outlines, and keep the best."""

from typing import NamedTuple

import cv2
import numpy as np

from morphotex.jit import kernel
from morphotex.segmentation.blobs import Typical, peaks
from morphotex.segmentation.morphology import blurred
from morphotex.segmentation.rays import steps, trace

#: The signal is resized to make the typical nucleus this wide.
_DIAMETER = 16.5
#: The radii that a nucleus may have at that size.
_RADII = 5, 21
#: An outline's merit is its edge, and these times its log diameter and its stain, less what texture reaches.
_FOR_SIZE, _FOR_STAIN, _OF_TEXTURE = 0.16, 0.5, 0.585


class Candidates(NamedTuple):
    """Outlines, as (row, column) points, and how much each looks like a nucleus."""

    points: np.ndarray
    merit: np.ndarray


def candidates(density: np.ndarray, typical: Typical, *, strict: bool = False) -> Candidates:
    """Trace an outline round each spot of a stain's optical ``density``; return those that may be nuclei.

    ``strict`` is for a stain that may lie in cytoplasm and membranes too: it asks for a clear edge all the
    way round, a filled centre and paler surroundings.
    """
    zoom = min(_DIAMETER / typical.diameter, 3)
    size = [max(round(length * zoom), 1) for length in density.shape[::-1]]
    signal = cv2.resize(density, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    # Low contrast may be a pale stain or a field with few nuclei, so it is only partly made up for.
    signal = blurred(signal / np.float32(0.65 * typical.contrast**0.3), 0.75)
    fine, middle, coarse = (blurred(signal, sigma) for sigma in (2.3, 5, 13))
    seeds = np.vstack([peaks(fine - middle, 0.035), peaks(middle - coarse, 0.04)])
    traced = trace(signal, seeds, np.full(len(seeds), 0.11), *_RADII)
    stain = traced.inside - coarse[tuple(seeds.T)] / 2
    size_merit = _FOR_SIZE * np.log(traced.diameter / _DIAMETER)
    merit = traced.edge + size_merit + _FOR_STAIN * np.minimum(stain, 1.3) - _OF_TEXTURE
    if strict:
        centres = np.clip(traced.points.mean(axis=1).round(), 0, np.subtract(signal.shape, 1)).astype(int)
        filled = signal[tuple(centres.T)] > 0.7 * traced.inside
        alone = steps(signal, traced.points, 0.35) > 0.45 * traced.inside
        merit *= filled & alone & (traced.edge > 0.7)
    points = (traced.points + np.roll(traced.points, 1, axis=1)) / 2
    points = (points + 0.5) * np.divide(density.shape, signal.shape) - 0.5
    return Candidates(points[merit > 0], merit[merit > 0])


def painted(found: list[Candidates], shape: tuple[int, ...]) -> np.ndarray:
    """Number the outlines from the best down, and pass over any that the better ones overlap by a fifth."""
    points, merit = map(np.concatenate, zip(*found, strict=True))
    return _paint(points[np.argsort(-merit, kind="stable")], np.zeros(shape[:2], np.int32))


@kernel
def _paint(polygons: np.ndarray, labels: np.ndarray) -> np.ndarray:
    count = 0
    for polygon in polygons:
        top, bottom = max(int(polygon[:, 0].min()), 0), min(int(polygon[:, 0].max()) + 1, len(labels))
        # Each row is filled between its outermost crossings.
        lefts, rights = np.full(max(bottom - top, 0), np.inf), np.full(max(bottom - top, 0), -np.inf)
        for point in range(len(polygon)):
            y, x = polygon[point - 1]
            v, u = polygon[point]
            for row in range(max(int(np.ceil(min(y, v))), top), min(int(np.ceil(max(y, v))), bottom)):
                crossing = x + (u - x) * (row - y) / (v - y)
                lefts[row - top], rights[row - top] = (
                    min(lefts[row - top], crossing),
                    max(rights[row - top], crossing),
                )
        runs = [
            labels[top + place, max(round(lefts[place]), 0) : max(round(rights[place]) + 1, 0)]
            for place in np.flatnonzero(lefts <= rights)
        ]
        area = taken = 0
        for run in runs:
            area, taken = area + len(run), taken + int(np.count_nonzero(run))
        if 5 * taken < area:
            count += 1
            for run in runs:
                for column in range(len(run)):
                    run[column] = run[column] or count
    return labels
