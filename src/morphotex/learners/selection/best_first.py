"""Forward best-first search among subsets of features (Kohavi and John, 1997)."""

from collections.abc import Callable

import numpy as np

Subset = tuple[int, ...]
_LEAST_GAIN = 1e-5


def best_first(
    extend: Callable[[Subset], np.ndarray], empty_score: float, patience: int
) -> tuple[Subset, float]:
    """Return the best subset found, in the order of its growth, and its score.

    ``extend(subset)`` scores the subset with each feature added, NaN for one that is not to be tried. The
    search keeps ``patience`` subsets open, and ends after that many expansions in a row with no gain.
    """
    best: Subset = ()
    best_score, stale = empty_score, 0
    open_subsets = [(best_score, best)]
    while open_subsets and stale < patience:
        _, subset = open_subsets.pop(0)
        scores = extend(subset)
        scores[list(subset)] = np.nan
        stale += 1
        for feature in np.flatnonzero(scores > best_score + _LEAST_GAIN).tolist():
            if scores[feature] > best_score + _LEAST_GAIN:
                best, best_score, stale = (*subset, feature), float(scores[feature]), 0
        leaders = np.argsort(-scores, kind="stable")[:patience].tolist()
        open_subsets += [
            (scores[feature], (*subset, feature)) for feature in leaders if not np.isnan(scores[feature])
        ]
        open_subsets = sorted(open_subsets, key=lambda entry: -entry[0])[:patience]
    return best, best_score
