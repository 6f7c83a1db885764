"""Colours and stored numbers as one kind of integer key, and how near two keys are.

A colour is packed as 0xRRGGBB. A number from 0 to 255 has the key of that grey, so a grey mask and its RGB
copy agree. A larger number is counted on from the last colour, and a negative one is its own key.
"""

from typing import Any

import cv2
import numpy as np

BLACK, GREY_STEP, WHITE = 0, 0x010101, 0xFFFFFF
#: How far, in levels of one channel, compression moves a colour.
COMPRESSION_NOISE = 16
#: Numbers up to this look black on a screen, so they were chosen as class codes and not as greys.
LARGEST_CODE = 40

_PAST_COLOURS = WHITE + 1


def key_of(number: Any) -> np.ndarray:
    """Return the keys of whole numbers."""
    number = np.asarray(number, np.int64)
    return np.where(number > 255, number + _PAST_COLOURS, np.where(number < 0, number, number * GREY_STEP))


def as_stored(key: int) -> int:
    """Return the key that names a number alone, and not also the grey that a file may show in its place."""
    return key // GREY_STEP + _PAST_COLOURS if 0 <= key <= WHITE and is_number(key) else key


def comparable(keys: np.ndarray) -> np.ndarray:
    """Undo `as_stored`."""
    return np.where(keys > WHITE, key_of(keys - _PAST_COLOURS), keys)


def is_number(keys: Any) -> np.ndarray:
    """Say which keys are not those of a colour other than grey."""
    keys = np.asarray(keys, np.int64)
    return (keys < 0) | (keys > WHITE) | (keys % GREY_STEP == 0)


def is_code(keys: Any) -> np.ndarray:
    """Say which keys are those of small positive numbers."""
    keys = np.asarray(keys, np.int64)
    return is_number(keys) & (keys > 0) & (keys <= LARGEST_CODE * GREY_STEP)


def key_name(key: int) -> str:
    """Spell a key as ``data.mask_colours`` takes it."""
    if not is_number(key):
        return f"#{key:06x}"
    return str(key if key < 0 else key - _PAST_COLOURS if key > WHITE else key // GREY_STEP)


def _channels(keys: Any) -> list[np.ndarray]:
    return [np.asarray(keys) >> shift & 255 for shift in (16, 8, 0)]


def distance(first: Any, second: Any) -> np.ndarray:
    """Return the largest difference in one channel. A number that is no grey is far from every colour."""
    red, green, blue = (np.abs(a - b) for a, b in zip(_channels(first), _channels(second), strict=True))
    apart = np.asarray(first) >> 24 != np.asarray(second) >> 24
    return np.where(apart, 256, np.maximum(np.maximum(red, green), blue))


def tolerance(keys: np.ndarray) -> float:
    """Masks coded 0, 1, 2, or in more than 8 bits, leave no room for noise."""
    return COMPRESSION_NOISE if 4 * COMPRESSION_NOISE < distance(keys, BLACK).max(initial=0) < 256 else 0


def nearest(keys: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """Return, for each of a few keys, its nearest choice's position."""
    return distance(keys[:, None], choices).argmin(axis=1)


def solid_pixels(keys: np.ndarray, index: np.ndarray, noise: float = 0) -> np.ndarray:
    """Return where the picture ``keys[index]`` is flat, within ``noise``: never along a blurred edge."""
    spreads = [
        cv2.morphologyEx(channel.astype(np.uint8)[index], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        for channel in _channels(keys)
    ]
    return np.maximum.reduce(spreads) <= noise
