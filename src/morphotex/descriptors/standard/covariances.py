"""Blocks that say how filter responses and colours vary together. Turning the image changes them little."""

import numpy as np

from morphotex.descriptors.standard.moments import gaussian_names, gaussian_vector
from morphotex.descriptors.standard.scale_space import (
    COLOURS,
    RESPONSES,
    SIGMAS,
    Block,
    ScaleSpace,
    blurred,
    compressed,
    polar,
)

MAPS = (*RESPONSES, *COLOURS)
_POLAR_MAPS = (
    "radius",
    *(f"{way}_{sigma:g}" for way in ("outward", "around") for sigma in list(SIGMAS)[1:]),
)


def _filters(space: ScaleSpace) -> np.ndarray:
    """Divide out the image's contrast and brightness, which lighting and exposure change."""
    contrast = space.responses[RESPONSES.index("edge_1.5")].mean() + 0.05
    lightness = space.colours[:1]
    relative = (lightness - lightness.mean()) / (lightness.std() + 0.5)
    return gaussian_vector(
        np.concatenate([compressed(space.responses / contrast), relative, space.maps[-2:]])
    )


def _centre(space: ScaleSpace) -> np.ndarray:
    """Favour the middle, where people put their subject, and relate each map to the way out from it."""
    radius, across, down = polar(*space.maps.shape[1:])
    x, y = space.slopes[1:].swapaxes(0, 1)
    outward, around = compressed(x * across + y * down), compressed(np.abs(x * down - y * across))
    maps = np.concatenate([space.maps, 2 * radius[None], outward, around])
    return gaussian_vector(maps, np.exp(-2 * radius**2))


def _foreground(space: ScaleSpace) -> np.ndarray:
    """Favour what differs in colour from the image's border, so that a subject needs no mask."""
    colours = space.colours
    border = np.hstack([colours[:, 0], colours[:, -1], colours[:, :, 0], colours[:, :, -1]])
    unlike = np.sqrt(np.square(colours - np.median(border, axis=1)[:, None, None]).sum(axis=0))
    weights = (blurred(unlike, 2) ** 2 + 0.01) * np.exp(-(polar(*unlike.shape).radius ** 2))
    return gaussian_vector(space.maps, weights)


FILTERS = Block(_filters, lambda: gaussian_names(MAPS))
CENTRE = Block(_centre, lambda: gaussian_names([*MAPS, *_POLAR_MAPS]))
FOREGROUND = Block(_foreground, lambda: gaussian_names(MAPS))
