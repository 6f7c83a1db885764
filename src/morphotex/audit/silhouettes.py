"""Find a subject that lies in the middle of a plain backdrop, as a cropped cell does."""

import cv2
import numpy as np

from morphotex.extraction.summaries import SIDE

_CORNER = 3
_MIDDLE = slice(SIDE // 3, -(SIDE // 3))
#: Text and scale bars that touch the subject are thinner than this.
_THINNEST = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_LEAST_CONTRAST = 4
_MOST_IMAGES = 0.7
#: A rectangle fills its box; it is 0.955 as compact as an ellipse, and a scanner's fan less.
_BOX_FILL, _ROUND, _SAME_OUTLINE = 0.96, 0.97, 0.97


def backdrops(greys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the level of each thumbnail's corners, and their usual deviation from it."""
    ends = np.r_[:_CORNER, -_CORNER:0]
    corners = greys[:, ends[:, None], ends].reshape(len(greys), -1)
    levels = np.median(corners, axis=1)
    return levels, np.median(np.abs(corners - levels[:, None]), axis=1)


def find_silhouettes(greys: np.ndarray) -> np.ndarray:
    """Return where each thumbnail's subject lies; nowhere if it has none, or if its surround is a frame."""
    levels, noise = backdrops(greys)
    contrasts = np.abs(np.array([cv2.blur(grey, (3, 3)) for grey in greys]) - levels[:, None, None])
    cuts = np.quantile(contrasts[:, _MIDDLE, _MIDDLE], 0.25, axis=(1, 2)) / 3
    found = np.zeros(greys.shape, bool)
    for number in np.flatnonzero(cuts >= np.maximum(_LEAST_CONTRAST, noise)):
        found[number] = _central_shape(contrasts[number] > cuts[number])
    return found


def _central_shape(contrasting: np.ndarray) -> np.ndarray:
    found = np.zeros(contrasting.shape, np.uint8)
    solid = cv2.morphologyEx(contrasting.view(np.uint8), cv2.MORPH_OPEN, _THINNEST)
    for outline in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.pointPolygonTest(outline, (SIDE / 2, SIDE / 2), False) > 0:
            cv2.drawContours(found, [outline], 0, 1, cv2.FILLED)
    _, _, width, height = cv2.boundingRect(found)
    return (found > 0) & (found.sum() < _BOX_FILL * width * height)


def are_subjects(silhouettes: np.ndarray) -> bool:
    """Say whether one class's silhouettes are of subjects, and not of an instrument's field of view."""
    found = silhouettes[silhouettes.any(axis=(1, 2))]
    if len(found) < _MOST_IMAGES * len(silhouettes):
        return False
    usual = found.mean(axis=0) >= 0.5
    overlaps = (found & usual).sum(axis=(1, 2)) / (found | usual).sum(axis=(1, 2))
    moments = cv2.moments(usual.view(np.uint8), binaryImage=True)
    ellipse = 4 * np.pi * np.sqrt(moments["mu20"] * moments["mu02"] - moments["mu11"] ** 2)
    return bool(np.median(overlaps) < _SAME_OUTLINE or moments["m00"] ** 2 >= _ROUND * ellipse)
