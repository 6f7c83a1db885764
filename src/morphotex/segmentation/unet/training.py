"""The loss, the optimiser and the loop that train the network."""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from morphotex.jit import kernel
from morphotex.segmentation.unet.flows import flows_of
from morphotex.segmentation.unet.network import Network, Tape
from morphotex.segmentation.unet.products import product

_BATCH = 6
_RATE = 0.02
_MOMENTUM = 0.9
_WARM_UP = 20
#: The rate falls to zero over this last share of the steps.
_DECAY = 0.7
_FLOW_WEIGHT = 2
#: The pixels of an object under this area weigh more, up to a limit, since every object counts alike.
_SMALL_AREA = 300
_MOST_WEIGHT = 5


def train(network: Network, draw: Callable[[], tuple[np.ndarray, np.ndarray]], steps: int) -> None:
    """Train on the crops and labels that ``draw`` gives.

    The optimiser is Muon (Jordan et al. 2024): Nesterov momentum, made orthogonal in each layer.
    """
    velocities = [np.zeros_like(layer.weights) for layer in network.convolutions]
    tape: Tape = deque()
    for step in range(steps):
        images, labels = map(np.stack, zip(*[draw() for _ in range(_BATCH)], strict=True))
        network.backward(loss_gradient(network.forward(images, tape), labels), tape)
        rate = _RATE * min((step + 1) / _WARM_UP, 1, (1 - step / steps) / _DECAY)
        for layer, velocity in zip(network.convolutions, velocities, strict=True):
            velocity *= _MOMENTUM
            velocity += layer.gradient
            layer.weights -= rate * orthogonalised(layer.gradient + _MOMENTUM * velocity)


def loss_gradient(maps: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the gradient of the pixels' cross-entropy plus the squared error of the objects' flows."""
    gradient = np.empty_like(maps)
    for out, given, true in zip(gradient, maps, labels, strict=True):
        inside, weights = true > 0, pixel_weights(true)
        out[..., 0] = (expit(given[..., 0]) - inside) * weights
        out[..., 1:] = (given[..., 1:] - flows_of(true)) * (_FLOW_WEIGHT * weights * inside)[..., None]
    return gradient


def pixel_weights(labels: np.ndarray) -> np.ndarray:
    """Return each pixel's weight in the loss; an ignored one, which is -1, has none."""
    areas = np.bincount(labels.ravel() + 1, minlength=2)
    weights = np.sqrt(_SMALL_AREA / np.maximum(areas, 1)).clip(1, _MOST_WEIGHT).astype(np.float32)
    weights[:2] = 0, 1
    return weights.take(labels + 1)


@kernel
def orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Bring the singular values near 1 by five Newton-Schulz steps, worked on the small Gram matrix."""
    gram = product(matrix, matrix, True)
    norm = np.sqrt(np.trace(gram)) + 1e-12
    transform = np.eye(len(gram), dtype=np.float32) * np.float32(1 / norm)
    gram *= np.float32(1 / norm**2)
    for _ in range(5):
        factor = np.float32(2.0315) * product(gram, gram, False) - np.float32(4.775) * gram
        for index in range(len(factor)):
            factor[index, index] += 3.4445
        transform = product(transform, factor, False)
        gram = product(product(factor, gram, False), factor, False)
    return product(matrix, transform, False)
