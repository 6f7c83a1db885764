"""What an object's own crop does not show: its size in the field, its neighbours and the tissue round it."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from morphotex.columns import Columns, block
from morphotex.pixels import Region, to_grey, to_rgb

_OWN = ("log_area", "log_major_axis", "log_minor_axis", "lightness", "red_green", "yellow_blue", "contrast")
_NEIGHBOURS = (3, 12)
_PLANES = ("lightness", "red_green", "yellow_blue", "edges", "covered")
#: The widths, in pixels, over which the planes are averaged round an object.
_REACHES = (16, 32, 64, 128)
_SHRINK = 4
_LEAST_MARGIN = 16
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)

COLUMNS: Columns = [
    *block("object", "numeric", (*_OWN, "on_border")),
    *block(
        "neighbours",
        "numeric",
        (f"{name}.nearest{k}" for k, name in product(_NEIGHBOURS, ("log_distance", "alignment", *_OWN))),
    ),
    *block("tissue", "numeric", (f"{name}.within{reach}" for reach, name in product(_REACHES, _PLANES))),
]


def crops(
    image: np.ndarray, boxes: np.ndarray, labels: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each object with a margin, mirrored past the image's edge, and the mask of its outline or box."""
    for number, (top, left, bottom, right) in enumerate(_within(image, boxes).tolist(), start=1):
        down, across = (max(side // 4 + 1, _LEAST_MARGIN) for side in (bottom - top, right - left))
        rows = _mirrored(top - down, bottom + down, image.shape[0])
        columns = _mirrored(left - across, right + across, image.shape[1])
        mask = np.zeros((len(rows), len(columns)), np.uint8)
        own = np.True_ if labels is None else labels[top:bottom, left:right] == number
        mask[down:-down, across:-across] = own if own.any() else Region.OBJECT  # Shrinking may lose a speck.
        yield image[np.ix_(rows, columns)], mask


def surroundings(image: np.ndarray, boxes: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
    """Return the `COLUMNS` of each object of an image in the standard form."""
    if not len(boxes):
        return np.empty((0, len(COLUMNS)), np.float32)
    boxes = _within(image, boxes)
    measured = np.array([_own(crop, mask) for crop, mask in crops(image, boxes, labels)])
    own, directions = measured[:, : len(_OWN)], measured[:, len(_OWN) :]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    on_border = ((boxes[:, :2] < 1) | (boxes[:, 2:] > np.subtract(image.shape[:2], 1))).any(axis=1)
    near = _neighbours(centres, own, directions, np.hypot(*image.shape[:2]))
    return np.column_stack([own, on_border, *near, *_tissue(image, boxes, centres)]).astype(np.float32)


def _within(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return boxes of whole pixels, with at least one pixel of the image each."""
    size, boxes = np.array(image.shape[:2]), np.rint(boxes).astype(int)
    starts = boxes[:, :2].clip(0, size - 1)
    return np.hstack([starts, boxes[:, 2:].clip(starts + 1, size)])


def _mirrored(start: int, stop: int, length: int) -> np.ndarray:
    places = np.arange(start, stop) % (2 * length)
    return np.minimum(places, 2 * length - 1 - places)


def _own(crop: np.ndarray, mask: np.ndarray) -> list[float]:
    """Return the `_OWN` measures, and the elongation as a vector at twice the long axis's angle."""
    moments = cv2.moments(mask)
    area = moments["m00"]
    # A pixel's own extent keeps the axes of a line above 0.
    across, down, skew = (
        moments["mu20"] / area + 1 / 12,
        moments["mu02"] / area + 1 / 12,
        moments["mu11"] / area,
    )
    spread, stretch = across + down, np.hypot(across - down, 2 * skew)
    axes = np.log([spread + stretch, spread - stretch]) / 2
    colours = _OPPONENTS @ cv2.mean(to_rgb(crop), mask)[:3]
    contrast = cv2.meanStdDev(to_grey(crop), mask=mask)[1].item()
    return [np.log(area), *axes, *colours, contrast, (across - down) / spread, 2 * skew / spread]


def _neighbours(
    centres: np.ndarray, own: np.ndarray, directions: np.ndarray, farthest: float
) -> Iterator[np.ndarray]:
    from scipy.spatial import KDTree

    distances, near = KDTree(centres).query(centres, range(2, max(_NEIGHBOURS) + 2))
    # Where there are too few, the object stands in for its neighbours, from far away.
    near = np.where(np.isinf(distances), np.arange(len(centres))[:, None], near)
    distances = np.log1p(np.minimum(distances, farthest))
    for k in _NEIGHBOURS:
        yield distances[:, :k].mean(axis=1)
        yield (directions[near[:, :k]].mean(axis=1) * directions).sum(axis=1)
        yield own[near[:, :k]].mean(axis=1)


def _tissue(image: np.ndarray, boxes: np.ndarray, centres: np.ndarray) -> Iterator[np.ndarray]:
    size = [-(-side // _SHRINK) for side in image.shape[1::-1]]
    colours = to_rgb(cv2.resize(image, size, interpolation=cv2.INTER_AREA)).astype(np.float32) @ _OPPONENTS.T
    covered = np.zeros(size[::-1], np.float32)
    for top, left, bottom, right in np.rint(boxes / _SHRINK).astype(int).tolist():
        covered[top:bottom, left:right] = 1
    planes = np.dstack([colours, np.abs(cv2.Laplacian(colours[..., 0].copy(), -1)), covered])
    rows, columns = np.minimum(centres // _SHRINK, np.subtract(covered.shape, 1)).astype(int).T
    for reach in _REACHES:
        yield cv2.blur(planes, (reach // _SHRINK + 1,) * 2)[rows, columns]
