"""What kind of picture an image is, in about a hundred numbers that no recipe changes.

They cover tone, colour, texture at several scales and layout. Each is scaled so that a difference of about
0.3 is the least that matters.
"""

import cv2
import numpy as np

from morphotex.filters.geometry import resized
from morphotex.pixels import to_grey, to_rgb

SIDE = 128
LENGTH = 107
#: The numbers that resampling and rounding leave alone: all but the finest octave, patterns and grain.
COARSE = np.r_[:27, 31:43, 45:49, 52:61, 64:73, 83:95]
KINDS = ("in colour", "grey", "blank or pure noise")
_COARSE = 32
_NATIVE = 192
_SHARES = np.array([0.02, 0.15, 0.5, 0.85, 0.98])
_RINGS = (
    np.minimum(np.hypot(*(np.indices((_COARSE, _COARSE)) - (_COARSE - 1) / 2)) // 5, 3).astype(int).ravel()
)
_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
#: Rotation-invariant uniform patterns: the number of set bits, or 9 when they are not in one run.
_PATTERNS = np.array(
    [code.bit_count() if (code ^ (code >> 1 | code % 2 << 7)).bit_count() <= 2 else 9 for code in range(256)]
)


def shrunk(image: np.ndarray) -> np.ndarray:
    """Return the square ``float32`` copy of an image that `appearance` reads."""
    # Halving is much quicker than averaging by any other factor.
    while min(image.shape[:2]) >= 8 * SIDE:
        rows, columns = (side // 2 for side in image.shape[:2])
        image = resized(image[: 2 * rows, : 2 * columns], rows, columns)
    return resized(image, SIDE, SIDE).astype(np.float32, copy=False)


def appearance(image: np.ndarray, small: np.ndarray) -> np.ndarray:
    """Return the `LENGTH` numbers of an image, given its `shrunk` copy."""
    grey, coarse = to_grey(small), to_rgb(resized(small, _COARSE, _COARSE))
    lightness = to_grey(coarse)
    top, left = (max(0, (side - _NATIVE) // 2) for side in image.shape[:2])
    native = to_grey(np.ascontiguousarray(image[top : top + _NATIVE, left : left + _NATIVE]))
    tones = np.bincount((grey.ravel() / 32).astype(np.intp).clip(0, 7), minlength=8)
    parts = [
        _quantiles(lightness) / 16,
        np.sqrt(tones / grey.size) * 8,
        *_colour(coarse[..., 0] - coarse[..., 1], lightness - coarse[..., 2]),
        *_texture(grey),
        *_layout(lightness, grey),
        *_grain(native if min(native.shape) > 4 else grey),
    ]
    return np.hstack(parts).astype(np.float32)


def kind(small: np.ndarray, numbers: np.ndarray) -> int:
    """Return which of `KINDS` an image is, from its `shrunk` copy and its `appearance`."""
    grey = to_grey(small)
    # In noise, as in a blank, neighbouring pixels differ as much as distant ones, and no area stands out.
    if np.abs(numbers[-2:]).max() < 0.7 and resized(grey, 4, 4).std() <= 0.15 * grey.std() + 0.5:
        return 2
    return int(small.ndim == 2 or np.abs(small[::4, ::4, 1:] - small[::4, ::4, :2]).mean() < 0.15)


def _quantiles(values: np.ndarray) -> np.ndarray:
    return np.sort(values, axis=None)[(_SHARES * values.size).astype(int)]


def _detail(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    smooth = cv2.GaussianBlur(grey, (5, 5), 0)
    return grey - smooth, smooth


def _colour(*opponents: np.ndarray) -> list[np.ndarray]:
    spreads = [(plane.std() + 0.1, np.abs(cv2.Laplacian(plane, -1)).mean() + 0.5) for plane in opponents]
    return [*(2 * np.arcsinh(_quantiles(plane) / 6) for plane in opponents), 2 * np.log(spreads).ravel()]


def _texture(grey: np.ndarray) -> list[np.ndarray]:
    """Describe four octaves: the strength of their detail, its sparsity and skew, and its direction."""
    strengths, forms, patterns = [], [], [_patterns(grey)]
    for _ in range(4):
        detail, smooth = _detail(grey)
        squares = detail * detail
        strengths.append(np.log(np.sqrt(_quantiles(squares)[1:]) + 0.1))
        skew = np.vdot(squares, detail) / detail.size / (np.sqrt(squares.mean()) + 0.1) ** 3
        across, down = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
        xx, yy, xy = (resized(product, 4, 4) for product in (across * across, down * down, across * down))
        upright = (xx - yy).mean() / ((xx + yy).mean() + 1)
        coherence = (np.hypot(xx - yy, 2 * xy) / (xx + yy + 1)).mean()
        forms.append((2 * np.arcsinh(skew), 5 * upright, 10 * coherence))
        grey = np.ascontiguousarray(smooth[::2, ::2])
    levels = np.array(strengths)
    slopes, sparsity = np.diff(levels[:, 1:3], axis=0), np.diff(levels, axis=1)
    return [2 * levels.ravel(), 5 * slopes.ravel(), 3 * sparsity.ravel(), np.ravel(forms), *patterns]


def _layout(lightness: np.ndarray, grey: np.ndarray) -> list[np.ndarray]:
    """Describe how brightness and detail change from the centre outwards."""
    detail = resized(np.abs(_detail(grey)[0]), _COARSE, _COARSE)
    bright, busy = (np.bincount(_RINGS, plane.ravel()) / np.bincount(_RINGS) for plane in (lightness, detail))
    busy = np.log(busy + 0.1)
    return [bright / 16, 3 * (bright - bright.mean()) / (lightness.std() + 1.6), 3 * (busy - busy.mean())]


def _grain(native: np.ndarray) -> list[np.ndarray]:
    """Describe single pixels, where sensors, compression and pure noise differ."""
    changes = [
        np.hypot(cv2.norm(native[step:], native[:-step]), cv2.norm(native[:, step:], native[:, :-step]))
        for step in (1, 2, 4)
    ]
    return [_patterns(native), 15 * np.diff(np.log(np.divide(changes, np.sqrt(native.size)) + 0.1))]


def _patterns(grey: np.ndarray) -> np.ndarray:
    centre = grey[1:-1, 1:-1]
    rows, columns = centre.shape
    codes = np.zeros(centre.shape, np.uint8)
    for top, left in _NEIGHBOURS:
        codes += codes
        codes += grey[top : top + rows, left : left + columns] >= centre
    counts = cv2.calcHist([codes], [0], None, [256], [0, 256]).ravel()
    return 40 * np.sqrt(np.bincount(_PATTERNS, counts) / codes.size)
