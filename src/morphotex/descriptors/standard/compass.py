"""Gradients as eight planes, one for each point of the compass."""

import numpy as np

from morphotex.jit import kernel

#: The way in which the image gets lighter; north is up.
DIRECTIONS = ("e", "se", "s", "sw", "w", "nw", "n", "ne")


@kernel
def compass_plane(gradient: np.ndarray, direction: int, out: np.ndarray) -> None:
    """Write each gradient's part along one of the `DIRECTIONS`.

    A gradient is the sum of its parts along the two nearest, which need no angle.
    """
    turns, slopes, flat = direction // 2, gradient.reshape((2, -1)), out.reshape(-1)
    # A quarter turn takes (across, down) to (down, -across).
    ahead, aside = slopes[turns % 2], slopes[1 - turns % 2]
    ahead_sign, aside_sign = np.float32(1 if turns < 2 else -1), np.float32(-1 if 0 < turns < 3 else 1)
    for i in range(len(flat)):
        x, y = ahead_sign * ahead[i], aside_sign * aside[i]
        part = (x if x < y else y) * np.float32(np.sqrt(2)) if direction % 2 else x - abs(y)
        flat[i] = part if part > 0 else np.float32(0)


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
