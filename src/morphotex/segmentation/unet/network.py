"""A U-Net of residual blocks (Ronneberger et al. 2015; He et al. 2016), and back-propagation through it."""

from collections import deque
from collections.abc import Sequence
from itertools import product
from typing import Protocol

import numpy as np

from morphotex.segmentation.unet.layers import convolved, folded, input_gradient, unfolded, weight_gradient
from morphotex.segmentation.unet.products import COLUMN_STEP, aligned_zeros

#: A pixel's outputs: the log odds of its being in an object, and its flow down and across.
MAPS = 3
#: The rows and columns of an input are multiples of this.
_STRIDE = 8
#: No output depends on a pixel further away.
_REACH = 72

#: The convolutions' inputs, which the way back needs, last in and first out.
Tape = deque[np.ndarray]


class Layer(Protocol):
    """Maps inputs to outputs, and the gradient for the outputs back to that for the inputs."""

    def forward(self, values: np.ndarray, tape: Tape) -> np.ndarray: ...

    def backward(self, gradient: np.ndarray, tape: Tape) -> np.ndarray: ...


class Network:
    """Three levels, at a half, a quarter and an eighth of the image's size, of 1, 2 and 3 times ``width``.

    The finest level sees and answers for 2 x 2 pixels at once, at a quarter of the cost of one for each.
    """

    def __init__(self, channels: int, width: int) -> None:
        self.convolutions: list[Convolution] = []
        stem = self._convolution(4 * channels, width, 3, rectified=False)
        body = self._level([width, 2 * width, 3 * width])
        self._layers = [stem, *body, self._convolution(width, COLUMN_STEP, 1, gain=0)]

    def initialise(self, random: np.random.Generator) -> None:
        """Draw the first weights (He et al. 2015)."""
        for layer in self.convolutions:
            weights = layer.weights[:-1]
            weights[:] = random.normal(0, layer.gain * np.sqrt(2 / len(weights)), weights.shape)

    def load(self, weights: Sequence[np.ndarray]) -> None:
        """Take the weights of a trained network."""
        for layer, matrix in zip(self.convolutions, weights, strict=True):
            layer.weights[:] = matrix.reshape(layer.weights.shape)

    def predict(self, image: np.ndarray, side: int = 1280) -> np.ndarray:
        """Return the `MAPS` of one image of any size, worked out in blocks of this ``side`` to hold less."""
        rows, columns, _ = image.shape
        padded = np.pad(image, ((0, -rows % _STRIDE), (0, -columns % _STRIDE), (0, 0)), "symmetric")
        maps = np.empty((rows, columns, MAPS), np.float32)
        for row, column in product(range(0, rows, side), range(0, columns, side)):
            top, left = max(row - _REACH, 0), max(column - _REACH, 0)
            seen = self.forward(padded[None, top : row + side + _REACH, left : column + side + _REACH])[0]
            block = maps[row : row + side, column : column + side]
            block[:] = seen[row - top :, column - left :][: block.shape[0], : block.shape[1]]
        return maps

    def forward(self, images: np.ndarray, tape: Tape | None = None) -> np.ndarray:
        """Return the `MAPS` of (images, rows, columns, channels); give a ``tape`` to go `backward` later."""
        outputs = _forward(self._layers, folded(images), deque(maxlen=0) if tape is None else tape)
        return unfolded(outputs[..., : 4 * MAPS])

    def backward(self, gradient: np.ndarray, tape: Tape) -> None:
        """Set each convolution's ``gradient``, given that for the maps."""
        used = folded(gradient)
        padded = np.zeros((*used.shape[:3], COLUMN_STEP), np.float32)
        padded[..., : 4 * MAPS] = used
        _backward(self._layers, padded, tape)

    def _level(self, widths: list[int]) -> list[Layer]:
        width, *below = widths
        layers: list[Layer] = [self._block(width)]
        if below:
            down, inner = self._convolution(4 * width, below[0], 1), self._level(below)
            up = self._convolution(below[0], width, 1, gain=0.5)
            layers.append(Residual([Fold(), down, *inner, up, Enlarge()]))
        return [*layers, self._block(width)]

    def _block(self, width: int) -> Layer:
        # A block that starts as the identity trains with no batch normalisation (Zhang et al. 2019).
        return Residual([self._convolution(width, width, 3), self._convolution(width, width, 3, gain=0)])

    def _convolution(
        self, inputs: int, outputs: int, side: int, gain: float = 1, rectified: bool = True
    ) -> Layer:
        self.convolutions.append(
            Convolution(aligned_zeros(side * side * inputs + 1, outputs), gain, rectified)
        )
        return self.convolutions[-1]


class Convolution:
    """A rectifier and then a convolution. Only the first has no rectifier, and it passes nothing back."""

    gradient: np.ndarray

    def __init__(self, weights: np.ndarray, gain: float, rectified: bool) -> None:
        self.weights, self.gain, self._floor = weights, gain, 0.0 if rectified else -np.inf

    def forward(self, values: np.ndarray, tape: Tape) -> np.ndarray:
        tape.append(values)
        return convolved(values, self.weights, self._floor)

    def backward(self, gradient: np.ndarray, tape: Tape) -> np.ndarray:
        values = tape.pop()
        self.gradient = weight_gradient(values, len(self.weights), self._floor, gradient)
        return input_gradient(values, self.weights, gradient) if self._floor == 0 else np.empty(0)


class Residual:
    """Adds a branch of layers to its own input."""

    def __init__(self, branch: Sequence[Layer]) -> None:
        self._branch = branch

    def forward(self, values: np.ndarray, tape: Tape) -> np.ndarray:
        outputs = _forward(self._branch, values, tape)
        return np.add(outputs, values, out=outputs)

    def backward(self, gradient: np.ndarray, tape: Tape) -> np.ndarray:
        passed = _backward(self._branch, gradient, tape)
        return np.add(passed, gradient, out=passed)


class Fold:
    """Halves the rows and columns, and loses nothing."""

    def forward(self, values: np.ndarray, tape: Tape) -> np.ndarray:
        return folded(values)

    def backward(self, gradient: np.ndarray, tape: Tape) -> np.ndarray:
        return unfolded(gradient)


class Enlarge:
    """Doubles the rows and columns by repeating them."""

    def forward(self, values: np.ndarray, tape: Tape) -> np.ndarray:
        return values.repeat(2, axis=2).repeat(2, axis=1)

    def backward(self, gradient: np.ndarray, tape: Tape) -> np.ndarray:
        pairs = gradient[:, ::2] + gradient[:, 1::2]
        return pairs[:, :, ::2] + pairs[:, :, 1::2]


def _forward(layers: Sequence[Layer], values: np.ndarray, tape: Tape) -> np.ndarray:
    for layer in layers:
        values = layer.forward(values, tape)
    return values


def _backward(layers: Sequence[Layer], gradient: np.ndarray, tape: Tape) -> np.ndarray:
    for layer in reversed(layers):
        gradient = layer.backward(gradient, tape)
    return gradient
