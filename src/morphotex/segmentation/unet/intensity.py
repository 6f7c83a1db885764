"""Put fields of any exposure on one scale, on which the ground is 0 and the objects reach about 1."""

from typing import NamedTuple

import numpy as np

from morphotex.segmentation.morphology import side_of

_SAMPLED_SIDE = 400
#: However clean the training fields are, objects this many times the noise are stretched in full.
_CLEAR_OF_NOISE = 50


class Levels(NamedTuple):
    """A field's ground in each channel, and the signed contrast of its objects."""

    ground: np.ndarray
    contrast: float

    def applied(self, image: np.ndarray) -> np.ndarray:
        """Return ``float32`` (rows, columns, channels) on the common scale."""
        return (np.atleast_3d(image) - self.ground) / np.float32(self.contrast)


def levels(image: np.ndarray, dark: bool, least_contrast: float) -> Levels:
    """Measure a field. What stands out from its ground sets the contrast, be that one object or a thousand.

    ``least_contrast``, in the unit of `relative_contrast`, keeps an empty field from being stretched.
    """
    ground, signal, unit = _measured(image, dark)
    least = max(least_contrast * unit, 1e-4)
    clear = signal[signal > least / 2]
    contrast = max(float(np.quantile(clear, 0.9)) if len(clear) else 0, least)
    return Levels(ground, -contrast if dark else contrast)


def relative_contrast(image: np.ndarray, labels: np.ndarray, dark: bool) -> float:
    """Return the objects' contrast: dark ones' as a share of the light, bright ones' against the noise."""
    ground, _, unit = _measured(image, dark)
    inside = np.atleast_3d(image)[labels > 0]
    contrast = np.quantile(np.abs(inside[:: len(inside) // _SAMPLED_SIDE**2 + 1] - ground).max(axis=1), 0.9)
    return min(float(contrast) / max(unit, 1e-6), 2 * _CLEAR_OF_NOISE)


def is_dark(image: np.ndarray, labels: np.ndarray) -> bool:
    """Say whether the objects are darker than the ground."""
    return bool((labels == 0).any() and image[labels > 0].mean() < image[labels == 0].mean())


def compressed(values: np.ndarray) -> np.ndarray:
    """Return the network's input: linear near the ground, and logarithmic in what is far brighter."""
    return np.arcsinh(3 * values) - np.float32(0.7)


def _measured(image: np.ndarray, dark: bool) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the ground, how far some pixels stand out from it, and the unit of `relative_contrast`."""
    step = int(side_of(image) / _SAMPLED_SIDE) + 1
    planes = np.ascontiguousarray(np.atleast_3d(image)[::step, ::step].transpose(2, 0, 1), np.float32)
    ground = np.quantile(planes, 0.99 if dark else 0.01, axis=(1, 2)).astype(np.float32)
    if dark:
        return ground, (ground[:, None, None] - planes).max(axis=0), float(ground.max())
    signal = (planes - ground[:, None, None]).max(axis=0)
    noise = float(np.median(np.abs(np.diff(signal.ravel(), append=0))))
    return ground, signal, max(noise, 0.5 if image.dtype == np.uint8 else 0)
