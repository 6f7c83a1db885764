"""Intensity-based statistics."""

import numpy as np

from morphotex.jit import kernel

TAGS = (
    *("mean", "var", "skew", "kurt", "median", "min", "p10", "p90", "max", "iqr", "range"),
    *("mad", "rmad", "medad", "cov", "qcod", "energy", "rms"),
)


@kernel
def _quantile(values: np.ndarray, counts: np.ndarray, place: float) -> float:
    """Return the value at a place in the sorted voxels, interpolating linearly between two."""
    index, passed = 0, counts[0]
    while passed <= place:
        index += 1
        passed += counts[index]
    beyond = place - (passed - 1)
    return values[index] + beyond * (values[index + 1] - values[index]) if beyond > 0 else values[index]


@kernel
def _mean_deviation(values: np.ndarray, counts: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """Return the mean of the values within a range, and their mean absolute deviation from it."""
    voxels = total = deviation = 0.0
    for index, value in enumerate(values):
        if low <= value <= high:
            voxels += counts[index]
            total += counts[index] * value
    for index, value in enumerate(values):
        if low <= value <= high:
            deviation += counts[index] * abs(value - total / voxels)
    return total / voxels, deviation / voxels


@kernel
def features(values: np.ndarray, counts: np.ndarray) -> tuple[float, ...]:
    """Describe the distribution that has ``counts`` voxels with each of the rising ``values``."""
    voxels, low, high = counts.sum(), values[0], values[-1]
    p10, p90 = _quantile(values, counts, (voxels - 1) / 10), _quantile(values, counts, 9 * (voxels - 1) / 10)
    p25, p75 = _quantile(values, counts, (voxels - 1) / 4), _quantile(values, counts, 3 * (voxels - 1) / 4)
    median = _quantile(values, counts, (voxels - 1) / 2)
    mean, deviation = _mean_deviation(values, counts, low, high)
    variance = third = fourth = median_deviation = energy = 0.0
    for index, value in enumerate(values):
        share, away = counts[index] / voxels, value - mean
        variance += share * away**2
        third += share * away**3
        fourth += share * away**4
        median_deviation += share * abs(value - median)
        energy += counts[index] * value**2
    return (
        mean,
        variance,
        third / variance / np.sqrt(variance) if high > low else 0.0,
        fourth / variance**2 - 3 if high > low else 0.0,
        median,
        low,
        p10,
        p90,
        high,
        p75 - p25,
        high - low,
        deviation,
        _mean_deviation(values, counts, p10, p90)[1],
        median_deviation,
        np.sqrt(variance) / mean if mean else np.nan,
        (p75 - p25) / (p75 + p25) if p75 + p25 else np.nan,
        energy,
        np.sqrt(energy / voxels),
    )
