"""Make a classifier's probabilities mean what they say."""

from collections.abc import Sequence

import numpy as np

from morphotex.learners.balance import row_weights
from morphotex.learners.temperature import fit_temperature, tempered

_LEAST_PROBABILITY = 1e-12
_LOG_SLOPE_LIMIT = np.log(20)


def temperature(probabilities: np.ndarray, truth: np.ndarray, *, balanced: bool) -> float:
    """Return the temperature that suits held-out probabilities; if ``balanced``, classes weigh equally."""
    weights = row_weights(truth) if balanced and len(truth) else None
    return fit_temperature(_logarithms(probabilities), truth, weights)


def calibrated(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Soften or sharpen (samples, classes) probabilities. The most probable class stays so."""
    if temperature == 1:
        return probabilities
    adjusted = tempered(_logarithms(probabilities), temperature)
    # Rounding can turn the narrowest lead into a tie.
    leaders = probabilities.argmax(axis=1)
    tied = np.flatnonzero(adjusted.argmax(axis=1) != leaders)
    adjusted[tied, leaders[tied]] = np.nextafter(adjusted[tied].max(axis=1), 1)
    return adjusted


def fit_correction(
    probabilities: np.ndarray, truth: np.ndarray, shares: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the slope and class biases that turn held-out log probabilities into log likelihoods.

    This is bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar 2020). Weighting takes only
    a part of the training ``shares`` out of a classifier, and what is left would be counted twice. So the
    prior's width is the spread of those shares, and classes of equal size need no correction.
    """
    from scipy.optimize import minimize

    width, scores = float(np.log(shares).std()), _logarithms(probabilities)
    if width < 1e-9 or not len(truth):
        return 1.0, np.zeros(len(shares))
    sizes = np.bincount(truth, minlength=len(shares))
    # One pseudo-error for each class (Platt 1999), so that a few right answers do not buy certainty.
    own = np.eye(len(shares))[truth]
    targets = own + (1 - own * len(shares)) / (len(shares) - 1) / (sizes[truth, None] + 2)
    scores -= scores.mean(axis=1, keepdims=True)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        sloped = np.exp(point[0]) * scores
        fitted = tempered(sloped + point[1:] + np.log(targets.sum(axis=0)), 1)
        gradient = np.append(np.vdot(fitted - targets, sloped), (fitted - targets).sum(axis=0))
        return point @ point / width**2 / 2 - np.vdot(
            targets, np.log(fitted + 1e-300)
        ), gradient + point / width**2

    bounds = [(-_LOG_SLOPE_LIMIT, _LOG_SLOPE_LIMIT)] + [(None, None)] * len(shares)
    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(np.exp(best[0])), best[1:]


def shifted(probabilities: np.ndarray, offsets: np.ndarray, slope: float = 1.0) -> np.ndarray:
    """Return the probabilities whose logarithms are ``slope`` times these, plus each class's offset."""
    return tempered(slope * _logarithms(probabilities) + offsets, 1)


def product(factors: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Return the normalised product of several probabilities, each to the power of its weight."""
    return tempered(np.tensordot(weights, _logarithms(np.array(factors)), 1), 1)


def log_odds(probabilities: np.ndarray, column: int) -> np.ndarray:
    """Return those of one class against the rest."""
    rest = np.delete(probabilities, column, axis=1).sum(axis=1)
    return _logarithms(probabilities[:, column]) - _logarithms(rest)


def _logarithms(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
