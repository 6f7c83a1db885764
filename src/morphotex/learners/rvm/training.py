"""Sequential sparse Bayesian learning (Tipping and Faul 2003), in batches of moves.

A float32 scan scores every candidate. The active columns and the best candidates then form a small float64
working set, on which several moves are made under one Gaussian approximation. The batch is kept only if the
Laplace evidence rises. An infinite precision means that a column is out of the model.
"""

import math

import numpy as np

from morphotex.jit import kernel
from morphotex.learners.rvm.posterior import REORDER, laplace, normal_equations, sweep

#: The intercept is always in the model, under this broad prior.
INTERCEPT_PRECISION = 1e-2
_SCAN_ROWS = 256
_NEGLIGIBLE = 1e-3


@kernel
def _best_move(sparsity: float, quality: float, precision: float) -> tuple[float, float]:
    """Return the gain in log evidence from giving a column its best precision, and that precision."""
    if not sparsity > 0:
        return 0.0, precision
    ratio = quality * quality / sparsity
    now = 0.0
    if precision < np.inf:
        now = quality * quality / (precision + sparsity) - math.log1p(sparsity / precision)
    if ratio > 1 + 1e-9:
        return (ratio - 1 - math.log(ratio) - now) / 2, sparsity / (ratio - 1)
    return -now / 2, np.inf


