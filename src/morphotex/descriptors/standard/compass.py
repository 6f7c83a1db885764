"""Gradients as eight planes, one for each point of the compass."""

import numpy as np

from morphotex.descriptors.standard.scene import derivative

#: The way in which the image gets lighter; north is up.
DIRECTIONS = ("e", "se", "s", "sw", "w", "nw", "n", "ne")


def compass_planes(lightness: np.ndarray) -> np.ndarray:
    """Write each gradient as a sum of its two nearest `DIRECTIONS`, which needs no angle."""
    across, down = derivative(lightness, 1, 0), derivative(lightness, 0, 1)
    planes = np.empty((8, *lightness.shape), np.float32)
    for quarter in range(4):
        np.subtract(across, np.abs(down), out=planes[2 * quarter])
        np.minimum(across, down, out=planes[2 * quarter + 1])
        across, down = down, -across
    planes[1::2] *= np.float32(np.sqrt(2))
    return np.maximum(planes, 0, out=planes)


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
