"""Prediction intervals from the errors on training samples that were held out."""

import numpy as np
from scipy.special import stdtrit


def error_range(errors: np.ndarray, groups: np.ndarray, coverage: float) -> tuple[float, float]:
    """Return the range that holds a new sample's error with probability ``coverage``. It always holds 0.

    A new error is as likely to fall in any gap between ``n`` independent ones, so their quantiles at
    ``p * (n + 1)`` need no assumption on the distribution (Barber et al. 2021). Errors too few to reach
    that far, or that a group shares, widen the range as they would Student's.
    """
    n, tail, middle = len(errors), (1 - coverage) / 2, errors.mean()
    ends = np.quantile(errors, [tail, 1 - tail], method="weibull")
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], errors - middle)
    # The design effect (Kish 1965): by how much the groups raise the variance of the mean error.
    effect = sums @ sums / (n * errors.var()) if np.ptp(errors) else 1
    independent = np.clip(n / max(effect, 1), len(sums), n)
    widening = _reach(independent, tail) / _reach(n, max(tail, 1 / (n + 2)))
    low, high = middle + widening * (ends - middle)
    return min(float(low), 0.0), max(float(high), 0.0)


def _reach(n: float, tail: float) -> float:
    """Return how many sample deviations from the mean of ``n`` normal values leave ``tail`` beyond."""
    return float(-stdtrit(max(n - 1, 1), tail) * np.sqrt(1 + 1 / n))
