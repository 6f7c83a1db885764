"""Gradients as eight planes, one for each point of the compass."""

from collections.abc import Iterator

import cv2
import numpy as np

from morphotex.descriptors.standard.scale_space import derivative

#: The way in which the image gets lighter; north is up.
DIRECTIONS = ("e", "se", "s", "sw", "w", "nw", "n", "ne")


def compass_planes(lightness: np.ndarray) -> Iterator[np.ndarray]:
    """Write each gradient as a sum of its two nearest `DIRECTIONS`, which needs no angle.

    Planes come one at a time, so that each can be pooled while it is still in the processor's cache.
    """
    across, down = derivative(lightness, 1, 0), derivative(lightness, 0, 1)
    for _ in range(4):
        for plane in (across - np.abs(down), cv2.min(across, down) * np.float32(np.sqrt(2))):
            yield cv2.threshold(plane, 0, 0, cv2.THRESH_TOZERO, dst=plane)[1]
        across, down = down, -across


def symmetries(side: int) -> np.ndarray:
    """Return how the eight flips and quarter turns reorder a (direction, row, column) lattice."""
    order = np.arange(8 * side * side).reshape(8, side, side)
    orders = []
    for _ in range(2):
        for _ in range(4):
            orders.append(order.ravel())
            order = np.rot90(np.roll(order, 2, axis=0), -1, axes=(1, 2))
        order = order[(4 - np.arange(8)) % 8, :, ::-1]
    return np.array(orders)
