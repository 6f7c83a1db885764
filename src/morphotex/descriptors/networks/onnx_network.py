"""A user's own image model, in an ONNX file."""

from math import isqrt
from pathlib import Path

import numpy as np
import onnx

from morphotex.descriptors.networks.base import Device, Network, Normalisation, pooled
from morphotex.descriptors.networks.runtime import open_session
from morphotex.descriptors.networks.weights import Weights

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
_CHANNELS = (1, 3)


class OnnxNetwork(Network):
    """Its one input is a batch of grey or RGB pictures, with channels first or last.

    Its first output is a vector, tokens, or maps whose channels lie where the input's do. Sides that the
    file leaves open are ``size``.
    """

    architecture = "ONNX"

    def __init__(self, file: Path, size: int, device: Device) -> None:
        self.weights = Weights([file, *_external_data(file)])
        self._session, self._normalised = open_session(file, device), Normalisation(file.parent)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _TYPES:
            taken = ", ".join(f"'{each.name}' of {each.type} {each.shape}" for each in inputs)
            raise ValueError(f"It takes {taken}, not one batch of pictures")
        self._input, self._output = inputs[0], self._session.get_outputs()[0].name
        batch, *sides = (side if isinstance(side, int) and side > 0 else None for side in self._input.shape)
        self._channel_axis = 2 if sides[2] in _CHANNELS and sides[0] not in _CHANNELS else 0
        self._batch, self._is_grey = batch or 1, sides.pop(self._channel_axis) == 1
        self.shape = (sides[0] or size, sides[1] or size)
        noise = np.random.default_rng(0).integers(0, 256, (*self.shape, 3), np.uint8)
        self.width = len(first := self.embed(noise))
        if not np.allclose(first, self.embed(noise), atol=1e-3):
            raise ValueError("It answers differently each time, or with NaN")

    def embed(self, picture: np.ndarray) -> np.ndarray:
        kind = _TYPES[self._input.type]
        pixels = picture if kind is np.uint8 else self._normalised(picture)
        pixels = pixels.mean(axis=2, keepdims=True) if self._is_grey else pixels
        # A file may fix its batch size. Copies fill it, so that no other image can sway the answer.
        batch = np.stack([np.moveaxis(pixels, 2, self._channel_axis).astype(kind)] * self._batch)
        states = self._session.run([self._output], {self._input.name: batch})[0][0].astype(np.float32)
        if states.ndim == 3:
            return np.moveaxis(states, self._channel_axis, 0).mean(axis=(1, 2))
        if states.ndim == 2:
            return pooled(states, class_tokens=int(isqrt(len(states)) ** 2 != len(states)))
        return states.ravel()


def _external_data(file: Path) -> list[Path]:
    """Return the files beside a model that hold its large tensors."""
    tensors = onnx.load(file, load_external_data=False).graph.initializer
    names = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    return [file.parent / name for name in sorted(names)]
