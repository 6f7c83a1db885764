"""The sequential RVM as Tipping and Faul (2003) give it: one move a step, in NumPy, slow and plain."""

import numpy as np
from scipy.special import expit


def posterior(design, targets, precisions, weights):
    """Return the mode, the covariance and the log evidence. ``design`` is (samples, columns)."""

    def loss(w):
        logits = design @ w
        return np.logaddexp(0, logits).sum() - targets @ logits + precisions @ w**2 / 2

    for step in range(26):
        fitted = expit(design @ weights)
        gradient = design.T @ (targets - fitted) - precisions * weights
        hessian = design.T * (fitted * (1 - fitted)) @ design + np.diag(precisions)
        if np.abs(gradient).max() < 1e-6 or step == 25:
            break
        direction = np.linalg.solve(hessian, gradient)
        strides = (2.0**-halvings for halvings in range(9))
        weights = weights + direction * next(
            (s for s in strides if loss(weights + s * direction) < loss(weights)), 0
        )
    evidence = np.log(precisions).sum() / 2 - np.linalg.slogdet(hessian)[1] / 2 - loss(weights)
    return weights, np.linalg.inv(hessian), evidence


def _moves(basis, targets, precisions, weights, covariance):
    """Return each column's best precision and the gain from taking it."""
    active = np.isfinite(precisions)
    fitted = expit(basis[:, active] @ weights[active])
    weighted = basis.T * (fitted * (1 - fitted))
    cross = weighted @ basis[:, active]
    s = (weighted * basis.T).sum(axis=1) - (cross @ covariance * cross).sum(axis=1)
    q = basis.T @ (targets - fitted)
    s[active], q[active] = 1 / np.diag(covariance) - precisions[active], weights[active] / np.diag(covariance)
    with np.errstate(all="ignore"):
        best = np.where(q**2 - s > 1e-12, s**2 / (q**2 - s), np.inf)
        gains = (
            q**2 / (best + s) - np.log1p(s / best) - q**2 / (precisions + s) + np.log1p(s / precisions)
        ) / 2
        gains[np.abs(np.log(best / precisions)) < 1e-3] = 0
    gains[~(s > 0) | (~active & ((basis.T @ basis[:, active]).max(axis=1) > 0.999))] = 0
    if active.sum() == 1:
        gains[active & np.isinf(best)] = 0
    return best, gains


def fit(kernel, targets):
    """Return the function from a (rows, training rows) kernel to probabilities, and the count of vectors."""
    basis = np.column_stack([np.ones(len(kernel)), kernel])
    lengths = np.linalg.norm(basis, axis=0)
    basis /= lengths
    alignment = basis.T @ (2 * targets - 1)
    first = np.abs(alignment).argmax()
    precisions, weights = np.full(len(lengths), np.inf), np.zeros(len(lengths))
    weights[first] = alignment[first] * np.log(19)
    precisions[first] = np.clip(weights[first] ** -2, 1e-3, 1e3)
    active = np.isfinite(precisions)
    weights[active], covariance, evidence = posterior(
        basis[:, active], targets, precisions[active], weights[active]
    )
    best, gains = _moves(basis, targets, precisions, weights, covariance)
    while gains.max() > 1e-6:
        column = gains.argmax()
        trial = precisions.copy()
        trial[column], gains[column] = best[column], 0
        kept = np.isfinite(trial)
        mode, spread, trial_evidence = posterior(basis[:, kept], targets, trial[kept], weights[kept])
        if trial_evidence > evidence:
            precisions, active, covariance, evidence = trial, kept, spread, trial_evidence
            weights = np.zeros(len(lengths))
            weights[active] = mode
            best, gains = _moves(basis, targets, precisions, weights, covariance)

    def probabilities(rows):
        design = (np.column_stack([np.ones(len(rows)), rows]) / lengths)[:, active]
        variance = (design @ covariance * design).sum(axis=1)
        return expit(design @ weights[active] / np.sqrt(1 + np.pi * variance / 8))

    return probabilities, int(active[1:].sum())
