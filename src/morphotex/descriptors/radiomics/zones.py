"""The grey level size zone and distance zone matrices. A zone is a connected set of voxels of one level."""

from functools import cache

import numpy as np

from morphotex.descriptors.radiomics.emphases import emphases
from morphotex.descriptors.radiomics.grey_levels import DIRECTIONS, GreyLevels
from morphotex.jit import kernel

SIZE_TAGS = (
    *("sze", "lze", "lgze", "hgze", "szlge", "szhge", "lzlge", "lzhge"),
    *("glnu", "glnu_norm", "zsnu", "zsnu_norm", "z_perc", "gl_var", "zs_var", "zs_entr"),
)
DISTANCE_TAGS = (
    *("sde", "lde", "lgze", "hgze", "sdlge", "sdhge", "ldlge", "ldhge"),
    *("glnu", "glnu_norm", "zdnu", "zdnu_norm", "z_perc", "gl_var", "zd_var", "zd_entr"),
)


def features(grey: GreyLevels) -> np.ndarray:
    """Return the size zone features, then the distance zone features, in one row."""
    around = grey.neighbourhoods
    found = _zones(grey.voxels, around.level, around.links, grey.offsets, _joins(), _distances(grey))
    rows = []
    for sizes in found[1:]:
        cells, counts = np.unique(found[0] << 32 | sizes, return_counts=True)
        row = emphases(cells >> 32, cells & 0xFFFFFFFF, counts, grey.lowest, len(grey.voxels))
        rows.append(row[: len(SIZE_TAGS)])
    return np.concatenate(rows)[None]


def _distances(grey: GreyLevels) -> np.ndarray:
    """Return the flat box, with the fewest steps along the axes that leave the morphological mask."""
    _, height, width = grey.roi.mask.shape
    plane, voxels = height * width, grey.roi.mask_voxels
    if grey.planar:
        first, last = grey.voxels[0] // plane, grey.voxels[-1] // plane
        voxels = voxels[slice(*np.searchsorted(voxels, [first * plane, (last + 1) * plane]))]
    distances = np.zeros(grey.roi.mask.size, np.uint16)
    _sweep_distances(voxels, width, width if grey.planar else plane, distances)
    return distances


@kernel
def _sweep_distances(voxels: np.ndarray, row: int, plane: int, distances: np.ndarray) -> None:
    for at in voxels:
        above = min(distances[np.uintp(at - row)], distances[np.uintp(at - plane)])
        distances[np.uintp(at)] = min(above, distances[np.uintp(at - 1)]) + 1
    for at in voxels[::-1]:
        below = min(distances[np.uintp(at + row)], distances[np.uintp(at + plane)])
        distances[np.uintp(at)] = min(distances[np.uintp(at)], min(below, distances[np.uintp(at + 1)]) + 1)


@cache
def _joins() -> np.ndarray:
    """Return, for each value of a voxel's links, how many directions it must follow, and then which.

    Earlier neighbours that touch each other are joined already, so one of them is enough.
    """
    touching = np.abs(DIRECTIONS[:, None] - DIRECTIONS).max(axis=2) == 1
    order = np.argsort(-touching.sum(axis=1), kind="stable")
    linked = np.arange(2 ** len(order))[:, None] >> order & 1
    needed = (linked == 1) & (linked @ np.triu(touching[np.ix_(order, order)]) == 0)
    counts = needed.sum(axis=1)
    directions = order[np.argsort(~needed, axis=1, kind="stable")[:, : counts.max()]]
    return np.column_stack([counts, directions]).astype(np.uint8, order="C")


@kernel(inline="always")
def _root(parents: np.ndarray, label: int) -> int:
    while parents[label] != label:
        parents[label] = parents[parents[label]]
        label = parents[label]
    return label


@kernel
def _zones(
    voxels: np.ndarray,
    levels: np.ndarray,
    links: np.ndarray,
    offsets: np.ndarray,
    joins: np.ndarray,
    distances: np.ndarray,
) -> np.ndarray:
    """Return the zones' levels, sizes and least distances, by union-find."""
    labels, parents = np.empty(voxels[-1] + 1, np.uint32), np.empty(len(voxels), np.uint32)
    parts = np.empty((len(voxels), 3), np.int32)
    made = 0
    for index, voxel in enumerate(voxels):
        link, distance = links[index], distances[np.uintp(voxel)]
        if link:
            label = labels[np.uintp(voxel - offsets[joins[link, 1]])]
            for join in range(2, joins[link, 0] + 1):
                other = labels[np.uintp(voxel - offsets[joins[link, join]])]
                if other != label:
                    one, other = _root(parents, label), _root(parents, other)
                    parents[max(one, other)] = label = min(one, other)
            parts[label, 1] += 1
            parts[label, 2] = min(parts[label, 2], distance)
        else:
            parents[made] = label = np.uint32(made)
            parts[made, 0], parts[made, 1], parts[made, 2] = levels[index], 1, distance
            made += 1
        labels[np.uintp(voxel)] = label
    zones, found = np.empty((3, made), np.int64), 0
    for part in range(made - 1, -1, -1):  # A parent precedes its children.
        parent = parents[part]
        if parent == part:
            for field in range(3):
                zones[field, found] = parts[part, field]
            found += 1
        else:
            parts[parent, 1] += parts[part, 1]
            parts[parent, 2] = min(parts[parent, 2], parts[part, 2])
    return zones[:, :found]
