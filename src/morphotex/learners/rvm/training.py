"""Sequential sparse Bayesian learning (Tipping and Faul 2003), in batches of moves.

A scan scores every candidate. The model's columns and the best candidates then form a small float64 working
set, in which several columns are added, deleted or re-estimated under one Gaussian approximation. A batch is
kept only if the Laplace evidence rises. Otherwise a smaller one is tried, and a single move that fails bars
its column for a while. An infinite precision means that a column is out of the model.
"""

import math
from typing import NamedTuple

import numpy as np

from morphotex.jit import kernel
from morphotex.learners.kernels.cholesky import inverse_root
from morphotex.learners.rvm.posterior import laplace, normal_equations, sweep
from morphotex.learners.rvm.scan import scan

#: The intercept is always in the model, under this broad prior.
INTERCEPT_PRECISION = 1e-2
#: Moves that promise less log evidence than this are not made.
LEAST_GAIN = 1e-2
#: A barred column is tried again once the log evidence has risen by this much.
_BAR = 4.0
_BATCHES_A_SCAN = 3
_FREE_VECTORS = 50
#: The least variance of the noise in standardised numbers, and the change in its logarithm that is none.
_LEAST_NOISE, _SETTLED = 1e-4, 1e-2


class Model(NamedTuple):
    """A posterior. Each of the first four has an entry a column; the intercept comes first, as column -1."""

    columns: np.ndarray
    design: np.ndarray
    precisions: np.ndarray
    weights: np.ndarray
    evidence: float
    fit: np.ndarray
    root: np.ndarray


@kernel(inline="always")
def _size_prior(vectors: int) -> float:
    """Return the log prior of a model's size, which falls past `_FREE_VECTORS`.

    Among thousands of candidates some always fit the noise, and a large model would go on collecting them.
    """
    excess = max(vectors - _FREE_VECTORS, 0)
    return -excess * excess / 200


@kernel
def _model(
    members: np.ndarray, working: np.ndarray, precisions: np.ndarray, start: np.ndarray, targets: np.ndarray
) -> Model:
    """Return the posterior of the members of finite precision; the last column of ``start`` is a guess."""
    size = 0
    for precision in precisions:
        size += precision < np.inf
    columns, design = np.empty(size, np.int64), np.empty((size, len(targets)))
    kept, weights = np.empty(size), np.empty(size)
    place = 0
    for i in range(len(members)):
        if precisions[i] < np.inf:
            columns[place], kept[place], weights[place] = members[i], precisions[i], start[i, -1]
            for k in range(len(targets)):
                design[place, k] = working[i, k]
            place += 1
    evidence, fit, root = laplace(design, targets, kept, weights)
    evidence += _size_prior(size - 1)
    return Model(columns, design, kept, weights, evidence, fit, root)


