"""Statistical disclosure control: what a model may keep of a table without giving a row away."""

from typing import Any

import numpy as np

#: A statistic of fewer rows than this describes those rows.
FEWEST_ROWS = 3
_DOMINANT_SHARE = 0.7
_ROWS_AN_AXIS = 5
#: scikit-learn's estimators in these modules keep only weights, or statistics of whole classes.
_WITHOUT_ROWS = ("sklearn.linear_model.", "sklearn.naive_bayes", "sklearn.discriminant_analysis")


def keeps_rows(estimator: Any) -> bool:
    """Say whether training rows can be read from an estimator. An unknown one is taken to keep them."""
    return bool(getattr(estimator, "keeps_rows", not type(estimator).__module__.startswith(_WITHOUT_ROWS)))


def dominated(centred: np.ndarray) -> np.ndarray:
    """Mark the columns whose variance comes mostly from two rows: the (n, k) dominance rule.

    The covariances of such a column with the others are those rows.
    """
    squares = np.square(centred)
    largest = np.partition(squares, max(len(squares) - FEWEST_ROWS + 1, 0), axis=0)[1 - FEWEST_ROWS :]
    return largest.sum(axis=0) >= _DOMINANT_SHARE * squares.sum(axis=0)


def principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (axes, columns) principal axes and their variances, less any that describe single rows.

    They are far fewer than the rows, which would otherwise lie in their span.
    """
    scores, lengths, axes = np.linalg.svd(centred * ~dominated(centred), full_matrices=False)
    kept = np.flatnonzero(~dominated(scores) & (lengths > 1e-6 * lengths[0]))[: len(centred) // _ROWS_AN_AXIS]
    return axes[kept], lengths[kept] ** 2 / len(centred)
