"""The genetic search for one rule of one class.

An *item* is a condition on one feature. A genome has a gene for each feature, but nearly all say "any", so
only the others are stored: a rule is a short array of item numbers, padded with -1. Sets of rows are bits.
"""

from typing import NamedTuple

import numpy as np

from morphotex.jit import kernel

_CROSSOVER = 0.8
_TOURNAMENT = 3
_ELITE = 2
_PATIENCE = 15
_COST_OF_A_CONDITION = 0.01


class Quarry(NamedTuple):
    """What the search looks in, and for.

    Attributes
    ----------
    items : ndarray of shape (items, words)
        The rows that meet each item. Rows are sorted by class, and each class starts on a new word.
    feature_of, first_item : ndarray
        Each item's feature, and where each feature's run of items starts.
    first_word : ndarray of shape (classes + 1,)
    active : ndarray of shape (words,)
        The rows that no earlier rule of the class has covered.
    prior : float
        The class's weighted share of the active rows, of which it has ``remaining``.
    """

    items: np.ndarray
    feature_of: np.ndarray
    first_item: np.ndarray
    first_word: np.ndarray
    weights: np.ndarray
    active: np.ndarray
    label: int
    remaining: int
    prior: float
    min_rows: int
    min_confidence: float


@kernel
def _bit_count(word: np.uint64) -> int:
    # LLVM knows this idiom, and compiles it to one instruction.
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def fitness(rule: np.ndarray, quarry: Quarry, matched: np.ndarray) -> tuple[float, bool]:
    """Return smoothed confidence × √support less a cost for length, and whether the rule may be kept.

    ``matched`` is left holding the active rows that the rule matches.
    """
    items, active, first_word = quarry.items, quarry.active, quarry.first_word
    for word in range(len(matched)):
        matched[word] = active[word]
    length = 0
    for item in rule:
        if item >= 0:
            length += 1
            for word in range(len(matched)):
                matched[word] &= items[item, word]
    right, total = 0, 0.0
    for label in range(len(quarry.weights)):
        rows = 0
        for word in range(first_word[label], first_word[label + 1]):
            rows += _bit_count(matched[word])
        total += rows * quarry.weights[label]
        if label == quarry.label:
            right = rows
    weight = right * quarry.weights[quarry.label]
    if not length or not right or weight / total <= quarry.prior + 1e-12:
        return 0.0, False
    confidence = (weight + 1) / (total + len(quarry.weights))
    score = confidence * np.sqrt(right / quarry.remaining) - _COST_OF_A_CONDITION * length
    return score, right >= quarry.min_rows and weight / total >= quarry.min_confidence - 1e-12


@kernel
def _pick(count: int, random: np.random.Generator) -> int:
    return int(random.random() * count)


@kernel
def _set_gene(
    rule: np.ndarray, feature: int, item: int, feature_of: np.ndarray, random: np.random.Generator
) -> None:
    """Give ``feature`` the condition ``item``, or none for -1. A full rule loses a random condition."""
    free = -1
    for slot in range(len(rule)):
        if rule[slot] >= 0 and feature_of[rule[slot]] == feature:
            rule[slot] = item
            return
        if rule[slot] < 0:
            free = slot
    if item >= 0:
        slot = free if free >= 0 else _pick(len(rule) + 1, random)
        if slot < len(rule):
            rule[slot] = item


@kernel
def _breed(child: np.ndarray, other: np.ndarray, quarry: Quarry, random: np.random.Generator) -> None:
    """Turn ``child``, a copy of one parent, into its mutated offspring with ``other``."""
    feature_of, first_item = quarry.feature_of, quarry.first_item
    if random.random() < _CROSSOVER:
        for slot in range(len(child)):
            shared = False
            for item in other:
                shared |= item >= 0 and child[slot] >= 0 and feature_of[item] == feature_of[child[slot]]
            if not shared and random.random() < 0.5:
                child[slot] = -1
        for item in other:
            if item >= 0 and random.random() < 0.5:
                _set_gene(child, feature_of[item], item, feature_of, random)
    # Each gene mutates with probability 1/features; the gaps between mutations are geometric.
    features, feature = len(first_item) - 1, -1
    while True:
        feature += 1 + int(np.log(1 - random.random()) / np.log(1 - 1 / features))
        if feature >= features:
            break
        choices = first_item[feature + 1] - first_item[feature]
        item = first_item[feature] + _pick(choices, random) if choices and random.random() < 0.5 else -1
        _set_gene(child, feature, item, feature_of, random)
    empty = True
    for item in child:
        empty &= item < 0
    if empty:
        child[0] = _pick(len(feature_of), random)


@kernel
def _tournament(scores: np.ndarray, random: np.random.Generator) -> int:
    winner = _pick(len(scores), random)
    for _ in range(_TOURNAMENT - 1):
        rival = _pick(len(scores), random)
        if scores[rival] > scores[winner]:
            winner = rival
    return winner


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    # Slice assignment takes Numba seconds to compile.
    for slot in range(len(source)):
        target[slot] = source[slot]


@kernel
def evolve(
    population: np.ndarray, quarry: Quarry, best: np.ndarray, history: np.ndarray, random: np.random.Generator
) -> int:
    """Put the fittest rule that may be kept in ``best``, and each generation's top fitness in ``history``.

    Returns the number of generations run, at most ``len(history)``.
    """
    offspring, scores = np.empty_like(population), np.empty(len(population))
    matched = np.empty_like(quarry.active)
    best_score, improved = 0.0, 0
    for generation in range(len(history)):
        history[generation] = -np.inf
        for member in range(len(population)):
            scores[member], qualifies = fitness(population[member], quarry, matched)
            history[generation] = max(history[generation], scores[member])
            if qualifies and scores[member] > best_score:
                best_score, improved = scores[member], generation
                _copy(population[member], best)
        if generation and history[generation] > history[generation - 1]:
            improved = generation
        if generation - improved >= _PATIENCE:
            return generation + 1
        for member in range(_ELITE, len(population)):
            _copy(population[_tournament(scores, random)], offspring[member])
            _breed(offspring[member], population[_tournament(scores, random)], quarry, random)
        for member in range(_ELITE):
            fittest = 0
            for rival in range(len(scores)):
                fittest = rival if scores[rival] > scores[fittest] else fittest
            _copy(population[fittest], offspring[member])
            scores[fittest] = -np.inf
        population, offspring = offspring, population
    return len(history)


@kernel
def polish(rule: np.ndarray, quarry: Quarry) -> None:
    """Make the best change of one condition until none helps.

    Among thousands of features, mutation alone tries too few of them.
    """
    matched, trial = np.empty_like(quarry.active), np.empty_like(rule)
    best_score = fitness(rule, quarry, matched)[0]
    while True:
        best_slot, best_item = -1, -1
        for slot in range(len(rule)):
            _copy(rule, trial)
            for item in range(-1, len(quarry.feature_of)):
                trial[slot] = item
                score, qualifies = fitness(trial, quarry, matched)
                if qualifies and score > best_score + 1e-12:
                    best_score, best_slot, best_item = score, slot, item
        if best_slot < 0:
            return
        rule[best_slot] = best_item
