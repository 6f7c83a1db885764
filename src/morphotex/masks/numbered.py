"""The separate objects of a mask, whether it numbers them, colours them or is binary."""

import numpy as np

from morphotex.errors import ImageError
from morphotex.masks import keys
from morphotex.masks.values import MaskValues

#: Compression and smooth resizing leave pieces of up to this many pixels along every edge.
_SLIVER = 2
#: A mask numbers its objects if at least this share of its values lie in one piece each.
_UNIQUE = 0.75


def numbered(mask: MaskValues, inside: np.ndarray) -> np.ndarray:
    """Number the objects ``inside`` from 1, as ``int32``. Each is a connected piece of one value.

    Only in a mask that numbers its objects are close pieces of one value taken as one object, which another
    object or the image's edge has cut.
    """
    from skimage.measure import label

    values = np.where(inside, mask.index.astype(np.int32) + 1, 0)
    pieces = label(values, connectivity=2).astype(np.int32)
    value_of = np.zeros(pieces.max() + 1, np.intp)
    value_of[pieces[inside]] = mask.index[inside]
    value_of, areas = value_of[1:], np.bincount(pieces[inside])[1:]
    if len(set(value_of)) > 1 and np.median(areas) <= _SLIVER:
        _require_one_colour(mask.shown[value_of[areas > _SLIVER]])
        return label(inside, connectivity=2).astype(np.int32)
    return _rejoined(pieces, value_of)


def boxes_of(labels: np.ndarray) -> np.ndarray:
    """Return the (top, left, bottom, right) of the objects of a label image that is numbered without gaps."""
    from scipy.ndimage import find_objects

    spans = [(rows.start, columns.start, rows.stop, columns.stop) for rows, columns in find_objects(labels)]
    return np.reshape(np.array(spans, np.intp), (-1, 4))


def _require_one_colour(colours: np.ndarray) -> None:
    """Blurred edges are harmless in a binary mask. Between numbers or colours, they make up objects."""
    if (
        not len(colours)
        or np.quantile(keys.distance(colours, colours.max()), 0.75) > 2 * keys.COMPRESSION_NOISE
    ):
        raise ImageError(
            "Most of its objects are specks of one or two pixels, as when it is saved as JPEG or resized "
            "smoothly. Export it as PNG or TIFF at the image's size. Give points with --regions."
        )


def _rejoined(pieces: np.ndarray, value_of: np.ndarray) -> np.ndarray:
    values, counts = np.unique(value_of, return_counts=True)
    if counts.max(initial=1) == 1 or np.mean(counts == 1) < _UNIQUE:
        return pieces
    boxes, whole = boxes_of(pieces), np.arange(len(value_of))
    longest = (boxes[:, 2:] - boxes[:, :2]).max()
    for value in values[counts > 1]:
        own = np.flatnonzero(value_of == value)
        if (boxes[own, 2:].max(axis=0) - boxes[own, :2].min(axis=0)).max() <= longest:
            whole[own] = own[0]
    return np.r_[0, np.unique(whole, return_inverse=True)[1] + 1].astype(np.int32)[pieces]
