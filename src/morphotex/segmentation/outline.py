"""Measure objects. Lengths and areas are in pixels."""

from collections.abc import Iterator

import cv2
import numpy as np

from morphotex.pixels import to_rgb
from morphotex.segmentation.morphology import as_bytes, components

Box = tuple[slice, slice]

COLOURS = ("red_share", "green_share", "blue_share")
MEASURES = (
    "area",
    "perimeter",
    "circularity",
    "major_axis",
    "minor_axis",
    "eccentricity",
    "solidity",
    "extent",
    "convexity",
    "radius_mean",
    "radius_sd",
    "radius_entropy",
    *(f"hu{number}" for number in range(1, 8)),
)


def objects(binary: np.ndarray) -> Iterator[tuple[Box, np.ndarray]]:
    """Yield each 8-connected object, largest first, as its bounding box and its pixels in that box."""
    numbers, statistics = components(binary)
    for index in np.argsort(-statistics[:, cv2.CC_STAT_AREA], kind="stable"):
        left, top, width, height, _ = statistics[index].tolist()
        box = slice(top, top + height), slice(left, left + width)
        yield box, numbers[box] == index + 1


def on_border(box: Box, shape: tuple[int, ...]) -> bool:
    """Say whether a bounding box reaches the edge of its image."""
    return any(span.start == 0 or span.stop == size for span, size in zip(box, shape, strict=False))


def colour_shares(image: np.ndarray, where: np.ndarray) -> dict[str, float]:
    """Return the percentages of red, green and blue in part of an image; a third each if it is black."""
    means = np.array(cv2.mean(to_rgb(image), as_bytes(where))[:3])
    shares = 100 * means / means.sum() if means.sum() else np.full(3, 100 / 3)
    return dict(zip(COLOURS, shares.tolist(), strict=True))


def measure(shape: np.ndarray) -> dict[str, float]:
    """Return the `MEASURES` of one object, as `objects` yields it. Those of no meaning for a dot are NaN.

    The perimeter is the length of the outer chain of pixel centres. The radii run from the centroid to that
    chain, as shares of the longest. Hu's moments are given as −sign(h) log₁₀|h|.
    """
    pixels = as_bytes(shape)
    chain = max(cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0]
    moments = cv2.moments(pixels, binaryImage=True)
    area, perimeter = moments["m00"], cv2.arcLength(chain, closed=True)
    hull = cv2.convexHull(chain)[:, 0]

    middle = (moments["mu20"] + moments["mu02"]) / 2
    spread = np.hypot(moments["mu20"] - middle, moments["mu11"])
    major, minor = 4 * np.sqrt(np.maximum([middle + spread, middle - spread], 0) / area)

    radii = np.hypot(*(chain - (moments["m10"] / area, moments["m01"] / area)).T)
    radii /= radii.max() or 1
    # Rounding keeps a radius that lies on the edge of a bin in the same bin after a quarter turn.
    shares = np.bincount(np.minimum(np.round(radii * 10, 9).astype(int), 9)) / len(radii)
    shares = shares[shares > 0]

    hu = cv2.HuMoments(moments)[:, 0]
    hu_logs = np.where(np.abs(hu) < 1e-12, 0, -np.sign(hu) * np.log10(np.maximum(np.abs(hu), 1e-12)))
    values = (
        area,
        perimeter,
        4 * np.pi * area / perimeter**2 if perimeter else np.nan,
        major,
        minor,
        np.sqrt(1 - (minor / major) ** 2) if major else np.nan,
        area / _convex_area(hull),
        area / shape.size,
        cv2.arcLength(hull, closed=True) / perimeter if perimeter else np.nan,
        radii.mean(),
        radii.std(),
        (shares * np.log2(1 / shares)).sum(),
        *hu_logs,
    )
    return dict(zip(MEASURES, map(float, values), strict=True))


def _convex_area(hull: np.ndarray) -> int:
    """Count the pixels whose centres lie in the hull of the object's pixel edges, as scikit-image does.

    Going row by row takes microseconds, where testing every pixel takes tens of milliseconds.
    """
    doubled = (2 * hull[:, None] + [(1, 0), (-1, 0), (0, 1), (0, -1)]).reshape(-1, 2).astype(np.int32)
    x, y = cv2.convexHull(doubled)[:, 0].T / 2
    next_x, next_y = np.roll(x, -1), np.roll(y, -1)
    rows = np.arange(hull[:, 1].min(), hull[:, 1].max() + 1)[:, None]
    crossing = (rows >= np.minimum(y, next_y)) & (rows < np.maximum(y, next_y))
    at = x + (rows - y) * (next_x - x) / np.where(y == next_y, 1, next_y - y)
    left, right = np.where(crossing, at, np.inf).min(axis=1), np.where(crossing, at, -np.inf).max(axis=1)
    return int((np.floor(right + 1e-9) - np.ceil(left - 1e-9) + 1).sum())
