"""The slices of a mask whose file holds only those that show something."""

from typing import NamedTuple

import numpy as np

from morphotex.errors import ImageError
from morphotex.image import Image

#: Outlines further apart than this many millimetres are of separate objects.
_WIDEST_STEP = 10
#: A mask's grid may have this many times the voxels of its volume.
_MOST_VOXELS = 8


class Levels(NamedTuple):
    """An even grid along a normal, in millimetres, and the slice there of each outline."""

    start: float
    step: float
    slices: np.ndarray


def levels(heights: np.ndarray, normal: np.ndarray, image: Image, stated: float = 0) -> Levels:
    """Return the grid of outlines at ``heights``. ``stated`` is their file's step, if it has one."""
    assert image.affine is not None
    along = np.abs(normal @ image.affine[:3, :3])
    own, above = float(along.max()), heights - heights.min()
    gaps = np.diff(np.sort(heights))
    gaps = gaps[gaps > 0.2 * min(image.spacing or (own,))]
    fitting = [step for step in (own, stated) if step and np.abs((above / step + 0.5) % 1 - 0.5).max() < 0.2]
    # With no step stated, outlines on every second slice are taken to have been drawn on a coarser scan.
    is_coarser = not stated and len(gaps) > 1 and 1.5 * own < gaps.min() <= _WIDEST_STEP
    if fitting and not is_coarser:
        step = max(fitting)
    else:
        step = float(gaps.min() if len(gaps) and gaps.min() <= _WIDEST_STEP else own)
        step = above.max() / (round(above.max() / step) or 1) or step
    return Levels(float(heights.min()), step, (above / step).round().astype(int))


def empty_mask(shape: tuple[int, ...], image: Image) -> np.ndarray:
    if np.prod(shape, dtype=float) > max(_MOST_VOXELS * image.array.size, 2**26):
        raise ImageError("It reaches far outside its volume. It may belong to another scan.")
    return np.zeros(shape, bool)
