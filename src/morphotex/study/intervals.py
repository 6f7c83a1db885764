"""95% intervals by a Bayesian bootstrap over groups, with one pseudo-group a class.

The percentile bootstrap is far too narrow on small data: when every sample is right, so is every draw. Here
each class also gets an imagined group of random weight, counted wrong for the lower end and right for the
upper. The two shapes were chosen by simulation; docs/scores.md gives the coverage.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from morphotex.folds import group_counts

DRAWS = 2000
_GROUP_SHAPE = 0.6
_PSEUDO_SHAPE = 0.4
_CHUNK_CELLS = 2**21

#: Given (draws, samples) weights and (draws, classes) pseudo-weights, each metric's two extremes by draw.
Bounds = Callable[[np.ndarray, np.ndarray], Mapping[str, tuple[np.ndarray, np.ndarray]]]


@dataclass(frozen=True)
class Estimate:
    """A metric with its 95% interval, its sample count and what guessing scores. NaN is undefined."""

    value: float
    low: float
    high: float
    n: int
    chance: float

    def __str__(self) -> str:
        return f"{self.value:.3f} (95% interval {self.low:.3f} to {self.high:.3f})"


def _chunks(samples: int) -> Iterator[int]:
    # On few samples the tails are long and draws are cheap, so there are more.
    draws, size = min(max(DRAWS, 100 * DRAWS // samples), 10 * DRAWS), max(1, _CHUNK_CELLS // samples)
    return (min(size, draws - start) for start in range(0, draws, size))


def estimates(
    bounds: Bounds, labels: ArrayLike, groups: ArrayLike, chance: Mapping[str, float], seed: int = 0
) -> dict[str, Estimate]:
    """Return each metric of ``bounds``. Pseudo-weights come in the order of the sorted ``labels``."""
    group_of, counts = group_counts(labels, groups)
    group_size = counts.sum(axis=0) / (counts > 0).sum(axis=0)
    random, n = np.random.default_rng(seed), len(group_of)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = bounds(np.ones((1, n)), np.zeros((1, len(group_size))))
        drawn = [
            bounds(
                random.standard_gamma(_GROUP_SHAPE, (size, len(counts)))[:, group_of],
                random.standard_gamma(_PSEUDO_SHAPE, (size, len(group_size))) * group_size,
            )
            for size in _chunks(n)
        ]
    found = {}
    for name, (value, _) in values.items():
        extremes = np.concatenate([chunk[name] for chunk in drawn], axis=1)
        ends = _quantile(np.fmin(*extremes), 0.025), _quantile(np.fmax(*extremes), 0.975)
        low, high = (
            (np.nan, np.nan) if np.isnan(value[0]) else (min(ends[0], value[0]), max(ends[1], value[0]))
        )
        found[name] = Estimate(float(value[0]), float(low), float(high), n, float(chance.get(name, np.nan)))
    return found


def mean_bounds(
    values: np.ndarray, weights: np.ndarray, pseudo: np.ndarray, least: float = 0, most: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return the extremes of a weighted mean whose pseudo-groups score ``least``, and then ``most``."""
    imagined = pseudo.sum(axis=1)
    total, weight = weights @ values, weights.sum(axis=1) + imagined
    return (total + imagined * least) / weight, (total + imagined * most) / weight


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
    return drawn[~np.isnan(drawn)]


def _quantile(values: np.ndarray, share: float) -> float:
    defined = values[~np.isnan(values)]
    return float(np.quantile(defined, share, method="nearest")) if len(defined) else np.nan
