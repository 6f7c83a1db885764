"""What a picture holds beside the specimen: a frame, the rim of an eyepiece, a scale bar.

Each has more contrast than any nucleus, so it would decide the polarity, the stain and the size.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from morphotex.pixels import to_grey
from morphotex.segmentation.base import Segmentation
from morphotex.segmentation.morphology import as_bytes, opened, shrunk, side_of
from morphotex.segmentation.tiles import renumbered

#: A smaller image is a crop, and is taken as it is.
_LEAST_SIDE = 64
#: JPEG ripples a black or white frame by up to this much.
_RIPPLE = 16
#: A smaller disc may be a nucleus.
_LEAST_RADIUS = 150


class Specimen(NamedTuple):
    """An ``image`` rid of its markings, the ``margins`` cut off it, and what lay ``beyond`` an eyepiece."""

    image: np.ndarray
    margins: tuple[tuple[int, int], tuple[int, int]] = ((0, 0), (0, 0))
    beyond: np.ndarray | None = None

    @classmethod
    def of(cls, picture: np.ndarray) -> Self:
        if min(picture.shape[:2]) < _LEAST_SIDE:
            return cls(picture)
        rows, columns = ((_frame(lines), _frame(lines[::-1])) for lines in (picture, picture.swapaxes(0, 1)))
        inner = picture[rows[0] : -rows[1] or None, columns[0] : -columns[1] or None]
        image, beyond = _without_rim(np.ascontiguousarray(inner))
        return cls(_without_scale_bars(image), (rows, columns), beyond)

    def in_picture(self, found: Segmentation) -> Segmentation:
        """Put what was found in the specimen back in its place."""
        if self.beyond is not None:
            found.mask[self.beyond] = found.instances[self.beyond] = 0
            found = replace(found, instances=renumbered(found.instances))
        if not np.any(self.margins):
            return found
        return replace(
            found, mask=np.pad(found.mask, self.margins), instances=np.pad(found.instances, self.margins)
        )


def _frame(lines: np.ndarray) -> int:
    """Count the first lines that are of one colour, bar a caption, if a straight edge ends them."""
    lines = np.atleast_3d(lines)[:, :: lines.shape[1] // 256 + 1]
    colour, length = np.median(lines[0], axis=0), lines.shape[1]
    is_extreme = lines.dtype == np.uint8 and (colour.max() < 6 or colour.min() > 249)
    for ripple in (0, _RIPPLE) if is_extreme else (0,):
        unlike = (np.mean(np.abs(line - colour).max(axis=1) > ripple) for line in lines[: len(lines) // 3])
        if width := next((place for place, share in enumerate(unlike) if share > 0.2), 0):
            # The ends of a line may lie in the other sides of the frame.
            outer, inner = lines[[width - 1, width + 1], length // 3 : -length // 3].astype(np.float32)
            if np.mean(np.abs(inner - outer).max(axis=1) > ripple) > 0.9:
                return width + bool(ripple)
    return 0


def _without_rim(image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Mirror the field into the dark round an eyepiece's circle, which keeps its noise and colours."""
    height, width = image.shape[:2]
    dark = np.median(image[height // 3 : -height // 3 : 8, width // 3 : -width // 3 : 8]) / 3
    if np.median(image[:: height - 1, :: width - 1]) >= dark:
        return image, None
    grey = to_grey(shrunk(image, 512))
    lit = grey > dark
    contours = cv2.findContours(as_bytes(lit), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    points = max(contours, key=cv2.contourArea, default=np.empty((0, 1, 2)))[:, 0, ::-1]
    points = points[((points > 0) & (points < np.subtract(lit.shape, 1))).all(axis=1)]
    if len(points) < side_of(lit) / 2:
        return image, None
    points = (points + 0.5) * height / len(lit)
    centre = np.linalg.lstsq(np.c_[2 * points, np.ones(len(points))], (points**2).sum(axis=1))[0][:2]
    radii = np.hypot(*(points - centre).T)
    if radii.mean() < max(_LEAST_RADIUS, 0.3 * side_of(image)) or radii.std() > 0.012 * radii.mean():
        return image, None
    within = (centre + 0.9 * (points - centre)) * len(lit) / height
    if np.median(grey[tuple(within.clip(0, np.subtract(lit.shape, 1)).astype(int).T)]) < 1.6 * dark:
        return image, None  # The light only fades, so there may be nuclei farther out.
    radius = 0.97 * radii.mean()  # The rim is blurred.
    beyond = np.hypot(*np.ix_(np.arange(height) - centre[0], np.arange(width) - centre[1])) > radius
    offsets = np.argwhere(beyond) - centre
    mirrored = centre + offsets * radius**2 / (offsets**2).sum(axis=1, keepdims=True)
    image = image.copy()
    image[beyond] = image[tuple(mirrored.clip(0, (height - 1, width - 1)).astype(int).T)]
    return image, beyond


def _without_scale_bars(picture: np.ndarray) -> np.ndarray:
    """Paint over each level bar that is about the brightest or darkest thing, and the writing by it."""
    image, grey = picture, to_grey(picture)
    low, high = cv2.minMaxLoc(grey)[:2]
    for ink, inked in ((high, grey > high - (high - low) / 8), (low, grey < low + (high - low) / 8)):
        if np.count_nonzero(inked) > inked.size / 10:
            continue
        for contour in cv2.findContours(as_bytes(inked), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(contour)
            bar = np.s_[top : top + height, left : left + width]
            if 2 <= height <= width / 5 and 24 <= width < len(grey.T) / 2 and inked[bar].mean() > 0.95:
                image = picture.copy() if image is picture else image
                _paint_over(image, grey, bar, ink)
    return image


def _paint_over(image: np.ndarray, grey: np.ndarray, bar: tuple[slice, slice], ink: float) -> None:
    length = bar[1].stop - bar[1].start
    reach = max(length // 2, 30)
    near = tuple(slice(max(span.start - reach, 0), span.stop + reach) for span in bar)
    inked = np.abs(grey[near] - np.float32(ink)) < abs(np.median(grey[near]) - ink) / 3
    strokes = inked & ~opened(inked, max(length / 20, 3))  # What is thicker is a nucleus.
    strokes[tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(bar, near, strict=True))] = True
    strokes = cv2.dilate(as_bytes(strokes), np.ones((5, 5), np.uint8)).view(bool)
    image[near][strokes] = np.median(image[near], axis=(0, 1))
