"""Compare masks with reference masks, and read from references the settings that suit a data set."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from morphotex.pixels import Region, foreground, to_grey
from morphotex.segmentation.morphology import components, ring_around, side_of, touching

Regions = Sequence[int]

NUCLEUS: Regions = (Region.NUCLEUS.value,)
CYTOPLASM: Regions = (Region.CYTOPLASM.value,)
CELL: Regions = (*CYTOPLASM, *NUCLEUS)

#: Images are worked on at the first of these sides at which an object's radius reaches `_RADIUS` pixels.
_SIDES = (128, 192, 256, 384, 512, 768, 1024)
_RADIUS = 10


def innermost(mask: np.ndarray) -> np.ndarray:
    """Return a mask's nuclei or, if it has none, its objects."""
    nuclei = mask == Region.NUCLEUS
    return nuclei if nuclei.any() else foreground(mask)


def overlap(mask: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Count the pixels of each (region found, region in the reference). Every score follows from this."""
    count = len(Region)
    pairs = mask * np.uint8(count) + reference
    return np.array([np.count_nonzero(pairs == pair) for pair in range(count**2)]).reshape(count, count)


def tally(overlaps: np.ndarray, found: Regions, true: Regions) -> tuple[np.ndarray, ...]:
    """Return, for each of (images, regions, regions) overlaps, the pixels in both, found, true and in all.

    Pixels that the reference ignores are in none of them.
    """
    overlaps = overlaps[:, :, : Region.IGNORE]
    in_found = overlaps[:, list(found)].sum(axis=1)
    in_true = overlaps[:, :, list(true)].sum(axis=(1, 2))
    return in_found[:, list(true)].sum(axis=1), in_found.sum(axis=1), in_true, overlaps.sum(axis=(1, 2))


def dice(overlaps: np.ndarray, found: Regions, true: Regions) -> np.ndarray:
    """Return each image's Dice coefficient; it is 1 when there was nothing to find and nothing was found."""
    both, in_found, in_true, _ = tally(overlaps, found, true)
    return np.where(in_found + in_true > 0, 2 * both / np.maximum(in_found + in_true, 1), 1.0)


def survey(image: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Describe a reference's innermost objects.

    Returns their share of the image, the radius of a typical one as a share of the side, how much brighter
    they are than their surroundings, the image's side, and whether the mask shows just one nucleated cell.
    What an empty mask leaves undefined is NaN.
    """
    objects, side = innermost(reference), side_of(reference)
    if not objects.any():
        return np.array([0, np.nan, np.nan, side, np.nan])
    areas = components(objects)[1][:, cv2.CC_STAT_AREA].astype(float)
    radius = np.sqrt(np.average(areas, weights=areas) / np.pi)
    ignored = reference == Region.IGNORE
    cells = components(foreground(reference))[1][:, cv2.CC_STAT_AREA]
    # Among lesions and the like, the clusters' best outline is too often the wrong one to keep it alone.
    single = Region.NUCLEUS in reference and cells.max() > 0.95 * cells.sum()
    brighter = contrast(image, objects, ignored)[0]
    return np.array([objects[~ignored].mean(), radius / side, brighter, side, single])


def contrast(
    image: np.ndarray, objects: np.ndarray, ignored: np.ndarray | None = None
) -> tuple[float, float]:
    """Return the mean grey of ``objects`` less that of the ring around them, and the ring's deviation."""
    inside = objects if ignored is None else touching(objects | ignored, objects)
    grey, ring = to_grey(image), ring_around(inside, max(3, round(side_of(objects) / 50)))
    ring = ring if ignored is None else ring & ~ignored
    if not ring.any():
        return np.nan, np.nan
    return float(grey[objects].mean() - grey[ring].mean()), float(grey[ring].std())


def suited_settings(surveys: np.ndarray) -> dict[str, Any]:
    """Return the values, for parameters left open, that suit the images of these surveys."""
    _, radii, contrasts, sides, single = surveys[~np.isnan(surveys).any(axis=1)].T
    if not len(sides):
        return {"side": _SIDES[0]}
    needed = min(_RADIUS / np.quantile(radii, 0.25), np.median(sides), _SIDES[-1])
    side = next(side for side in _SIDES if side >= needed)
    bright = np.mean(contrasts > 0)
    polarity = "bright" if bright > 0.85 else "dark" if bright < 0.15 else "auto"
    keep = "cell" if single.mean() > 0.9 else "all"
    return {"side": side, "max_side": max(side, 256), "polarity": polarity, "keep": keep}
