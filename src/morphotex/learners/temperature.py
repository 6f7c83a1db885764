"""Temperature scaling (Guo et al. 2017): held-out scores become probabilities that keep their order."""

import numpy as np

_LOG_SHARPNESS_RANGE = (np.log(1e-2), np.log(1e3))


def _log_probabilities(scores: np.ndarray, temperature: float) -> np.ndarray:
    shifted = (scores - scores.max(axis=1, keepdims=True)) / np.float64(temperature)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def tempered(scores: np.ndarray, temperature: float) -> np.ndarray:
    """Return the softmax of (samples, classes) ``scores / temperature``."""
    return np.exp(_log_probabilities(scores, temperature))


def fit_temperature(scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the temperature that gives out-of-fold ``scores`` the least log loss.

    ``scores`` are finite (samples, classes) margins or log probabilities, ``y`` indexes their columns, and
    ``weights`` weigh the rows. Two pseudo-errors are spread over the rows (Platt 1999), so that a few
    right answers do not buy certainty. Scores that say nothing, or no rows, give 1.
    """
    from scipy.optimize import minimize_scalar

    spread = float(np.ptp(scores, axis=1).mean()) if len(scores) else 0.0
    if spread < 1e-9:
        return 1.0
    doubt = 2 / (len(y) + 4)
    targets = np.full(scores.shape, doubt / (scores.shape[1] - 1))
    targets[np.arange(len(y)), y] = 1 - doubt
    if weights is not None:
        targets *= weights[:, None]

    def loss(log_sharpness: float) -> float:
        return -np.vdot(targets, _log_probabilities(scores, spread / np.exp(log_sharpness)))

    best = minimize_scalar(loss, bounds=_LOG_SHARPNESS_RANGE, method="bounded", options={"xatol": 1e-3})
    return float(spread / np.exp(best.x))
