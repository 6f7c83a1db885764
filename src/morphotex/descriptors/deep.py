"""The embedding of a frozen vision network."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.networks.base import Device, Network, Precision
from morphotex.descriptors.networks.hub import DINOV2_SMALL
from morphotex.descriptors.networks.loading import load_network
from morphotex.errors import ConfigError
from morphotex.pixels import foreground, to_bytes, to_rgb


class Pretrained(Descriptor):
    """A descriptor on the frozen network ``model``, whose weights a saved model pins."""

    model: str

    def network(self) -> Network:
        """Return the loaded network."""
        raise NotImplementedError

    def fingerprint(self) -> str:
        return self.network().weights.digest

    def has_weights(self, fingerprint: str) -> bool:
        return super().has_weights(fingerprint) or fingerprint in self.network().format_1_digests()

    def _squashed(self, image: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(to_rgb(to_bytes(image)))
        return np.asarray(picture.resize(self.network().shape[::-1], Image.Resampling.BICUBIC))


@dataclass(eq=False, repr=False)
class DeepEmbedding(Pretrained):
    """A network's class token, if it has one, and the mean of its last layer over the image.

    The image is squashed to a square, so its own size is lost.

    Parameters
    ----------
    model : str
        A name on the Hugging Face hub, which is downloaded once, a folder written by ``save_pretrained``,
        or an ``.onnx`` file. A hub model other than DINOv2 needs the ``deep`` extra. Its weights must be
        safetensors, and code that comes with it is never run.
    size : int
        The side of the square that the network sees.
    device : {"auto", "cpu", "cuda", "mps"}
        "auto" takes a GPU when the runtime finds one.
    masks : bool
        Whether every image comes with a mask, which the network is then shown as a second picture. A
        pipeline sets this itself.
    legacy : bool
        Set for models of format 1, which took any first token for the class token, and always normalised.
    precision : {"float32", "int8"}
        Of DINOv2's weights. "int8" is faster, but its features differ a little between processors.
    """

    model: str = DINOV2_SMALL
    size: Annotated[int, Field(ge=28, le=1024)] = 224
    device: Device = "auto"
    masks: bool = False
    legacy: bool = False
    precision: Precision = "float32"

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

    def network(self) -> Network:
        return load_network(self.model, self.size, self.device, self.precision, legacy=self.legacy)

    def _embedded(self, image: np.ndarray) -> np.ndarray:
        return self.network().embed(self._squashed(image))
