"""The boxes that a mask gives a detector."""

import cv2
import numpy as np

from morphotex.pixels import Box, Region, foreground

#: A piece of a mask is a speck below this many pixels, or below this share of the largest piece.
_LEAST_PIXELS, _LEAST_SHARE = 9, 0.02
#: Ignored parts are traced on a grid of at most this many cells a side, which keeps their boxes few.
_GRID = 96


def mask_boxes(mask: np.ndarray) -> list[Box]:
    """Return the box of each connected piece of a mask, specks apart."""
    pieces = cv2.connectedComponentsWithStats(foreground(mask).astype(np.uint8))[2][1:]
    least = max(_LEAST_PIXELS, _LEAST_SHARE * pieces[:, cv2.CC_STAT_AREA].max(initial=0))
    return sorted(
        (y, x, y + height, x + width) for x, y, width, height, area in pieces.tolist() if area >= least
    )


def ignored_boxes(mask: np.ndarray) -> tuple[Box, ...]:
    """Return boxes that tile a mask's ignored parts. A rim, which no window could lie in, gives none."""
    if not (ignored := mask == Region.IGNORE).any():
        return ()
    step = -(-max(mask.shape) // _GRID)
    cells = ignored[step // 2 :: step, step // 2 :: step].astype(np.uint8)
    cells = cv2.morphologyEx(cells, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    # Each run of cells along a row is a box, which grows downwards for as long as the run repeats.
    boxes, tops = [], dict[tuple[int, int], int]()
    for number, row in enumerate(np.pad(cells, ((0, 1), (1, 1)))):
        runs = [(left, right) for left, right in np.flatnonzero(np.diff(row)).reshape(-1, 2).tolist()]
        boxes += [
            (top, left, number, right) for (left, right), top in tops.items() if (left, right) not in runs
        ]
        tops = {run: tops.get(run, number) for run in runs}
    return tuple((top * step, left * step, bottom * step, right * step) for top, left, bottom, right in boxes)
