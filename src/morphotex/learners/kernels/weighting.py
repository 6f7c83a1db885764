"""How much each block's kernel counts in the sum."""

from collections.abc import Callable

import numpy as np

from morphotex.learners.kernels.least_squares import Labels, LeaveGroupOut

_ALPHA = 0.1
_POWERS = (2, 4, 8, 16)
_FEWEST_GROUPS = 10


def learn_weights(
    kernel: Callable[[np.ndarray], np.ndarray], equal: np.ndarray, labels: Labels
) -> np.ndarray:
    """Return block weights that sum to 1. ``kernel(weights)`` is the square kernel matrix of the rows."""
    judge = LeaveGroupOut(labels)
    if len(np.unique(judge.group_of[judge.testable])) < _FEWEST_GROUPS:
        return equal

    def errors(weights: np.ndarray) -> np.ndarray:
        return judge.errors(judge.fit(kernel(weights), _ALPHA)[1])

    alone = np.full(len(equal), np.inf)
    for block in np.flatnonzero(equal):
        alone[block] = errors(np.eye(len(equal))[block]).sum()
    best, best_errors = equal, errors(equal)
    for power in _POWERS:
        weights = (alone.min() / alone) ** power
        weights /= weights.sum()
        trial = errors(weights)
        gains = best_errors - trial
        if gains.sum() > np.sqrt(len(gains)) * gains.std():
            best, best_errors = weights, trial
    return best
