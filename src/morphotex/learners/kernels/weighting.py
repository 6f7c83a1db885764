"""How much each block's kernel counts in the sum.

The weights start equal and take two multiplicative steps up the evidence, then two down the error on groups
that are left out. A decisive block can take over in that time, but a few dozen samples cannot be fitted
closely. Last, the weights are drawn back towards equal if the evidence rose by little more than chance.
"""

import numpy as np

from morphotex.learners.kernels.labels import Labels
from morphotex.learners.kernels.least_squares import RidgeFit

_ALPHA = 0.05
_STEPS = 2
FEWEST_GROUPS = 6
#: The log evidence that one free weight is taken to gain by chance. It would be a half for independent
#: blocks, but the blocks of one image have much in common.
_CHANCE_GAIN = 1 / 8


def _fit(kernels: np.ndarray, weights: np.ndarray, labels: Labels) -> RidgeFit:
    return RidgeFit(np.tensordot(weights.astype(np.float32), kernels, 1), labels, _ALPHA)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()


def _products(kernels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return (kernels.reshape(len(kernels), -1) @ matrix.astype(np.float32).ravel()).astype(np.float64)


def _evidence_factors(kernels: np.ndarray, fit: RidgeFit) -> np.ndarray:
    """Favour blocks that explain much for their complexity: MacKay's (1992) update, taken twice over."""
    explained, complexity = _products(kernels, fit.dual @ fit.dual.T), _products(kernels, fit.inverse())
    return (np.maximum(explained, 1e-6) / np.maximum(complexity, 1e-6)) ** 2


def _error_factors(kernels: np.ndarray, fit: RidgeFit, weights: np.ndarray) -> np.ndarray:
    """Favour blocks that lower the error on groups that are left out."""
    slopes = _products(kernels, fit.error_gradient())
    return np.exp(np.clip(3 * (weights @ slopes - slopes), -1.5, 1.5))


def learn_weights(kernels: np.ndarray, labels: Labels) -> np.ndarray:
    """Return weights that sum to 1 for float32 (blocks, rows, rows) ``kernels``; equal for few groups."""
    weights = np.full(len(kernels), 1 / len(kernels))
    if labels.count_groups(labels.testable) < FEWEST_GROUPS or not np.ptp(labels.targets):
        return weights
    # The evidence takes rows as independent. Given a whole group, it would reward recognising the patient.
    rows = np.unique(labels.group_of * (labels.y.max() + 1) + labels.y, return_index=True)[1]
    apart, known = kernels.take(rows, axis=1).take(rows, axis=2), labels.balanced_subset(rows)
    fit = _fit(apart, weights, known)
    at_equal = fit.log_evidence()
    for _ in range(_STEPS):
        weights = _normalised(weights * _evidence_factors(apart, fit))
        fit = _fit(apart, weights, known)
    gain, chance = fit.log_evidence() - at_equal, _CHANCE_GAIN * (len(kernels) - 1)
    for _ in range(_STEPS):
        weights = _normalised(weights * _error_factors(kernels, _fit(kernels, weights, labels), weights))
    return _normalised(weights ** (1 - chance / max(gain, chance)))  # As James and Stein (1961) shrink.
