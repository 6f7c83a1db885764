"""Objects that stand clear of a smooth ground, such as fluorescent nuclei."""

import cv2
import numpy as np

from morphotex.segmentation.blobs import Typical
from morphotex.segmentation.clumps import parted
from morphotex.segmentation.morphology import blurred, fill_small_holes
from morphotex.segmentation.tiles import relabelled

#: The threshold is the sum of these shares of the typical contrast, the local mean and the local peak.
_OF_TYPICAL, _OF_MEAN, _OF_PEAK = 0.12, 0.4, 0.2
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def thresholded(signal: np.ndarray, typical: Typical, noise: float) -> np.ndarray:
    """Number the bright objects. The threshold follows the signal, so a dim one is outlined like the rest."""
    diameter, noise = typical.diameter, noise / typical.contrast
    sigma = max(diameter / 50, min(4 * noise, diameter / 5), 0.6)
    # No pixel may be brighter than all its neighbours, which removes hot ones.
    signal = blurred(np.minimum(signal, cv2.dilate(signal, _NEIGHBOURS)), sigma)
    signal -= _ground(signal, diameter, typical.contrast)
    signal /= np.float32(typical.contrast)
    np.clip(signal, -0.1, 6, out=signal)  # Neither a speck nor dust may move its neighbours' threshold.
    width = 2 * max(round(diameter / 8), 1) + 1
    peak = cv2.dilate(signal, np.ones((width, width), np.uint8))
    mean = blurred(signal, 0.3 * diameter)
    threshold = cv2.addWeighted(mean, _OF_MEAN, peak, _OF_PEAK, _OF_TYPICAL)
    # The blur leaves noise of a deviation of noise / (3.5 sigma).
    binary = signal > np.maximum(threshold, np.float32(noise / sigma))
    binary = fill_small_holes(binary, 0.12 * diameter**2)
    labels = parted(binary, signal, diameter, least=diameter / 6, parting=0.11)
    # What is left of an uneven ground is dim, and no brighter than its surroundings.
    numbers, inside = labels[binary], signal[binary]
    areas, levels, excess = (
        np.bincount(numbers, w, minlength=1) for w in (None, inside, inside - mean[binary])
    )
    kept = (levels > 0.7 * areas) | (excess > 0.15 * levels + areas * noise / (3.5 * sigma))
    return relabelled(labels, np.arange(len(kept)) * kept)


def _ground(signal: np.ndarray, diameter: float, contrast: float) -> np.ndarray:
    """Return what is left when all that is under four diameters wide is taken away."""
    step = max(round(diameter / 4), 1)
    small = cv2.resize(
        signal, [-(-length // step) for length in signal.shape[::-1]], interpolation=cv2.INTER_AREA
    )
    window = np.ones((17, 17), np.uint8)
    # An opening cuts the top off a dome, and off a slope at the border, so a quadratic trend goes first.
    y, x = np.indices(small.shape).reshape(2, -1) / max(small.shape)
    terms = np.array([np.ones_like(x), y, x, y * y, y * x, x * x])
    trend = np.zeros_like(small)
    for _ in range(2 if min(small.shape) > len(window) else 0):
        heights = (cv2.morphologyEx(small - trend, cv2.MORPH_OPEN, window) + trend).ravel()
        trend.ravel()[:] = np.linalg.lstsq(terms @ terms.T, terms @ heights)[0] @ terms
    ground = cv2.GaussianBlur(cv2.morphologyEx(small - trend, cv2.MORPH_OPEN, window), (0, 0), 2) + trend
    # A dark halo pulls the opening down; where most of the field is level, that level is the ground.
    level = np.median(small)
    if np.mean(np.abs(small - level) < contrast / 10) > 0.7:
        undented = np.minimum(cv2.morphologyEx(small, cv2.MORPH_CLOSE, window), level)
        ground = np.maximum(ground, undented - np.float32(contrast / 20))
    return cv2.resize(ground, signal.shape[::-1])
