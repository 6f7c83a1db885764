"""Make a classifier's probabilities mean what they say, without changing which class it names."""

import numpy as np

from morphotex.learners.balance import row_weights
from morphotex.learners.temperature import fit_temperature, tempered

_LEAST_PROBABILITY = 1e-12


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


def _logarithms(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
