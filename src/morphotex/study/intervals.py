"""95% intervals by a Bayesian bootstrap over groups, with one pseudo-group per class.

The percentile bootstrap is far too narrow on small data: when every sample is right, so is every draw. Here
each class also gets a pseudo-group of random weight, counted wrong for the lower end and right for the
upper. The two shapes were chosen by simulation; docs/scores.md gives the coverage.
"""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from morphotex.folds import group_counts
from morphotex.study.metric import Metric

DRAWS = 2000
_GROUP_SHAPE = 0.6
_PSEUDO_SHAPE = 0.4
_CHUNK_CELLS = 2**21

#: Each metric's two extremes, by draw.
Extremes = dict[str, tuple[np.ndarray, np.ndarray]]
#: Gives them for (draws, samples) weights and (draws, classes) pseudo-weights.
Bounds = Callable[[np.ndarray, np.ndarray], Extremes]


def _chunks(samples: int, draws: int | None = None) -> Iterator[int]:
    # On few samples the tails are long and draws are cheap, so there are more.
    draws = draws or min(max(DRAWS, 100 * DRAWS // samples), 10 * DRAWS)
    size = max(1, _CHUNK_CELLS // samples)
    return (min(size, draws - start) for start in range(0, draws, size))


def group_sizes(counts: np.ndarray) -> np.ndarray:
    """Return the mean size of each class's groups, from their `group_counts`."""
    return counts.sum(axis=0) / (counts > 0).sum(axis=0)


def _weights(
    labels: ArrayLike, groups: ArrayLike, draws: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the weights of the samples and of the pseudo-groups, some draws at a time."""
    group_of, counts = group_counts(labels, groups)
    group_size, random = group_sizes(counts), np.random.default_rng(0)
    for size in _chunks(len(group_of), draws):
        yield (
            random.standard_gamma(_GROUP_SHAPE, (size, len(counts)))[:, group_of],
            random.standard_gamma(_PSEUDO_SHAPE, (size, len(group_size))) * group_size,
        )


def estimates(
    bounds: Bounds,
    labels: ArrayLike,
    groups: ArrayLike,
    chance: Mapping[str, float],
    errors: Collection[str] = (),
    draws: int | None = None,
) -> dict[str, Metric]:
    """Return each metric of ``bounds``; lower is better for the ``errors``, such as ``brier``.

    Pseudo-weights come in the order of the sorted ``labels``.
    """
    n = np.size(labels)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = bounds(np.ones((1, n)), np.zeros((1, len(np.unique(labels)))))
        drawn = [bounds(*each) for each in _weights(labels, groups, draws)]
    found = {}
    for name, (value, _) in values.items():
        extremes = np.concatenate([chunk[name] for chunk in drawn], axis=1)
        ends = _quantile(np.fmin(*extremes), 0.025), _quantile(np.fmax(*extremes), 0.975)
        low, high = np.minimum(value[0], ends[0]), np.maximum(value[0], ends[1])
        baseline, higher = float(chance.get(name, np.nan)), name.partition(".")[0] not in errors
        found[name] = Metric(float(value[0]), float(low), float(high), n, baseline, higher)
    return found


def bands(
    bounds: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
    labels: ArrayLike,
    groups: ArrayLike,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the interval at each point of a curve. ``bounds`` gives its extremes by draw and point."""
    draws = 500 if np.size(labels) < 2000 else 250  # On many samples a band is narrow, and draws are slow.
    least, most = np.concatenate([bounds(*each) for each in _weights(labels, groups, draws)], axis=1)
    return np.quantile(least, 0.025, axis=0), np.quantile(most, 0.975, axis=0)


def mean_bounds(
    values: np.ndarray, weights: np.ndarray, pseudo: np.ndarray, least: float = 0, most: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return the extremes of a weighted mean whose pseudo-groups score ``least``, and then ``most``."""
    extra = pseudo.sum(axis=1)
    total, weight = weights @ values, weights.sum(axis=1) + extra
    return (total + extra * least) / weight, (total + extra * most) / weight


def paired_differences(
    first: Callable[[np.ndarray], np.ndarray],
    second: Callable[[np.ndarray], np.ndarray],
    groups: ArrayLike,
    seed: int = 0,
) -> np.ndarray:
    """Return ``first - second`` over an ordinary bootstrap of groups, the same for both scores.

    There are no pseudo-groups here: near a perfect score they hide most real gains. Draws in which a score
    is undefined, as when they lack a class, are dropped.
    """
    names, group_of = np.unique(groups, return_inverse=True)
    random, evenly = np.random.default_rng(seed), np.full(len(names), 1 / len(names))
    differences = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for size in _chunks(len(group_of)):
            weights = random.multinomial(len(names), evenly, size)[:, group_of].astype(float)
            differences.append(first(weights) - second(weights))
    drawn = np.concatenate(differences)
    return drawn[np.isfinite(drawn)]


def _quantile(values: np.ndarray, share: float) -> float:
    defined = values[~np.isnan(values)]
    return float(np.quantile(defined, share, method="nearest")) if len(defined) else np.nan
