"""The marker-based watershed (Meyer 1994), in time linear in the pixels."""

import numpy as np

from morphotex.jit import kernel


def watershed(height: np.ndarray, markers: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Flood the ``uint8`` ``height`` from the numbered ``markers``, within a boolean ``mask``.

    Returns an ``int32`` label image with the markers' numbers. Neighbours share a side, and a part of the
    mask that holds no marker stays 0.
    """
    # A frame that cannot be flooded saves every test of the bounds.
    labels = np.full((mask.shape[0] + 2, mask.shape[1] + 2), -1, np.int32)
    np.copyto(labels[1:-1, 1:-1], markers, where=mask)
    _flood(np.pad(height.astype(np.uint8, casting="safe"), 1).ravel(), labels.ravel(), labels.shape[1])
    return np.maximum(labels[1:-1, 1:-1], 0)


@kernel
def _flood(height: np.ndarray, labels: np.ndarray, width: int) -> None:
    # Each level has a first-in, first-out queue. They are lists linked by `following`, whose heads lie
    # after the pixels.
    following = np.full(labels.size + 256, -1, np.int32)
    last = np.arange(labels.size, labels.size + 256)
    for pixel in range(labels.size):
        if labels[pixel] > 0:
            following[last[height[pixel]]] = pixel
            last[height[pixel]] = pixel
    for level in range(256):
        pixel = following[labels.size + level]
        while pixel >= 0:
            for neighbour in (pixel - width, pixel - 1, pixel + 1, pixel + width):
                if labels[neighbour] == 0:
                    labels[neighbour] = labels[pixel]
                    queue = max(int(height[neighbour]), level)
                    following[last[queue]] = neighbour
                    last[queue] = neighbour
            pixel = following[pixel]
