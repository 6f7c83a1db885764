"""How much each block's kernel counts in the sum.

A free weight for each block would overfit a few dozen samples, so only one number is chosen. Each block is
scored alone, by kernel ridge with each group left out in turn, and weighs ``error ** -power``. The lowest
power keeps blocks of like merit nearly equal. A higher one, which lets a decisive block take over, has to
earn its place by more than a standard error.
"""

from collections.abc import Callable

import numpy as np

from morphotex.learners.kernels.least_squares import Labels, LeaveGroupOut

_ALPHA = 0.1
_POWERS = (2, 4, 8, 16)
_FEWEST_GROUPS = 6


def learn_weights(
    kernel: Callable[[np.ndarray], np.ndarray], equal: np.ndarray, labels: Labels
) -> np.ndarray:
    """Return block weights that sum to 1, or ``equal`` if too few groups can be left out.

    ``kernel(weights)`` is the square kernel matrix of the rows. A block that is 0 in ``equal`` stays 0.
    """
    judge = LeaveGroupOut(labels)
    if len(np.unique(judge.group_of[judge.testable])) < _FEWEST_GROUPS:
        return equal

    def errors(weights: np.ndarray) -> np.ndarray:
        return judge.errors(judge.fit(kernel(weights), _ALPHA)[1])

    alone = np.array([errors(only).sum() if equal @ only else np.inf for only in np.eye(len(equal))])
    best, *sharper = [merit / merit.sum() for merit in ((alone.min() / alone) ** p for p in _POWERS)]
    best_errors = errors(best)
    for weights in sharper:
        trial = errors(weights)
        gains = best_errors - trial
        if gains.sum() > np.sqrt(len(gains)) * gains.std():
            best, best_errors = weights, trial
    return best
