"""Weak, quick classifiers that measure what one part or aspect of the samples says of their classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from morphotex.errors import abridge
from morphotex.folds import group_counts, inner_splits
from morphotex.learners.balance import row_weights

_FOLDS = 5
_RIDGE = 0.3
_MARK_PIXELS = 12
#: Six groups against six can be chosen in 924 ways.
_LEAST_WAYS = 500
_MOST_VALUES, _LEAST_REPEATS = 4, 3
#: Two classes that differ by this much in the share that has a trait are told apart 75% of the time.
CLEAR_GAP = 0.5
#: A blank mask or channel is the whole answer for its image, so it counts even in a minority of a class.
BLANK_GAP = 0.3


@dataclass(frozen=True)
class Problem:
    """Classes to predict, and the folds in which every baseline predicts them."""

    y: np.ndarray
    groups: np.ndarray
    splits: list[tuple[np.ndarray, np.ndarray]]

    @classmethod
    def of(cls, labels: np.ndarray, groups: np.ndarray, seed: int) -> Self:
        y = np.unique(labels, return_inverse=True)[1]
        return cls(y, groups, inner_splits(y, groups, _FOLDS, seed))

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def chance(self) -> float:
        return 1 / self.classes

    def independent(self) -> np.ndarray:
        """Return the number of groups of each class."""
        return (group_counts(self.y, self.groups)[1] > 0).sum(axis=0)

    def score(self, predicted: np.ndarray) -> float:
        """Return the balanced accuracy."""
        return float(np.average(predicted == self.y, weights=row_weights(self.y)))

    def error(self, accuracy: float) -> float:
        """Return the standard error of a balanced accuracy near ``accuracy``."""
        return float(np.sqrt(accuracy * (1 - accuracy) * (1 / self.independent()).sum()) / self.classes)

    def perfect_is_significant(self) -> np.ndarray:
        """Say of each class whether it has so many groups that picking out just those is no accident.

        This serves small classes, in which not even a perfect score is several standard errors above chance.
        """
        sizes = self.independent()
        return np.array([math.comb(sizes.sum(), size) >= _LEAST_WAYS for size in sizes])

    def is_strong(self, accuracy: float) -> bool:
        """Say whether a score is at least halfway from chance to perfect, and no accident."""
        if accuracy == 1 and self.perfect_is_significant().all():
            return True
        return accuracy - self.chance >= max((1 - self.chance) / 2, 4 * self.error(self.chance))


def squared_distances(features: np.ndarray) -> np.ndarray:
    """Return the distances between rows, with columns z-scored and the mean distance made 1."""
    values = features.reshape(len(features), -1).astype(np.float32)
    values -= values.mean(axis=0)
    values = np.clip(values / np.maximum(values.std(axis=0), 1e-2), -4, 4)
    lengths = np.square(values).sum(axis=1)
    squares = np.maximum(lengths[:, None] + lengths - 2 * values @ values.T, 0)
    return squares / max(squares.mean(), 1e-9)


def predictions(distances: np.ndarray, problem: Problem) -> np.ndarray:
    """Return out-of-fold classes from a kernel ridge classifier; -1 for rows that were never held out."""
    kernel, predicted = np.exp(-distances) + 1, np.full(len(distances), -1)
    for train, test in problem.splits:
        y = problem.y[train]
        system = kernel[np.ix_(train, train)] + np.diag(_RIDGE / row_weights(y))
        weights = np.linalg.solve(system, np.eye(problem.classes)[y])
        predicted[test] = (kernel[np.ix_(test, train)] @ weights).argmax(axis=1)
    return predicted


def accuracy(features: np.ndarray, problem: Problem) -> float:
    """Return the balanced accuracy that ``features`` reach."""
    return problem.score(predictions(squared_distances(features), problem))


def lookup_accuracy(values: np.ndarray, y: np.ndarray) -> float:
    """Return the balanced accuracy of naming the class that other rows with the same value mostly have."""
    value_of, counts = group_counts(y, values)
    others = (counts[value_of] - np.eye(counts.shape[1])[y]) / counts.sum(axis=0)
    return float(np.average((others.argmax(axis=1) == y) & others.any(axis=1), weights=row_weights(y)))


@dataclass(frozen=True)
class Division:
    """A few ``values`` that the share ``own`` of some classes has, and the share ``rest`` of others."""

    values: list[str]
    classes: np.ndarray
    own: float
    others: np.ndarray
    rest: float

    def describe(self, names: Sequence[str] | np.ndarray) -> str:
        first, second = (abridge(f"'{names[k]}'" for k in side) for side in (self.classes, self.others))
        return f"{' or '.join(self.values)} in {self.own:.0%} of {first} and in {self.rest:.0%} of {second}"


def division(values: ArrayLike, problem: Problem, gap: float = CLEAR_GAP) -> Division | None:
    """Find a few values, other than "", whose share is ``gap`` higher in some classes than in others."""
    names, counts = np.unique(values), group_counts(problem.y, values)[1]
    sizes, groups = counts.sum(axis=0), problem.independent()
    shares, best = counts / sizes, None
    for label in range(problem.classes):
        own, rest = shares[:, label], np.delete(shares, label, axis=1).mean(axis=1)
        typical = np.flatnonzero((own > rest) & (counts[:, label] >= _LEAST_REPEATS) & (names != ""))
        chosen = typical[np.argsort((rest - own)[typical], kind="stable")[:_MOST_VALUES]]
        rates = shares[chosen].sum(axis=0)
        sides = rates >= rates[label] - gap / 4, rates <= rates[label] - gap
        if not sides[1].any():
            continue
        # Fisher's exact test, on groups, and allowing for the pairs of classes that could have differed.
        (hits, size), (strays, others) = ((round(rates[s] @ groups[s]), groups[s].sum()) for s in sides)
        chance = stats.hypergeom.sf(hits - 1, size + others, hits + strays, size)
        if chance * math.comb(problem.classes, 2) * _LEAST_WAYS <= 1:
            high, low = (float(np.average(rates[side], weights=sizes[side])) for side in sides)
            if best is None or high - low > best.own - best.rest:
                best = Division(
                    names[chosen].tolist(), np.flatnonzero(sides[0]), high, np.flatnonzero(sides[1]), low
                )
    return best


def mark_rates(pixels: np.ndarray, problem: Problem) -> np.ndarray:
    """Look for a few of (samples, pixels) that set each class apart from the rest.

    Returns (classes, 2): the held-out shares of the class, and of the rest, in which its mark is seen.
    """
    members = np.eye(problem.classes, dtype=np.float32)[problem.y]
    seen = np.zeros(members.shape, bool)
    for train, test in problem.splits:
        own, known = members[train], pixels[train]
        contrast = own / own.sum(axis=0) - (1 - own) / (1 - own).sum(axis=0)
        gaps = contrast.T @ known
        chosen = np.argpartition(-np.abs(gaps), _MARK_PIXELS, axis=1)[:, :_MARK_PIXELS]
        strengths = (pixels[:, chosen] * np.take_along_axis(gaps, chosen, axis=1)).sum(axis=2)
        order = np.argsort(strengths[train], axis=0)
        # Below the cut lie most of the rest and few of the class. A mark may be on only part of its class.
        cut = (
            np.take_along_axis(np.minimum(contrast, 3 * contrast), order, axis=0)
            .cumsum(axis=0)[:-1]
            .argmin(axis=0)
        )
        ranked = np.take_along_axis(strengths[train], order, axis=0)
        classes = np.arange(problem.classes)
        seen[test] = strengths[test] > (ranked[cut, classes] + ranked[cut + 1, classes]) / 2
    return np.column_stack([np.average(seen, axis=0, weights=side) for side in (members, 1 - members)])
