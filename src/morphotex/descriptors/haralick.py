"""The statistics of grey-level co-occurrence matrices. Entropies are in bits."""

import numpy as np

from morphotex.jit import kernel

#: The 13 of Haralick, Shanmugam and Dinstein (1973), then those that IBSI adds.
STATISTICS = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
    "maximum",
    "average",
    "difference_average",
    "inverse_difference",
    "normalised_inverse_difference",
    "normalised_inverse_difference_moment",
    "inverse_variance",
    "autocorrelation",
    "cluster_shade",
    "cluster_prominence",
)


@kernel
def entropy(shares: np.ndarray) -> float:
    total = 0.0
    for share in shares:
        if share > 0:
            total -= share * np.log2(share)
    return total


@kernel
def _moments(shares: np.ndarray) -> tuple[float, float, float, float]:
    """Return the mean and the next three central moments of a distribution over 0, 1, 2 and so on."""
    mean = second = third = fourth = 0.0
    for value, share in enumerate(shares):
        mean += value * share
    for value, share in enumerate(shares):
        squared = (value - mean) ** 2
        second += squared * share
        third += squared * (value - mean) * share
        fourth += squared * squared * share
    return mean, second, third, fourth


@kernel
def _inverse_differences(gaps: np.ndarray, highest: int) -> tuple[float, float, float, float, float]:
    linear = squared = normalised = normalised_squared = inverse_variance = 0.0
    for gap, share in enumerate(gaps):
        if share > 0:
            linear += share / (1 + gap)
            squared += share / (1 + gap * gap)
            normalised += share / (1 + gap / highest)
            normalised_squared += share / (1 + (gap / highest) ** 2)
            inverse_variance += share / (gap * gap) if gap else 0.0
    return linear, squared, normalised, normalised_squared, inverse_variance


@kernel
def haralick(counts: np.ndarray, lowest: int) -> np.ndarray:
    """Return the (direction, `STATISTICS`) values of the symmetrised counts; NaN where there is no pair.

    ``counts`` is (direction, level, neighbour's level), and its first level has the value ``lowest``.
    """
    levels = counts.shape[1]
    features = np.full((len(counts), len(STATISTICS)), np.nan)
    for direction in range(len(counts)):
        single, sums, gaps = np.zeros(levels), np.zeros(2 * levels - 1), np.zeros(levels)
        pairs = squares = logs = fullest = 0.0
        for i in range(levels):
            for j in range(i + 1):
                # A cell of the symmetric matrix; one off the diagonal has a twin.
                cell = np.float64(counts[direction, i, j]) + counts[direction, j, i]
                if cell > 0:
                    mass = cell if i == j else 2 * cell
                    single[i] += mass / 2
                    single[j] += mass / 2
                    sums[i + j] += mass
                    gaps[i - j] += mass
                    pairs += mass
                    squares += mass * cell
                    logs += mass * np.log2(cell)
                    fullest = max(fullest, cell)
        if pairs == 0:
            continue
        for shares in (single, sums, gaps):
            for i in range(shares.size):
                shares[i] /= pairs
        mean, variance, _, _ = _moments(single)
        sum_mean, sum_variance, shade, prominence = _moments(sums)
        gap_mean, gap_variance, _, _ = _moments(gaps)
        linear, squared, normalised, normalised_squared, inverse_variance = _inverse_differences(
            gaps, lowest + levels - 1
        )
        contrast = gap_variance + gap_mean**2
        joint_entropy, single_entropy = max(np.log2(pairs) - logs / pairs, 0.0), entropy(single)
        information = max(2 * single_entropy - joint_entropy, 0.0)
        values = (
            squares / pairs**2,
            contrast,
            1 - contrast / (2 * variance) if variance > 0 else 1.0,
            variance,
            squared,
            sum_mean + 2 * lowest,
            sum_variance,
            entropy(sums),
            joint_entropy,
            gap_variance,
            entropy(gaps),
            -information / single_entropy if single_entropy > 0 else 0.0,
            np.sqrt(1 - np.exp(-2 * information)),
            fullest / pairs,
            mean + lowest,
            gap_mean,
            linear,
            normalised,
            normalised_squared,
            inverse_variance,
            (mean + lowest) ** 2 + variance - contrast / 2,
            shade,
            prominence,
        )
        for index, value in enumerate(values):
            features[direction, index] = value
    return features
