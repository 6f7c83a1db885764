"""The Laplace approximation to the posterior of logistic weights, for given precisions.

A ``design`` holds one basis function a row. The code is plain loops because Numba compiles array
expressions and `numpy.linalg` several times more slowly.
"""

import math

import numpy as np

from morphotex.jit import kernel

#: Lets sums be vectorised, while infinities and NaN keep their meaning.
REORDER = {"reassoc", "contract", "arcp", "nsz"}
_NEWTON_STEPS = 25
_NEWTON_TOLERANCE = 1e-5


@kernel(fastmath=REORDER)
def sweep(table: np.ndarray, pivot: int, sign: float) -> None:
    """Apply the sweep operator (Goodnight 1979) to ``[H | b]``; a ``sign`` of -1 undoes it.

    Swept rows hold ``[-H⁻¹ | H⁻¹b]`` of the swept set, and the other rows what that set leaves unexplained.
    """
    inverse = 1 / table[pivot, pivot]
    source = table[pivot]
    for i in range(len(table)):
        if i != pivot:
            row = table[i]
            factor = row[pivot] * inverse
            for j in range(len(row)):
                row[j] -= factor * source[j]
            row[pivot] = sign * factor
    for j in range(len(source)):
        source[j] *= sign * inverse
    source[pivot] = -inverse


@kernel(fastmath=REORDER)
def normal_equations(design: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """Return ``[ΦᵀBΦ | Φᵀ(t - y)]``, where ``fit`` holds the rows ``t - y`` and ``√B``."""
    size, samples = design.shape
    scaled = np.empty((size, samples))
    table = np.empty((size, size + 1))
    for i in range(size):
        slope = 0.0
        for k in range(samples):
            slope += design[i, k] * fit[0, k]
            scaled[i, k] = design[i, k] * fit[1, k]
        table[i, size] = slope
    products = np.dot(scaled, scaled.T)
    for i in range(size):
        for j in range(size):
            table[i, j] = products[i, j]
    return table


@kernel(fastmath=REORDER)
def _penalised_loss(
    design: np.ndarray, targets: np.ndarray, precisions: np.ndarray, weights: np.ndarray, fit: np.ndarray
) -> float:
    """Return the negative log posterior of ``weights``, and write their ``fit``."""
    logits = fit[0]
    for k in range(len(logits)):
        logits[k] = 0
    loss = 0.0
    for i in range(len(weights)):
        weight = weights[i]
        loss += 0.5 * precisions[i] * weight * weight
        for k in range(len(logits)):
            logits[k] += weight * design[i, k]
    for k in range(len(logits)):
        fit[1, k] = math.exp(-0.5 * min(abs(logits[k]), 100.0))
    for start in range(0, len(logits), 512):
        product = 1.0  # One logarithm serves many rows; 2⁵¹² does not overflow.
        for k in range(start, min(start + 512, len(logits))):
            logit, half = logits[k], fit[1, k]
            larger = 1 / (1 + half * half)
            product *= larger
            loss += max(logit, 0.0) - targets[k] * logit
            fit[0, k] = targets[k] - (larger if logit > 0 else 1 - larger)
            fit[1, k] = half * larger
        loss -= math.log(product)
    return loss


@kernel(fastmath=REORDER)
def _factorise(table: np.ndarray, root: np.ndarray) -> tuple[float, float]:
    """Sweep all of ``[H | b]`` and write a ``root`` of H⁻¹; return ``ln |H|`` and ``bᵀH⁻¹b``, or NaN."""
    size = len(table)
    log_determinant, decrement = 0.0, 0.0
    for i in range(size):
        pivot = table[i, i]
        if not pivot > 0:
            return np.nan, np.nan
        log_determinant += math.log(pivot)
        decrement += table[i, size] * table[i, size] / pivot
        sweep(table, i, 1.0)
        length = math.sqrt(pivot)
        for j in range(size):
            root[i, j] = table[i, j] * length if j <= i else 0.0
    return log_determinant, decrement


@kernel(fastmath=REORDER)
def laplace(
    design: np.ndarray, targets: np.ndarray, precisions: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Move ``weights`` to the posterior mode by Newton's method.

    Returns the log evidence (NaN if the Hessian is singular), the ``fit`` of `normal_equations`, and a
    ``root`` of the covariance: ``Σ = root.T @ root``.
    """
    size = len(weights)
    fit, root = np.empty((2, len(targets))), np.empty((size, size))
    loss = _penalised_loss(design, targets, precisions, weights, fit)
    for step in range(_NEWTON_STEPS + 1):
        table = normal_equations(design, fit)
        for i in range(size):
            table[i, i] += precisions[i]
            table[i, size] -= precisions[i] * weights[i]
        log_determinant, decrement = _factorise(table, root)
        if not decrement > _NEWTON_TOLERANCE or step == _NEWTON_STEPS:
            break
        before, stride = loss, 1.0
        for _ in range(9):  # A whole step; then back by a half, a quarter and so on, until the loss falls.
            for i in range(size):
                weights[i] += stride * table[i, size]
            loss = _penalised_loss(design, targets, precisions, weights, fit)
            if loss < before:
                break
            stride = -abs(stride) / 2
    for i in range(size):
        log_determinant -= math.log(precisions[i])
    return -loss - log_determinant / 2, fit, root
