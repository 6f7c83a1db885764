"""The loss, the optimiser and the loop that train the network."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from morphotex.jit import kernel
from morphotex.segmentation.matching import f1, match
from morphotex.segmentation.morphology import border_of
from morphotex.segmentation.unet.flows import flows_of, objects_in
from morphotex.segmentation.unet.network import Network, Tape
from morphotex.segmentation.unet.products import product

_BATCH = 4
_RATE = 0.01
_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.1
_WARM_UP = 20
#: The rate falls to zero over this last share of the steps.
_DECAY = 0.7
#: Against the cross-entropy. Parting objects is harder to learn than finding them.
_FLOW_WEIGHT = 6
# Training may end early once so many crops reach this F1, with at least so many objects found.
_RECENT_CROPS = 200
_SOLVED_F1 = 0.95
_SOLVED_OBJECTS = 50


def train(network: Network, draw: Callable[[], Sequence[np.ndarray]], steps: int, may_end_early: bool) -> int:
    """Train on the crops, labels and pixels' weights that ``draw`` gives, and return the steps taken.

    With ``may_end_early``, once it finds nearly every object of its recent crops, it takes only half as
    many steps again.
    """
    velocities = [np.zeros_like(layer.weights) for layer in network.convolutions]
    tape: Tape = deque()
    tallies: deque[np.ndarray] = deque(maxlen=_RECENT_CROPS)
    # The rate falls in a straight line to zero at the last step.
    step, slope = 0, 1 / (_DECAY * steps)
    while step < steps:
        images, labels, weights = map(np.stack, zip(*[draw() for _ in range(_BATCH)], strict=True))
        maps = network.forward(images, tape)
        network.backward(loss_gradient(maps, labels, weights), tape)
        share = min((step + 1) / _WARM_UP, 1, slope * (steps - step))
        _update(network, velocities, _RATE * share)
        step += 1
        if may_end_early and 3 * step < 2 * steps:
            tallies.extend(map(_tally, maps[:2], labels[:2]))
            if step % 25 == 0 and len(tallies) == _RECENT_CROPS and _is_solved(tallies):
                steps, slope = step + step // 2, share / (step // 2)
    return steps


def _update(network: Network, velocities: list[np.ndarray], rate: float) -> None:
    """Take a step of Muon (Jordan et al. 2024): Nesterov momentum, made orthogonal in each layer."""
    for layer, velocity in zip(network.convolutions, velocities, strict=True):
        velocity *= _MOMENTUM
        velocity += layer.gradient
        layer.weights *= 1 - rate * _WEIGHT_DECAY
        layer.weights -= rate * orthogonalised(layer.gradient + _MOMENTUM * velocity)


def _is_solved(tallies: Sequence[np.ndarray]) -> bool:
    return sum(pairs for pairs, *_ in tallies) >= _SOLVED_OBJECTS and f1(tallies) >= _SOLVED_F1


def _tally(maps: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Score the objects that the edge of the crop does not cut."""
    cut = np.isin(labels, border_of(labels)) & (labels > 0)
    return match(objects_in(maps), np.where(cut, -1, labels)).tally()


def loss_gradient(maps: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the gradient of the pixels' cross-entropy plus the squared error of the objects' flows."""
    inside, flows = labels > 0, np.stack([flows_of(each) for each in labels])
    gradient = np.empty_like(maps)
    gradient[..., 0] = (expit(maps[..., 0]) - inside) * weights
    gradient[..., 1:] = (maps[..., 1:] - flows) * (_FLOW_WEIGHT * weights * inside)[..., None]
    return gradient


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
