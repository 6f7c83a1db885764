"""DINOv2, run by ONNX Runtime from its published files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from morphotex.descriptors.networks.base import Device, Network, Normalisation, Precision, pooled
from morphotex.descriptors.networks.dinov2_graph import dinov2_graph
from morphotex.descriptors.networks.runtime import open_session
from morphotex.descriptors.networks.weights import Weights

#: Before the names of the tensors, in a file that also holds a task's head.
_PREFIX = "dinov2."


class Dinov2(Network):
    """Gives the tokens at ``levels`` evenly spaced ``depths``, of which the last is the last layer."""

    architecture = "dinov2"

    def __init__(
        self,
        weights: Weights,
        config: Mapping[str, Any],
        size: int,
        device: Device,
        precision: Precision,
        levels: int,
        *,
        legacy: bool,
    ) -> None:
        self.weights, self.shape, self.width = weights, (size, size), 2 * config["hidden_size"]
        layers = config["num_hidden_layers"]
        self.depths: Sequence[int] = sorted({-(-layers * level // levels) for level in range(1, levels + 1)})
        self._normalised = Normalisation(weights.folder, legacy=legacy)
        quantised = precision == "int8"
        try:
            graph = dinov2_graph(weights.tensors(_PREFIX), config, size, self.depths, quantised=quantised)
        except KeyError as error:
            raise OSError(f"Its file lacks {error.args[0]}") from error
        self._session = open_session(graph, "cpu" if quantised else device)
        self._batches = len(self._session.get_providers()) > 1

    @staticmethod
    def reads(config: Mapping[str, Any]) -> bool:
        """Say whether a config is of the plain form of the small, base and large networks."""
        plain = {"model_type": "dinov2", "hidden_act": "gelu", "use_swiglu_ffn": False, "qkv_bias": True}
        return plain.items() <= config.items()

    def tokens(self, views: np.ndarray) -> np.ndarray:
        """Return (depths, views, 1 + patches, width) tokens of ``uint8`` RGB pictures."""
        pixels = np.ascontiguousarray(self._normalised(views).transpose(0, 3, 1, 2))
        # A CPU is fastest with one view in its cache, and 8-bit layers would scale a whole batch as one.
        batches = [pixels] if self._batches else pixels[:, None]
        return np.concatenate([self._session.run(None, {"pixels": batch}) for batch in batches], axis=1)

    def embed(self, picture: np.ndarray) -> np.ndarray:
        return pooled(self.tokens(picture[None])[-1, 0])

    def format_1_digests(self) -> Iterator[str]:
        return self.weights.format_1_digests(_PREFIX)
