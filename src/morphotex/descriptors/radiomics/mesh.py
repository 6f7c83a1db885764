"""Measure the marching cubes mesh of a mask, or its marching squares outline, without building it."""

from functools import cache
from itertools import product
from math import factorial, prod

import numpy as np
from scipy.spatial import ConvexHull

from morphotex.descriptors.radiomics.roi import Roi
from morphotex.jit import kernel

#: Steps between lines of voxels, over which a vertex of the convex hull must stick out.
_CHORDS = np.array(
    [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (1, 2), (2, 1), (1, -2), (2, -1), (0, 4), (4, 0)]
)


def volume_and_area(roi: Roi) -> tuple[float, float]:
    """Return what the mesh encloses, and its surface; in 2-D, the area and the perimeter."""
    counts = _count_cells(roi.mask.view(np.uint8), *_bounds(roi))
    if roi.dimensions == 2:  # The one slice is both the floor and the ceiling of each cell.
        counts = counts[::17]
    volumes, normals, areas = _cell_table(roi.dimensions)
    voxel = prod(roi.spacing)
    return voxel * (counts @ volumes), voxel * (counts @ areas) @ np.linalg.norm(
        normals / roi.spacing, axis=1
    )


def convex_hull(roi: Roi) -> ConvexHull:
    """Return the convex hull of the mesh, in millimetres."""
    points = _outer_vertices(roi.mask.ravel(), np.array(roi.mask.strides), *_bounds(roi), _CHORDS)
    # Joggling the points by a rounding error is twice as fast as merging the many coplanar facets.
    return ConvexHull(points[:, -roi.dimensions :] * roi.spacing, qhull_options="QJ")


def _bounds(roi: Roi) -> np.ndarray:
    return np.array([[part.start for part in roi.inner], [part.stop for part in roi.inner]])


@cache
def _cell_table(dimensions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each kind of cell's enclosed volume, the normals that occur, and the cell's area with each.

    A cell lies between neighbouring voxel centres, and its kind has a bit for each that is inside. The mesh
    cuts off the fewer corners. Published tables split its curved polygons by the order of the axes, so that
    a mirrored mask gets another area; convex hulls split them alike in every orientation.
    """
    corners = np.array(list(product((0, 1), repeat=dimensions)))
    kinds = 2 ** len(corners)
    volumes, areas = np.zeros(kinds), dict[tuple[float, ...], np.ndarray]()
    for kind in range(kinds):
        if 2 * kind.bit_count() > len(corners):
            continue
        opposite, weight = kinds - 1 - kind, 0.5 if 2 * kind.bit_count() == len(corners) else 1
        volumes[opposite] += weight
        for hull in _cut_corners(corners, kind):
            volumes[[kind, opposite]] += weight * hull.volume, -weight * hull.volume
            for normal, area in _inner_facets(hull):
                areas.setdefault(normal, np.zeros(kinds))[[kind, opposite]] += weight * area
    return volumes, np.array(list(areas)), np.column_stack(list(areas.values()))


def _cut_corners(corners: np.ndarray, kind: int) -> list[ConvexHull]:
    """Return the hull of each connected set of a kind's corners and the middles of their edges."""
    groups: list[set[int]] = []
    steps = [1 << axis for axis in range(corners.shape[1])]
    for corner in (corner for corner in range(len(corners)) if kind >> corner & 1):
        touching = [group for group in groups if any(corner ^ step in group for step in steps)]
        groups = [group for group in groups if group not in touching] + [{corner}.union(*touching)]
    return [
        ConvexHull(
            [(corners[corner] + corners[corner ^ step]) / 2 for corner in group for step in (0, *steps)]
        )
        for group in groups
    ]


def _inner_facets(hull: ConvexHull) -> list[tuple[tuple[float, ...], float]]:
    """Return the unsigned normal and the area of each facet that does not lie on a wall of the cell."""
    facets = hull.points[hull.simplices]
    inner = ~((facets == 0).all(axis=1) | (facets == 1).all(axis=1)).any(axis=1)
    edges = facets[inner, 1:] - facets[inner, :1]
    areas = np.sqrt(np.abs(np.linalg.det(edges @ edges.mT))) / factorial(hull.ndim - 1)
    return list(zip(map(tuple, np.abs(hull.equations[inner, :-1]).round(12).tolist()), areas, strict=True))


@kernel
def _count_cells(mask: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    counts, kinds = np.zeros(256), np.empty(stops[2] - starts[2] + 1, np.uint8)
    flat = len(mask) == 1
    for z in range(max(starts[0] - 1, 0), stops[0]):
        floor, ceiling = mask[z], mask[z if flat else z + 1]
        for y in range(starts[1] - 1, stops[1]):
            x = starts[2] - 1
            a, b, c, d = floor[y, x:], floor[y + 1, x:], ceiling[y, x:], ceiling[y + 1, x:]
            full = 0
            for i in range(len(kinds)):
                left = a[i] | b[i] << 2 | c[i] << 4 | d[i] << 6
                kinds[i] = left | a[i + 1] << 1 | b[i + 1] << 3 | c[i + 1] << 5 | d[i + 1] << 7
                full += kinds[i] == 255
            counts[255] += full
            for kind in kinds:
                if 0 < kind < 255:
                    counts[kind] += 1
    return counts


@kernel
def _outer_vertices(
    mask: np.ndarray, strides: np.ndarray, starts: np.ndarray, stops: np.ndarray, chords: np.ndarray
) -> np.ndarray:
    """Return few vertices of the mesh, among which are all of its convex hull.

    Such a vertex is the first that a line along an axis meets, and sticks out between those of other lines.
    """
    points = [(0.0, 0.0, 0.0) for _ in range(0)]
    point, border, missed = np.empty(3), chords.max(), 1 << 29
    for axis in range(0 if starts[0] else 1, 3):
        down, across = (axis + 1) % 3, (axis + 2) % 3
        height, width = stops[down] - starts[down], stops[across] - starts[across]
        length = stops[axis] - starts[axis]
        for sign in (1, -1):
            entry = starts[axis] if sign > 0 else stops[axis] - 1
            depths = np.full((height + 2 * border, width + 2 * border), missed, np.int32)
            for v in range(height):
                for u in range(width):
                    at = entry * strides[axis] + (starts[down] + v) * strides[down]
                    at += (starts[across] + u) * strides[across]
                    for depth in range(length):
                        if mask[np.uintp(at + sign * depth * strides[axis])]:
                            depths[v + border, u + border] = depth
                            break
            for v in range(border, border + height):
                for u in range(border, border + width):
                    if depths[v, u] < missed and _sticks_out(depths, v, u, chords):
                        point[axis] = entry + sign * (depths[v, u] - 0.5)
                        point[down], point[across] = starts[down] + v - border, starts[across] + u - border
                        points.append((point[0], point[1], point[2]))
    return np.array(points)


@kernel
def _sticks_out(depths: np.ndarray, v: int, u: int, chords: np.ndarray) -> bool:
    """Say whether a line's vertex may be on the hull. On a slope over 45°, another axis's vertex hides it."""
    for chord in range(len(chords)):
        down, across = chords[chord, 0], chords[chord, 1]
        one, other = depths[v - down, u - across], depths[v + down, u + across]
        if 2 * depths[v, u] >= one + other or depths[v, u] >= min(one, other) + down + abs(across):
            return False
    return True
