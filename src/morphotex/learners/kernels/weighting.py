"""How much each block's kernel counts in the sum.

The weights start equal and take four multiplicative steps. Stopping there is what keeps them from
overfitting a few dozen samples: blocks of like merit stay alike, while a decisive one can still take over.
"""

import numpy as np

from morphotex.learners.kernels.labels import Labels
from morphotex.learners.kernels.least_squares import RidgeFit

_ALPHA = 0.05
_STEPS, _EVIDENCE_STEPS = 4, 2
_FEWEST_GROUPS, _FEWEST_FOR_EVIDENCE = 6, 20


def _products(kernels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return (kernels.reshape(len(kernels), -1) @ matrix.astype(np.float32).ravel()).astype(np.float64)


def _evidence_factors(kernels: np.ndarray, fit: RidgeFit, weights: np.ndarray) -> np.ndarray:
    """Favour blocks that explain much for their complexity: MacKay's (1992) update, taken twice over."""
    explained, complexity = _products(kernels, fit.dual @ fit.dual.T), _products(kernels, fit.inverse())
    return (np.maximum(explained, 1e-6) / np.maximum(complexity, 1e-6)) ** 2


def _error_factors(kernels: np.ndarray, fit: RidgeFit, weights: np.ndarray) -> np.ndarray:
    """Favour blocks that lower the error on groups that are left out."""
    slopes = _products(kernels, fit.error_gradient())
    return np.exp(np.clip(3 * (weights @ slopes - slopes), -1.5, 1.5))


def learn_weights(kernels: np.ndarray, labels: Labels) -> np.ndarray:
    """Return weights that sum to 1 for float32 (blocks, rows, rows) ``kernels``; equal ones for few groups."""
    weights = np.full(len(kernels), 1 / len(kernels))
    if labels.count_groups(labels.testable) < _FEWEST_GROUPS:
        return weights
    steps = [(_error_factors, kernels, labels)] * _STEPS
    # The evidence takes rows as independent. Given a whole group, it would reward recognising the patient.
    rows = np.unique(labels.group_of * (labels.y.max() + 1) + labels.y, return_index=True)[1]
    if len(rows) >= _FEWEST_FOR_EVIDENCE:
        apart = kernels.take(rows, axis=1).take(rows, axis=2)
        steps[:_EVIDENCE_STEPS] = [(_evidence_factors, apart, labels.balanced_subset(rows))] * _EVIDENCE_STEPS
    for factors, stack, known in steps:
        fit = RidgeFit(np.tensordot(weights.astype(np.float32), stack, 1), known, _ALPHA)
        weights *= factors(stack, fit, weights)
        weights /= weights.sum()
    return weights
