"""Describe each pixel by its colour, its surroundings, and its place in a draft segmentation."""

from collections.abc import Iterator

import cv2
import numpy as np

from morphotex.pixels import foreground, to_bytes, to_rgb
from morphotex.segmentation.morphology import as_bytes, border_of, keep_objects, ring_around, side_of
from morphotex.segmentation.reference import innermost

#: The first so many features say what kind of image this is, and not only where its objects are.
ABSOLUTE = 6


def pixel_features(image: np.ndarray, draft: np.ndarray, zoom: float) -> np.ndarray:
    """Return a (features, pixels) array. ``image`` is the original, enlarged ``zoom`` times."""
    lab = cv2.cvtColor(to_rgb(to_bytes(image)), cv2.COLOR_RGB2Lab).astype(np.float32)
    planes = [_blur(plane, 0.7) for plane in cv2.split(lab)]
    cell, nucleus = foreground(draft), innermost(draft)
    absolute = [*planes, np.log(zoom), np.sqrt(nucleus.mean()), np.sqrt(cell.mean())]
    maps = [*absolute, *_appearance(planes), *_place(nucleus, cell), *_likeness(planes, nucleus)]
    features = np.empty((len(maps), *draft.shape), np.float32)
    for index, values in enumerate(maps):
        features[index] = values
    return features.reshape(len(maps), -1)


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    if sigma < 2:
        return cv2.GaussianBlur(plane, (0, 0), sigma)
    # Two box filters cost the same at any width, and are close enough to a Gaussian.
    box = (2 * round(1.22 * sigma - 0.5) + 1,) * 2
    return cv2.blur(cv2.blur(plane, box), box)


def _slope(plane: np.ndarray) -> np.ndarray:
    return np.sqrt(cv2.magnitude(cv2.Sobel(plane, -1, 1, 0), cv2.Sobel(plane, -1, 0, 1)))


def _appearance(planes: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Colour against this image's own range; then contrast and texture at several scales."""
    spread = float(np.ptp(planes[0])) + 5
    for plane in planes:
        yield (plane - np.median(border_of(plane))) / spread
        for sigma in (2, 6):
            yield (_blur(plane, sigma) - plane) / spread
    light = (planes[0] - planes[0].min()) / spread
    yield light
    yield _blur(light, 16) - light
    yield _blur(light, 1.2) - light
    for width in (5, 13):
        square = np.ones((width, width), np.uint8)
        yield cv2.erode(light, square) - light
        yield cv2.dilate(light, square) - light
    yield cv2.morphologyEx(light, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)) - light
    slope = _slope(light)
    yield from (slope, _blur(slope, 2), _blur(slope, 6))


def _depth(binary: np.ndarray) -> np.ndarray:
    """Return the distance from the outline, positive inside."""
    inside, outside = (cv2.distanceTransform(as_bytes(part), cv2.DIST_L2, 3) for part in (binary, ~binary))
    return np.clip(inside - outside, -side_of(binary), side_of(binary))


def _place(nucleus: np.ndarray, cell: np.ndarray) -> Iterator[np.ndarray]:
    down, across = (np.abs(np.linspace(-1, 1, size, dtype=np.float32)) for size in nucleus.shape)
    yield np.hypot(down[:, None], across)
    yield np.maximum(down[:, None], across)
    for part in (nucleus, cell):
        depth = _depth(part)
        yield np.tanh(depth / 2)
        yield np.arcsinh(depth / 4)
        yield _blur(part.astype(np.float32), 6)
    yield np.arcsinh(_depth(keep_objects(nucleus, "central")) / 4)


def _likeness(planes: list[np.ndarray], nucleus: np.ndarray) -> Iterator[np.ndarray]:
    """Where each colour lies between the draft nucleus and the ring around it, whatever the stain."""
    ring = ring_around(nucleus, 6)
    inner, outer = (
        np.array([cv2.mean(plane, as_bytes(part))[0] for plane in planes]) for part in (nucleus, ring)
    )
    axis = (outer - inner) / (np.square(outer - inner).sum() + 25)
    offsets = [plane - np.float32(mean) for plane, mean in zip(planes, inner, strict=True)]
    along = np.tensordot(axis.astype(np.float32), offsets, 1)
    yield from (np.arcsinh(offset / 10) for offset in offsets)
    yield from (np.tanh(2 * _blur(along, sigma) - 1) for sigma in (0.3, 2, 5))
