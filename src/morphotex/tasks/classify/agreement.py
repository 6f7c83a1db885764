"""How far two sets of answers agree beyond chance."""

import numpy as np
from numpy.typing import ArrayLike

from morphotex.study.intervals import Extremes, estimates
from morphotex.study.metric import Metric


def cohen_kappa(first: np.ndarray, second: np.ndarray, groups: ArrayLike) -> Metric:
    """Return Cohen's kappa. For its interval, pseudo-groups disagree and then agree."""
    classes, codes = np.unique([first, second], return_inverse=True)
    own, other = np.eye(len(classes))[codes.reshape(2, -1)]
    agreed, right = (own * other).sum(axis=1), np.eye(len(classes))[own.any(axis=0)]

    def kappa(weights: np.ndarray, pseudo: np.ndarray, answers: np.ndarray) -> np.ndarray:
        rows, columns = weights @ own + pseudo @ right, weights @ other + pseudo @ answers
        total, expected = rows.sum(axis=1), (rows * columns).sum(axis=1)
        observed = weights @ agreed + pseudo @ (right * answers).sum(axis=1)
        return (observed * total - expected) / (total**2 - expected)

    def bounds(weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
        wrong = (1 - right) / (len(classes) - 1)
        return {"kappa": (kappa(weights, pseudo, wrong), kappa(weights, pseudo, right))}

    return estimates(bounds, first, groups, {"kappa": 0})["kappa"]
