"""Find the blobs of a thumbnail, and describe each in a way that no turn, zoom or change of light alters.

This is SIFT's scheme at a quarter of its cost. The descriptor is the Fourier series of rings around the
blob, so that of the mirror image is its complex conjugate. Points are complex numbers: column + i row.
"""

import cv2
import numpy as np

_MOST = 110
_SIGMAS = 0.7 * 1.3 ** np.arange(7)
#: The rings' radii in sigmas. The outer ones are sampled more sparsely, so from the next blur.
_RADII, _BLUR_STEPS = np.array([1.2, 2.4, 3.7, 5.2, 7]), np.array([0, 0, 1, 1, 1])
_CIRCLE, _HARMONICS = np.exp(2j * np.pi * np.arange(16) / 16), np.arange(4)
_MARGIN = 3
#: A ``frame`` has the blob's size as its length and its orientation as its angle. The descriptor's real
#: part is ``even`` and its imaginary part, which mirroring negates, is ``odd``; together their length is 127.
KEYPOINT = np.dtype([("point", "c8"), ("frame", "c8"), ("even", "i1", 20), ("odd", "i1", 15)])


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    side = 2 * round(3 * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma)


def local_contrast(grey: np.ndarray) -> np.ndarray:
    """Return the detail at one strength everywhere, so that an outline or a caption does not outweigh it."""
    detail = grey - blurred(grey, 3)
    return detail / np.sqrt(blurred(detail * detail, 3) + 1)


def keypoints(grey: np.ndarray) -> np.ndarray:
    """Return the `KEYPOINT` records of a ``float32`` image on the 0..255 scale."""
    detail, (rows, columns) = local_contrast(grey), grey.shape
    blurs = np.stack([blurred(detail, sigma) for sigma in _SIGMAS])
    levels, points = _blobs(np.abs(blurs[:-1] - blurs[1:]))
    found = np.zeros(len(points), KEYPOINT)
    if not len(points):
        return found
    at = points[:, None, None] + (_SIGMAS[levels, None] * _RADII)[..., None] * _CIRCLE
    down = at.imag.clip(0, rows - 1) + (levels[:, None] + _BLUR_STEPS)[..., None] * rows
    maps = [axis.reshape(len(points), -1).astype(np.float32) for axis in (at.real, down)]
    rings = cv2.remap(
        blurs.reshape(-1, columns), maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    series = (rings.reshape(-1, len(_CIRCLE)) @ _CIRCLE[:, None] ** _HARMONICS).reshape(*at.shape[:2], -1)
    orientation = np.exp(1j * np.angle(series[:, :3, 1].sum(axis=1)))
    # Higher harmonics are weaker but tell as much.
    series *= orientation.conj()[:, None, None] ** _HARMONICS * (1 + _HARMONICS) ** 0.5
    series *= 127 / (np.linalg.norm(series, axis=(1, 2), keepdims=True) + 1e-9)
    found["point"], found["frame"] = points, _SIGMAS[levels] * orientation
    found["even"] = series.real.reshape(len(points), -1).round()
    found["odd"] = series.imag[..., 1:].reshape(len(points), -1).round()
    return found


def _blobs(response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels and points of the sharpest peaks in a stack of differences of Gaussians."""
    nearby = cv2.dilate(response.reshape(-1, response.shape[2]), np.ones((3, 3), np.uint8))
    peaks = (response >= (nearby := nearby.reshape(response.shape))) & (response > 0.02)
    peaks[1:] &= response[1:] >= nearby[:-1]
    peaks[:-1] &= response[:-1] >= nearby[1:]
    levels, rows, columns = np.nonzero(peaks[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
    rows, columns, steps = rows + _MARGIN, columns + _MARGIN, np.arange(-1, 2)[:, None]
    above, level, below = response[levels, rows + steps[:, None], columns + steps]
    xx, yy = 2 * level[1] - level[0] - level[2], 2 * level[1] - above[1] - below[1]
    xy = (below[2] + above[0] - below[0] - above[2]) / 4
    best = np.argsort((xy * xy - xx * yy) * _SIGMAS[levels] ** 5, kind="stable")[:_MOST]
    offsets = (level[2] - level[0]) / (2 * xx + 1e-6) + 1j * (below[1] - above[1]) / (2 * yy + 1e-6)
    return levels[best], (columns + 1j * rows + offsets)[best]
