"""A genetic association rule miner, after the outline in Thangavel and Mohideen (2010)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from morphotex.columns import Columns
from morphotex.learners.balance import integer_seed
from morphotex.learners.binning import Bins, Discretiser, bin_codes, category_counts, find_cuts
from morphotex.learners.conditions import Condition, bins_condition
from morphotex.learners.evolution import Quarry, evolve, fitness, polish
from morphotex.learners.rules import Rule, RuleClassifier
from morphotex.parameters import Count, Seed, Share


@dataclass(eq=False, repr=False)
class GARMClassifier(RuleClassifier):
    """A few short rules for each class, each found by a genetic search among the rows not yet covered.

    A missing value meets no condition.

    Parameters
    ----------
    discretiser : {"auto", "mdl", "quantile"}
        Cuts by minimum description length, or equal-frequency bins; "auto" is the first if it finds any cut.
    bins : int
        The number of equal-frequency bins.
    ranges : bool
        A condition may also be "up to a cut" or "above a cut", not only "in one bin". It takes fewer rules.
    max_conditions, max_rules : int
        The most conditions in a rule, and the most rules for a class.
    min_confidence, min_support : float
        What a rule must reach on the rows not yet covered. Support is a share of the whole class.
    population, generations : int
        The size of each search. It ends early after 15 generations with no gain.
    voting : {"mean", "first", "confidence"}
        Average the matching rules, take the first alone, or compare each class's mean confidence.
    balanced : bool
        Every class counts the same, whatever its size.
    """

    keeps_rows = False

    discretiser: Discretiser = "auto"
    bins: Bins = 4
    ranges: bool = True
    max_conditions: Annotated[int, Field(ge=1, le=16)] = 4
    max_rules: Count = 20
    min_confidence: Share = 0.6
    min_support: Share = 0.02
    population: Annotated[int, Field(ge=4, le=100_000)] = 60
    generations: Annotated[int, Field(ge=1, le=100_000)] = 50
    voting: Literal["mean", "first", "confidence"] = "mean"
    balanced: bool = True
    random_state: Seed = 0

    def _find_rules(self, X: np.ndarray, y: np.ndarray, columns: Columns) -> Iterator[Rule]:
        cuts, categories = find_cuts(X, y, self.discretiser, self.bins), category_counts(columns)
        codes, bins = bin_codes(X, cuts, categories)
        spans = [
            (feature, first, last)
            for feature, count in enumerate(bins.tolist())
            for first, last in _spans(count, self.ranges and not categories[feature])
        ]
        if not spans:
            return
        quarry = pack_items(codes, np.array(spans), y, self.class_weights_)
        random = np.random.default_rng(integer_seed(self.random_state))
        for label in range(len(self.class_sizes_)):
            for items in self._cover(quarry, label, random):
                found = (spans[item] for item in items)
                parts = (
                    bins_condition(f, first, last, cuts[f], categories[f] > 0) for f, first, last in found
                )
                yield Rule(_merged(parts), label)

    def _cover(self, quarry: Quarry, label: int, random: np.random.Generator) -> Iterator[np.ndarray]:
        """Yield the items of each rule, setting aside the rows of the class that it matches."""
        own = slice(*quarry.first_word[label : label + 2])
        active, matched = quarry.active.copy(), np.empty_like(quarry.active)
        min_rows = max(2, int(np.ceil(self.min_support * self.class_sizes_[label])))
        others = np.delete(self.class_sizes_ * quarry.weights, label).sum()
        for _ in range(self.max_rules):
            rows = (
                np.flatnonzero(np.unpackbits(active[own].view(np.uint8), bitorder="little")) + 64 * own.start
            )
            if len(rows) < min_rows:
                return
            weight = len(rows) * quarry.weights[label]
            quarry = quarry._replace(
                active=active,
                label=label,
                remaining=len(rows),
                prior=float(weight / (weight + others)),
                min_rows=min_rows,
                min_confidence=float(self.min_confidence),
            )
            rule = np.full(self.max_conditions, -1)
            population = first_generation(
                quarry, random.choice(rows, self.population), self.max_conditions, random
            )
            evolve(population, quarry, rule, np.empty(self.generations), random)
            polish(rule, quarry)
            if not fitness(rule, quarry, matched)[1]:
                return
            active[own] &= ~matched[own]
            yield rule[rule >= 0]

    def _redundant(self, rules: list[Rule], confidences: np.ndarray) -> set[int]:
        """Return the rules for which a more general one of the same class is at least as confident."""
        return {
            index
            for index, rule in enumerate(rules)
            for other, confidence in zip(rules, confidences, strict=True)
            if other is not rule
            and other.label == rule.label
            and confidence >= confidences[index]
            and all(any(wide.covers(part) for part in rule.conditions) for wide in other.conditions)
        }

    def _vote(self, applicable: np.ndarray, votes: np.ndarray) -> np.ndarray:
        if self.voting == "first":
            applicable = applicable & (applicable.cumsum(axis=1) == 1)
        if self.voting != "confidence":
            return applicable @ votes
        of_class = np.eye(votes.shape[1])[self.labels_]
        return applicable @ (of_class * self._confidences()[:, None]) / np.maximum(applicable @ of_class, 1)


def _spans(bins: int, ranges: bool) -> list[tuple[int, int]]:
    """List the (first, last) bins that a condition may name."""
    spans = [(code, code) for code in range(bins)] if bins > 1 else []
    if ranges:
        spans += [span for code in range(1, bins - 1) for span in ((0, code), (code, bins - 1))]
    return spans


def _merged(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Write two conditions on one feature as the interval where both hold."""
    merged: dict[int, Condition] = {}
    for feature, low, high in sorted(conditions):
        earlier = merged.get(feature, Condition(feature, low, high))
        merged[feature] = Condition(feature, max(low, earlier.low), min(high, earlier.high))
    return tuple(merged.values())


