"""Simulated noise, for testing how a model stands up to it."""

import hashlib
from dataclasses import dataclass
from typing import Literal

import numpy as np

from morphotex.filters.base import Filter
from morphotex.parameters import Share
from morphotex.pixels import to_bytes

NoiseKind = Literal["salt_pepper", "gaussian", "speckle"]


@dataclass(eq=False, repr=False)
class Noise(Filter):
    """Add noise that is seeded by the image's content; see `add_noise`."""

    kind: NoiseKind = "salt_pepper"
    level: Share = 0.1
    random_state: int = 0

    def apply(self, image: np.ndarray) -> np.ndarray:
        return add_noise(image, self.kind, self.level, self.random_state)


def add_noise(image: np.ndarray, kind: NoiseKind, level: float, seed: int = 0) -> np.ndarray:
    """Return a noisy copy, which depends only on the arguments' values and so not on any order of work.

    ``level`` is the share of pixels that turn black or white; the standard deviation of added noise, as a
    share of the grey scale; or that of the speckle, which multiplies each pixel.
    """
    digest = hashlib.sha256(f"{image.shape} {kind} {float(level)} {seed}".encode() + image.tobytes()).digest()
    random = np.random.default_rng(int.from_bytes(digest))
    one_a_pixel = image.shape[:2] + (1,) * (image.ndim - 2)
    if kind == "salt_pepper":
        draws = random.random(one_a_pixel, np.float32)
        return np.where(draws < level, (draws < level / 2) * image.dtype.type(255), image)
    if kind == "gaussian":
        noisy = image + np.float32(255 * level) * random.standard_normal(image.shape, np.float32)
    else:
        noisy = image * (1 + np.float32(level) * random.standard_normal(one_a_pixel, np.float32))
    return to_bytes(noisy) if image.dtype == np.uint8 else noisy.clip(0, 255)