@kernel
def _working_set(
    basis: np.ndarray, model: Model, barred_until: np.ndarray, shortlist: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers and the values of the model's columns, followed by the best candidates."""
    ratios = scan(basis, model.design, model.fit, model.root)
    size = active = len(model.columns)
    members = np.empty(active + shortlist, np.int64)
    for i in range(active):
        members[i] = model.columns[i]
        if i:
            ratios[members[i]] = 0
    while size < len(members):
        best, best_ratio = -1, 1.0
        for j in range(len(ratios)):
            if ratios[j] > best_ratio and barred_until[j] < model.evidence:
                best, best_ratio = j, ratios[j]
        if best < 0:
            break
        members[size], ratios[best] = best, 0
        size += 1
    working = np.empty((size, len(basis)))
    for i in range(active):
        for k in range(len(basis)):
            working[i, k] = model.design[i, k]
    for k in range(len(basis)):
        for i in range(active, size):
            working[i, k] = basis[k, members[i]]
    return members[:size], working


@kernel
def _linearise(model: Model, members: np.ndarray, working: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the working set's equations with the model's columns swept, and the members' precisions."""
    size = len(members)
    table, precisions = normal_equations(working, model.fit), np.empty(size)
    place = 0
    for i in range(size):
        precisions[i] = np.inf
        if place < len(model.columns) and members[i] == model.columns[place]:
            precisions[i] = model.precisions[place]
            for j in range(size):
                table[j, size] += table[i, j] * model.weights[place]
            place += 1
    for i in range(size):
        if precisions[i] < np.inf:
            table[i, i] += precisions[i]
            sweep(table, i, 1.0)
    return table, precisions


@kernel(inline="always")
def _best_move(sparsity: float, quality: float, precision: float, cost: float) -> tuple[float, float]:
    """Return the gain from a column's best precision, and that precision. Being in has a ``cost``."""
    ratio = quality * quality / sparsity
    now = 0.0
    if precision < np.inf:
        now = (quality * quality / (precision + sparsity) - math.log1p(sparsity / precision)) / 2 - cost
    best = (ratio - 1 - math.log(ratio)) / 2 - cost if ratio > 1 else 0.0
    return (best - now, sparsity / (ratio - 1)) if best > 0 else (-now, np.inf)


@kernel
def _make_moves(
    table: np.ndarray,
    precisions: np.ndarray,
    members: np.ndarray,
    barred_until: np.ndarray,
    model: Model,
    most: int,
) -> tuple[int, int]:
    """Make the best moves in turn, in place; return how many, and the last member moved."""
    size, last, vectors = len(table), -1, len(model.columns) - 1
    for count in range(most):
        chosen, best_gain, best_precision = -1, LEAST_GAIN, np.inf
        for i in range(1, size):
            sparsity, quality, others = table[i, i], table[i, size], vectors
            if precisions[i] < np.inf:
                sparsity, quality, others = -1 / sparsity - precisions[i], -quality / sparsity, vectors - 1
            cost = _size_prior(others) - _size_prior(others + 1)
            gain, precision = _best_move(sparsity, quality, precisions[i], cost)
            if sparsity > 0 and gain > best_gain and barred_until[members[i]] < model.evidence:
                chosen, best_gain, best_precision = i, gain, precision
        if chosen < 0:
            return count, last
        if precisions[chosen] < np.inf:
            sweep(table, chosen, -1.0)
            table[chosen, chosen] -= precisions[chosen]
            vectors -= 1
        if best_precision < np.inf:
            table[chosen, chosen] += best_precision
            sweep(table, chosen, 1.0)
            vectors += 1
        precisions[chosen], last = best_precision, members[chosen]
    return most, last


@kernel
def _train(
    basis: np.ndarray, targets: np.ndarray, model: Model, barred_until: np.ndarray, max_scans: int
) -> tuple[Model, int]:
    for scans in range(max_scans):
        moves = 4 + len(model.columns) // 4  # A larger model is less upset by each move.
        members, working = _working_set(basis, model, barred_until, 3 * moves)
        for batch in range(_BATCHES_A_SCAN):
            swept, held = _linearise(model, members, working)
            most, tried = moves, batch > 0
            while True:
                table, precisions = swept.copy(), held.copy()
                count, last = _make_moves(table, precisions, members, barred_until, model, most)
                if count == 0:
                    break
                tried = True
                proposal = _model(members, working, precisions, table, targets)
                if proposal.evidence > model.evidence:
                    model = proposal
                    break
                most = max(count // 4, 1)
                if count == 1:
                    barred_until[last], most = model.evidence + _BAR, moves
            if not tried:
                return model, scans + 1
            if count == 0:
                break
    return model, max_scans


def train(basis: np.ndarray, targets: np.ndarray, max_scans: int) -> tuple[Model, int]:
    """Fit 0/1 ``targets`` with an intercept and a few columns of float32 ``basis``; also count the scans."""
    ones, prior = np.ones((1, len(basis))), np.array([INTERCEPT_PRECISION])
    constant = _model(np.array([-1]), ones, prior, np.zeros((1, 1)), targets)
    return _train(basis, targets, constant, np.full(basis.shape[1], -np.inf), max_scans)


def _gaussian_model(
    columns: np.ndarray, design: np.ndarray, precisions: np.ndarray, targets: np.ndarray, noise: float
) -> tuple[Model, float]:
    """Return the exact posterior under noise of this variance, and MacKay's (1992) next estimate of that."""
    root = inverse_root(lambda: design @ design.T / noise, precisions)
    weights = root.T @ (root @ (design @ targets)) / noise
    residuals = targets - weights @ design
    fit = np.array([residuals / noise, np.full(len(targets), noise**-0.5)])
    determined = len(weights) - precisions @ np.square(root).sum(axis=0)
    estimate = max(residuals @ residuals / max(len(targets) - determined, 1), _LEAST_NOISE)
    return Model(columns, design, precisions, weights, 0.0, fit, root), float(estimate)


def train_on_numbers(basis: np.ndarray, targets: np.ndarray, max_scans: int) -> tuple[Model, int]:
    """Do the same for standardised numbers. The moves' gains are then exact, so none is undone or barred."""
    columns, design, precisions = np.array([-1]), np.ones((1, len(basis))), np.array([INTERCEPT_PRECISION])
    unbarred, noise = np.full(basis.shape[1], -np.inf), 0.1
    for scans in range(1, max_scans + 1):
        model, estimate = _gaussian_model(columns, design, precisions, targets, noise)
        moves = 4 + len(columns) // 4
        members, working = _working_set(basis, model, unbarred, 3 * moves)
        table, precisions = _linearise(model, members, working)
        count, _ = _make_moves(table, precisions, members, unbarred, model, moves)
        if count == 0 and abs(math.log(estimate / noise)) < _SETTLED:
            return model, scans
        kept = precisions < np.inf
        columns, design, precisions = members[kept], working[kept], precisions[kept]
        noise = _gaussian_model(columns, design, precisions, targets, noise)[1]
    return model, max_scans
