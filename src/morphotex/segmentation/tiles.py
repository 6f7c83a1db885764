"""Segment a large field in overlapping tiles, and join the objects across the seams."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np

from morphotex.jit import kernel

#: A tile of this side holds a few dozen planes of floats in some hundred megabytes.
TILE_SIDE = 1536


def tiled(
    label: Callable[[np.ndarray], np.ndarray], image: np.ndarray, overlap: int, side: int = TILE_SIDE
) -> np.ndarray:
    """Return the ``int32`` label image, numbered from 1 without gaps, that ``label`` gives tile by tile.

    Parameters
    ----------
    label
        Takes some rows and columns of ``image``, and numbers their objects. What it must know of the whole
        field, such as a threshold, it has to be told beforehand.
    overlap
        How far each tile reaches into its neighbours, in pixels: an object's length and the reach of the
        filters. A longer object is put together from its pieces.
    side
        The most pixels along the side of a tile, without the overlap.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if max(image.shape[:2]) <= side + 2 * overlap:
        return renumbered(label(image))
    field = np.zeros(image.shape[:2], np.int32)
    # By number: whether the edge of its tile cut the object.
    cut, pieces = np.zeros(1, bool), []
    spans = (list(_spans(length, side, max(overlap, 1))) for length in image.shape[:2])
    for (rows, own_rows), (columns, own_columns) in product(*spans):
        earlier, found = field[rows, columns], renumbered(label(np.ascontiguousarray(image[rows, columns])))
        found_cut = _cut(found, (rows, columns), field.shape)
        kept, joined = _new_objects(found, found_cut, earlier, cut)
        kept &= np.bincount(found[own_rows, own_columns].ravel(), minlength=len(kept)) > 0
        numbers = np.where(kept, len(cut) - 1 + np.arange(len(kept)), 0).astype(np.int32)
        np.copyto(earlier, numbers.take(found), where=earlier == 0)
        pieces.append(np.stack([numbers[joined[0]], joined[1]])[:, kept[joined[0]]])
        cut = np.r_[cut, found_cut[1:]]
    pairs = np.hstack(pieces)
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(len(cut), len(cut)))
    return renumbered(relabelled(field, connected_components(graph, directed=False)[1].astype(np.int64)))


def mosaic(image: np.ndarray, side: int) -> np.ndarray:
    """Put the nine most varied windows of a large image together, in about ``side`` by ``side`` pixels."""
    height, width = (min(side // 3, length) for length in image.shape[:2])
    corners = product(range(0, len(image) - height + 1, height), range(0, image.shape[1] - width + 1, width))
    windows = [image[top : top + height, left : left + width] for top, left in corners]
    # The mean deviation, since one bright speck would decide the variance.
    samples = (window[::4, ::4].astype(np.float32) for window in windows)
    variety = np.array([np.abs(sample - sample.mean(axis=(0, 1))).mean() for sample in samples])
    chosen = [windows[place] for place in np.resize(np.argsort(-variety, kind="stable"), 9)]
    return np.vstack([np.hstack(chosen[start : start + 3]) for start in (0, 3, 6)])


def renumbered(labels: np.ndarray) -> np.ndarray:
    """Close the gaps in a label image's numbers, and keep their order. An ``int32`` one changes in place."""
    labels = np.require(labels, np.int32, ["C", "W"])
    present = _present(labels)
    return labels if present[1:].all() else relabelled(labels, np.r_[0, np.cumsum(present[1:])])


@kernel
def relabelled(labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Replace each label by its entry in ``numbers``, in place. Indexing would copy them all to 64 bits."""
    for row in labels:
        for column in range(len(row)):
            row[column] = numbers[row[column]]
    return labels


@kernel
def _present(labels: np.ndarray) -> np.ndarray:
    present = np.zeros(labels.max() + 1, np.bool_)
    for label in labels.flat:
        present[label] = True
    return present


def _spans(length: int, side: int, overlap: int) -> Iterator[tuple[slice, slice]]:
    """Yield each tile's span along one axis, and the part of it that no other tile owns."""
    for start, stop in pairwise(np.linspace(0, length, -(-length // side) + 1).astype(int)):
        first = max(start - overlap, 0)
        yield slice(first, stop + overlap), slice(start - first, stop - first)


def _cut(found: np.ndarray, window: tuple[slice, slice], shape: tuple[int, ...]) -> np.ndarray:
    """Say which objects reach an edge of their tile that lies inside the field."""
    cut = np.zeros(found.max() + 1, bool)
    for lines, span, length in zip((found, found.T), window, shape, strict=True):
        cut[lines[0]] |= span.start > 0
        cut[lines[-1]] |= span.stop < length
    return cut


def _new_objects(
    found: np.ndarray, found_cut: np.ndarray, earlier: np.ndarray, cut: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Say which of a tile's objects add to the earlier tiles', and pair those that continue a cut one.

    Two tiles may outline an object differently, so it is known again by its pixels and not by its centre.
    """
    areas, both = np.bincount(found.ravel()), (found > 0) & (earlier > 0)
    codes, shared = np.unique(found[both].astype(np.int64) * len(cut) + earlier[both], return_counts=True)
    pairs = np.stack(np.divmod(codes, len(cut)))
    earlier_areas = np.bincount(earlier[earlier > 0], minlength=len(cut))
    alike = 2 * shared > np.minimum(areas[pairs[0]], earlier_areas[pairs[1]])
    joined = pairs[:, cut[pairs[1]] & (alike | found_cut[pairs[0]])]
    kept = 2 * np.bincount(pairs[0], shared, len(areas)) <= areas
    kept[joined[0]], kept[0] = True, False
    return kept, joined
