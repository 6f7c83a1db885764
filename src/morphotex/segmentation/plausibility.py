"""Say when a segmentation should not be believed, with no reference to compare it with."""

from collections.abc import Sequence

import cv2
import numpy as np

from morphotex.filters.geometry import resized_mask
from morphotex.pixels import Region, foreground
from morphotex.segmentation.morphology import border_of, shrunk
from morphotex.segmentation.outline import objects, on_border
from morphotex.segmentation.reference import contrast, innermost


def doubt(
    image: np.ndarray, mask: np.ndarray, nuclear: bool, usual: Sequence[float] | None = None
) -> str | None:
    """Return what is implausible about a mask, or ``None``.

    ``nuclear`` says that it should show nuclei. ``usual`` is the least and greatest share of the image that
    the innermost objects took in training; with it, the rules of thumb about size and place are not needed.
    """
    if not foreground(mask).any():
        return "Nothing was found."
    if nuclear and not (mask == Region.NUCLEUS).any():
        return "No nucleus was found."
    found, called = innermost(mask), "nucleus" if nuclear else "object"
    share = found.mean()
    if usual is not None:
        if usual[0] / 2 <= share <= min(usual[1] * 1.5, (1 + usual[1]) / 2):
            return _faint(image, found, called)
        return f"The {called} covers {share:.2%} of the image; in training, {usual[0]:.2%} to {usual[1]:.2%}."
    if share > 0.9 or border_of(found).mean() > 0.5:
        return (
            f"The {called} covers {share:.0%} of the image and much of its border: it may be the background."
        )
    if faint := _faint(image, found, called):
        return faint
    if border_of(found).any() and all(on_border(box, found.shape) for box, _ in objects(found)):
        return f"The {called} is cut by the border of the image, so its measurements are too small."
    return None


def _faint(image: np.ndarray, found: np.ndarray, called: str) -> str | None:
    """Clustering divides even a blank image, so look for a real step in some channel."""
    small = shrunk(image, 512)
    found = resized_mask(found.view(np.uint8), *small.shape[:2]).view(bool)
    steps = [contrast(channel, found) for channel in cv2.split(small)] if found.any() else []
    if any(abs(step) > max(3, noise) for step, noise in steps):
        return None
    return f"The {called} hardly differs from its surroundings, so it may be noise."
