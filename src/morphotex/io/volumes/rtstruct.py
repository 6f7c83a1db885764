"""Fill the contours of an RT Structure Set (PS3.3 C.8.8.5 and C.8.8.6)."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from morphotex.errors import ImageError
from morphotex.image import Image
from morphotex.io.dicom_geometry import affine_of, numbers, text, unit_normal
from morphotex.io.volumes.levels import empty_mask, levels
from morphotex.io.volumes.scan import Scan, Structure

_BODY = re.compile(r"(?i)body|external|skin|patient|outer contour")
#: How far, in voxels, a contour may stray from its plane, and a point from a voxel's centre.
_FLAT, _CENTRED = 0.25, 0.02
#: The millimetres by which 32 bits may misplace a voxel, half a metre from the origin.
_ROUNDING = 5e-5
_MOST_CROSSINGS = 2**22


def structures(file: Any) -> list[Structure]:
    """Return those that enclose something, unlike markers and empty ones."""
    observed = file.get("RTROIObservationsSequence") or ()
    bodies = {
        each.get("ReferencedROINumber") for each in observed if each.get("RTROIInterpretedType") == "EXTERNAL"
    }
    names = {
        int(each.ROINumber): str(each.get("ROIName") or "").strip() for each in file.StructureSetROISequence
    }
    return [
        Structure(number, name or str(number), number in bodies or bool(_BODY.fullmatch(name)))
        for number, name in names.items()
        if next(_closed(file, number), None)
    ]


def _closed(file: Any, number: int) -> Iterator[Any]:
    for structure in file.ROIContourSequence:
        if structure.ReferencedROINumber == number:
            for contour in structure.get("ContourSequence") or ():
                if text(contour, "ContourGeometricType").startswith("CLOSED"):
                    yield contour


def masks(file: Any, chosen: Sequence[int], image: Image) -> Iterator[Scan]:
    """Yield the voxels whose centres lie within an odd number of a structure's contours."""
    for number in chosen:
        # A contour that is written twice would cancel itself.
        distinct = {text(each, "ContourData"): each for each in _closed(file, number)}.values()
        contours = [np.reshape(numbers(each, "ContourData"), (-1, 3)) for each in distinct]
        if not all(len(points) and np.isfinite(points).all() for points in contours):
            raise ValueError("A contour is damaged.")
        yield _filled(contours, image)


def _filled(contours: Sequence[np.ndarray], image: Image) -> Scan:
    assert image.affine is not None
    steps, origin = _in_plane(contours, image.affine[:3, :3].T), image.affine[:3, 3]
    normal, to_plane = unit_normal(steps), np.linalg.pinv(steps)
    grid = levels(np.array([(points @ normal).mean() for points in contours]), normal, image)
    outlines = [_snapped((points - origin) @ to_plane, steps) for points in contours]
    every = np.vstack(outlines)
    # Programs that trace a mask draw through the centres of its outermost voxels.
    is_traced = np.abs(every - every.round()).max() < _CENTRED
    corner = np.floor(every.min(axis=0)) - 1
    inside = empty_mask((grid.slices.max() + 1, *map(int, every.max(axis=0) - corner + 3)), image)
    outlines = [(points.round() if is_traced else points) - corner for points in outlines]
    for number, points in zip(grid.slices, outlines, strict=True):
        np.logical_xor.at(inside[number], _crossings(points), True)
    np.logical_xor.accumulate(inside, axis=2, out=inside)
    for number, points in zip(grid.slices, outlines, strict=True) if is_traced else ():
        inside[number][_on_edges(points.astype(int))] = True
    start = origin + corner @ steps + (grid.start - origin @ normal) * normal
    return Scan(inside, affine_of(grid.step * normal, steps, start))


def _snapped(points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """NIfTI keeps a grid in 32 bits, which must not decide on which side of a contour a centre lies."""
    halves = (2 * points).round() / 2
    return np.where(np.abs(points - halves) * np.linalg.norm(steps, axis=1) < _ROUNDING, halves, points)


def _in_plane(contours: Sequence[np.ndarray], axes: np.ndarray) -> np.ndarray:
    """Return two steps along the contours' plane: the volume's own, if they lie in its slices."""
    centred = np.vstack([points - points.mean(axis=0) for points in contours])
    strays = np.abs(centred @ np.linalg.inv(axes)).max(axis=0)
    if strays.min() < _FLAT:
        return np.delete(axes, strays.argmin(), axis=0)
    directions, size = np.linalg.eigh(centred.T @ centred)[1].T, np.linalg.norm(axes, axis=1).min()
    if np.abs(centred @ directions[0]).max() > size:
        raise ImageError("Its contours do not lie in parallel planes. Export them on the scan's slices.")
    return directions[1:] * size


def _along(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each edge's number as often as it counts, and a count from 0 within each."""
    if counts.sum() > _MOST_CROSSINGS:
        raise ValueError("No outline is that long.")
    edges = np.repeat(np.arange(len(counts)), counts)
    return edges, np.arange(len(edges)) - (counts.cumsum() - counts)[edges]


def _crossings(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, wherever a polygon crosses a row of centres, the first pixel past it."""
    (rows, columns), (next_rows, next_columns) = points.T, np.roll(points, -1, axis=0).T
    first, last = np.ceil(np.sort([rows, next_rows], axis=0)).astype(int)
    edge, count = _along(last - first)
    row = first[edge] + count
    share = (row - rows[edge]) / (next_rows - rows)[edge]
    return row, np.ceil(columns[edge] + share * (next_columns - columns)[edge]).astype(int)


def _on_edges(points: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the pixels whose centres lie on a polygon with whole coordinates."""
    moves = np.roll(points, -1, axis=0) - points
    parts = np.maximum(np.gcd(*moves.T), 1)
    edge, count = _along(parts)
    return tuple((points[edge] + count[:, None] * (moves // parts[:, None])[edge]).T)
