"""What every network offers, whatever runs it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from morphotex.descriptors.networks.weights import Weights

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["float32", "int8"]

PROCESSING = "preprocessor_config.json"
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


class Network:
    """A loaded network, shared by every descriptor and thread that names it.

    Attributes
    ----------
    architecture : str
        As its config names it, such as "dinov2" or "resnet".
    shape : (int, int)
        The rows and columns of the pictures that it takes.
    width : int
        The length of an embedding.
    """

    needs_torch: ClassVar[bool] = False

    weights: Weights
    architecture: str
    shape: tuple[int, int]
    width: int

    def embed(self, picture: np.ndarray) -> np.ndarray:
        """Return the embedding of a ``uint8`` RGB picture of `shape`."""
        raise NotImplementedError

    def format_1_digests(self) -> Iterator[str]:
        """Yield the hashes that a model of format 1 may hold for these weights."""
        return iter(())


class Normalisation:
    """Scales bytes as the `PROCESSING` file in a network's ``folder`` says, or else as for ImageNet.

    With ``legacy`` only the file's mean and deviation count, as in models of format 1.
    """

    def __init__(self, folder: Path, *, legacy: bool = False) -> None:
        stated = json.loads(file.read_bytes()) if (file := folder / PROCESSING).exists() else {}
        switches = {} if legacy else stated
        mean, spread = (np.array(stated.get(key) or usual, np.float32) for key, usual in _IMAGENET.items())
        if not switches.get("do_normalize", True):
            mean, spread = np.zeros_like(mean), np.ones_like(spread)
        unit = 1 / switches.get("rescale_factor", 1 / 255) if switches.get("do_rescale", True) else 1
        self._mean, self._spread = mean * unit, spread * unit

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        """Return ``float32`` values of pictures whose channels are last."""
        return (pictures - self._mean) / self._spread


def pooled(states: np.ndarray, class_tokens: int = 1, other_tokens: int = 0) -> np.ndarray:
    """Return the class token, if any, and the mean patch of (tokens, width) ``states``."""
    return np.concatenate([*states[:class_tokens], states[class_tokens + other_tokens :].mean(axis=0)])
