"""How much the images and the columns each count, judged on training samples that were held out."""

from collections.abc import Callable

import numpy as np

#: The deviation of the weights' prior. It is centred on 1, which is right for independent evidence.
_PRIOR_DEVIATION = 0.5
_LARGEST_WEIGHT = 2.0
#: Both count only if they beat the better alone by this many standard errors.
_MARGIN = 1.0
_FEWEST_GROUPS = 10


def fusion_weights(losses: Callable[[np.ndarray], np.ndarray], groups: np.ndarray) -> np.ndarray:
    """Return the two weights, given each sample's negative log likelihood under any.

    One that adds nothing gets exactly 0, so that its noise cannot cost the other any accuracy.
    """
    from scipy.optimize import minimize

    names, group_of = np.unique(groups, return_inverse=True)
    if len(names) < _FEWEST_GROUPS:
        return np.ones(2)

    def objective(weights: np.ndarray) -> float:
        prior = np.square(weights - 1).sum() / (2 * _PRIOR_DEVIATION**2)
        return float(losses(weights).mean() * len(names) + prior)

    both = minimize(objective, np.ones(2), method="L-BFGS-B", bounds=[(0, _LARGEST_WEIGHT)] * 2).x
    alone = min(np.eye(2), key=lambda weights: losses(weights).sum())
    gains = np.bincount(group_of, losses(alone) - losses(both))
    return both if gains.sum() > _MARGIN * np.sqrt(len(gains)) * gains.std() else alone