@kernel(fastmath=REORDER)
def _scan(basis: np.ndarray, design: np.ndarray, fit: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Return ``q² / s`` of every column; adding one raises the evidence if that exceeds 1."""
    size, (samples, candidates) = len(design), basis.shape
    whitened = np.dot(root, design)
    sums = np.zeros((size + 2, candidates), np.float32)
    quality, length = sums[size], sums[size + 1]
    rows, count = np.empty(samples, np.int64), 0
    for k in range(samples):  # Rows that are classified with confidence add nothing.
        if abs(fit[0, k]) > _NEGLIGIBLE:
            rows[count] = k
            count += 1
    for start in range(0, count, _SCAN_ROWS):
        height = min(_SCAN_ROWS, count - start)
        left, right = np.empty((size, height), np.float32), np.empty((height, candidates), np.float32)
        for place in range(height):
            k = rows[start + place]
            residual, curvature = np.float32(fit[0, k]), np.float32(fit[1, k] * fit[1, k])
            for i in range(size):
                left[i, place] = whitened[i, k] * curvature
            for j in range(candidates):
                value = basis[k, j]
                right[place, j] = value
                quality[j] += residual * value
                length[j] += curvature * value * value
        products = np.dot(left, right)
        for i in range(size):
            for j in range(candidates):
                sums[i, j] += products[i, j]
    ratios = np.empty(candidates)
    for j in range(candidates):
        ratios[j] = length[j]
    for i in range(size):
        for j in range(candidates):
            ratios[j] -= sums[i, j] * sums[i, j]
    for j in range(candidates):
        ratios[j] = quality[j] * quality[j] / max(ratios[j], 1e-6 * length[j] + 1e-12)
    return ratios


@kernel
def _make_moves(
    table: np.ndarray, precisions: np.ndarray, barred: np.ndarray, most: int, tolerance: float
) -> tuple[int, int]:
    """Add, delete or re-estimate greedily in a swept ``table``; return the count, and the first column."""
    size, first = len(table), -1
    for count in range(most):
        column, best_gain, best_precision = -1, tolerance, np.inf
        for i in range(1, size):
            sparsity, quality = table[i, i], table[i, size]
            if precisions[i] < np.inf:
                sparsity, quality = -1 / table[i, i] - precisions[i], -quality / table[i, i]
            gain, precision = _best_move(sparsity, quality, precisions[i])
            if gain > best_gain and not barred[i]:
                column, best_gain, best_precision = i, gain, precision
        if column < 0:
            return count, first
        if count == 0:
            first = column
        if precisions[column] < np.inf:
            sweep(table, column, -1.0)
            table[column, column] -= precisions[column]
        if best_precision < np.inf:
            table[column, column] += best_precision
            sweep(table, column, 1.0)
        precisions[column] = best_precision
    return most, first


@kernel
def train(
    basis: np.ndarray, targets: np.ndarray, max_scans: int, moves: int, shortlist: int, batches: int, tolerance: float, patience: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, int]:
    """Fit 0/1 ``targets`` with an intercept and a few columns of the float32 ``basis``.

    Returns the columns; their weights and the root of their covariance, intercept first; the log evidence;
    and the count of scans.
    """
    samples, candidates = basis.shape
    design, active = np.empty((1, samples)), np.empty(1, np.int64)
    precisions, weights = np.empty(1), np.empty(1)
    for k in range(samples):
        design[0, k] = 1
    active[0], precisions[0], weights[0] = candidates, INTERCEPT_PRECISION, 0
    evidence, fit, root = laplace(design, targets, precisions, weights)
    barred_until = np.empty(candidates + 1)
    for j in range(candidates + 1):
        barred_until[j] = -np.inf
    scans, idle = 0, 0
    while scans < max_scans:
        scans += 1
        before = evidence
        ratios = _scan(basis, design, fit, root)
        for i in range(1, len(active)):
            ratios[active[i]] = 0
        members = np.empty(len(active) + shortlist, np.int64)
        size = len(active)
        for i in range(size):
            members[i] = active[i]
        for _ in range(shortlist):
            best, best_ratio = -1, 1.0
            for j in range(candidates):
                if ratios[j] > best_ratio and barred_until[j] < evidence:
                    best, best_ratio = j, ratios[j]
            if best < 0:
                break
            members[size], ratios[best] = best, 0
            size += 1
        working = np.empty((size, samples))
        held, held_weights = np.empty(size), np.empty(size)
        for i in range(size):
            held[i], held_weights[i] = np.inf, 0
        for i in range(len(active)):
            held[i], held_weights[i] = precisions[i], weights[i]
            for k in range(samples):
                working[i, k] = design[i, k]
        for k in range(samples):
            for i in range(len(active), size):
                working[i, k] = basis[k, members[i]]
        barred = np.empty(size, np.bool_)
        tried = False
        for _ in range(batches):
            swept = normal_equations(working, fit)
            for i in range(size):
                for j in range(size):
                    swept[i, size] += swept[i, j] * held_weights[j]
                barred[i] = barred_until[members[i]] >= evidence
            for i in range(size):
                if held[i] < np.inf:
                    swept[i, i] += held[i]
                    sweep(swept, i, 1.0)
            most, accepted = moves, False
            while not accepted:
                table, proposed = swept.copy(), held.copy()
                count, first = _make_moves(table, proposed, barred, most, tolerance)
                if count == 0:
                    break
                tried = True
                kept = 0
                for i in range(size):
                    kept += proposed[i] < np.inf
                new_design, new_active = np.empty((kept, samples)), np.empty(kept, np.int64)
                new_precisions, new_weights = np.empty(kept), np.empty(kept)
                kept = 0
                for i in range(size):
                    if proposed[i] < np.inf:
                        new_active[kept], new_precisions[kept], new_weights[kept] = members[i], proposed[i], table[i, size]
                        for k in range(samples):
                            new_design[kept, k] = working[i, k]
                        kept += 1
                new_evidence, new_fit, new_root = laplace(new_design, targets, new_precisions, new_weights)
                if new_evidence > evidence:
                    accepted = True
                    design, active, precisions, weights = new_design, new_active, new_precisions, new_weights
                    evidence, fit, root, held = new_evidence, new_fit, new_root, proposed
                    kept = 0
                    for i in range(size):
                        held_weights[i] = 0
                        if held[i] < np.inf:
                            held_weights[i] = weights[kept]
                            kept += 1
                elif count == 1:
                    barred[first] = True
                    barred_until[members[first]] = evidence + 1.0 / patience
                    most = moves
                else:
                    most = max(count // 4, 1)
            if not accepted:
                break
        if not tried:
            break
    return active[1:], weights, root, evidence, scans