def pack_items(codes: np.ndarray, spans: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Quarry:
    """Lay out the rows that meet each (feature, first bin, last bin) of ``spans``; aim at class 0."""
    sizes = np.bincount(y)
    first_word = np.concatenate([[0], np.cumsum(-(-sizes // 64))])
    rows = np.full(64 * first_word[-1], -1)
    for label, size in enumerate(sizes):
        rows[64 * first_word[label] :][:size] = np.flatnonzero(y == label)
    first_item = np.searchsorted(spans[:, 0], np.arange(len(codes) + 1))
    items = np.empty((len(spans), first_word[-1]), dtype=np.uint64)
    for feature, (start, stop) in enumerate(pairwise(first_item)):
        values = codes[feature, rows]
        meets = (spans[start:stop, 1:2] <= values) & (values <= spans[start:stop, 2:])
        items[start:stop] = np.packbits(meets, axis=1, bitorder="little").view(np.uint64)
    active = np.packbits(rows >= 0, bitorder="little").view(np.uint64)
    prior = float(sizes[0] * weights[0] / (sizes @ weights))
    return Quarry(
        items, spans[:, 0].copy(), first_item, first_word, weights, active, 0, int(sizes[0]), prior, 2, 0.0
    )


def first_generation(
    quarry: Quarry, rows: np.ndarray, length: int, random: np.random.Generator
) -> np.ndarray:
    """Start a rule from each of ``rows``, with one to three of the items that the row meets."""
    population = np.full((len(rows), length), -1)
    tries = random.integers(len(quarry.items), size=(len(rows), 32))
    met = quarry.items[tries, rows[:, None] // 64] >> (rows[:, None] % 64).astype(np.uint64) & np.uint64(1)
    wanted = random.integers(1, min(3, length) + 1, size=len(rows))
    for rule, items, meets, count in zip(population, tries, met, wanted, strict=True):
        items = items[meets > 0]
        by_feature = dict(zip(quarry.feature_of[items].tolist(), items.tolist(), strict=True))
        chosen = list(by_feature.values())[:count]
        rule[: len(chosen)] = chosen
    return population
