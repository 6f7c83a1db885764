"""The embedding of a frozen vision network."""

import threading
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.networks import Network, load_network
from morphotex.errors import ConfigError
from morphotex.pixels import foreground, to_bytes, to_rgb

DINOV2_SMALL = "facebook/dinov2-small"
_LOADING = threading.Lock()


@dataclass(eq=False, repr=False)
class DeepEmbedding(Descriptor):
    """A network's class token, if it has one, and the mean of its last layer over the image.

    It needs the ``deep`` extra. The image is squashed to a square, so its own size is lost.

    Parameters
    ----------
    model : str
        A name on the Hugging Face hub, which is downloaded once, or a folder written by ``save_pretrained``.
        The weights must be safetensors; code that comes with a model is never run.
    size : int
        The side of the square that the network sees.
    device : {"auto", "cpu", "cuda", "mps"}
        "auto" takes a GPU when torch finds one.
    masks : bool
        Whether every image comes with a mask, which the network is then shown as a second picture. A
        pipeline sets this itself.
    legacy : bool
        Set for models of format 1, which took any first token for the class token, and always normalised.
    """

    model: str = DINOV2_SMALL
    size: Annotated[int, Field(ge=28, le=1024)] = 224
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    masks: bool = False
    legacy: bool = False

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        if not self.masks:
            return self._embedded(image)
        if mask is None:
            raise ConfigError("This embedding was made with masks=True, so each image needs its mask.")
        codes = mask * foreground(mask)
        drawn = codes * np.uint8(255 // max(codes.max(), 1))
        return np.concatenate([self._embedded(image), self._embedded(drawn)])

    def columns(self) -> Columns:
        names = ("deep", "deep_mask") if self.masks else ("deep",)
        return [column for name in names for column in block(name, "vector", range(self.network().width))]

    def fingerprint(self) -> str:
        return self.network().weights.digest

    def has_weights(self, fingerprint: str) -> bool:
        return super().has_weights(fingerprint) or fingerprint in self.network().format_1_digests()

    def network(self) -> Network:
        """Return the loaded network."""
        with _LOADING:
            return load_network(self.model, self.size, self.device, self.legacy)

    def _embedded(self, image: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(to_rgb(to_bytes(image)))
        return self.network().embed(np.asarray(picture.resize((self.size,) * 2, Image.Resampling.BICUBIC)))
