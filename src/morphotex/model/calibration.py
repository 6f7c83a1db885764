"""Make a classifier's probabilities mean what they say, without changing which class it names."""

import numpy as np

from morphotex.folds import inner_splits
from morphotex.learners.balance import row_weights
from morphotex.learners.base import Holdout, fit_told
from morphotex.learners.temperature import fit_temperature, tempered
from morphotex.model.features import FeatureStore
from morphotex.model.front import Front, build_classifier
from morphotex.model.recipe import Recipe

_LEAST_PROBABILITY = 1e-12
#: One number is fitted well enough on this many rows of each class.
ENOUGH_ROWS = 100


def held_out_probabilities(
    store: FeatureStore, recipe: Recipe, rows: np.ndarray, data: Holdout, folds: int, enough: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return probabilities for training rows that are held out in turn, and their class numbers.

    ``data`` is the classifier's input for ``rows``. Folds stop once every class has ``enough`` rows.
    """
    dataset, classes = store.dataset, data.y.max() + 1
    y = np.unique(dataset.labels[rows], return_inverse=True)[1]
    probabilities, truth = np.empty((0, classes)), y[:0]
    for train, test in inner_splits(y, dataset.groups[rows], folds, recipe.seed):
        if recipe.stage("select") or recipe.stage("clean"):
            # These stages have seen the labels, so rows that they were fitted on would look too easy.
            part = Front.learn(store, recipe, rows[train], rows[test])[1]
        else:
            part = Holdout(data.X[train], y[train], data.groups[train], data.columns, data.X[test])
        fitted = fit_told(build_classifier(store, recipe), part.X, part.y, part.groups, part.columns)
        probabilities = np.vstack([probabilities, fitted.predict_proba(part.X_test)])
        truth = np.append(truth, y[test])
        if np.bincount(truth, minlength=classes).min() >= enough:
            break
    return probabilities, truth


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
