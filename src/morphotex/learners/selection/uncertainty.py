"""Symmetric uncertainty: how much two discrete variables say of each other, from 0 to 1."""

import numpy as np

from morphotex.jit import kernel


@kernel
def _spread_missing(counts: np.ndarray, table: np.ndarray, height: int, width: int) -> None:
    """Fill ``table`` from ``counts``, whose first row and column count missing values.

    A row that lacks one value is shared out by that variable's frequencies, and a row that lacks both in
    proportion to the complete rows.
    """
    complete, with_first, with_second = 0.0, 0.0, 0.0
    for i in range(height + 1):
        table[i, 0] = 0
    for j in range(width + 1):
        table[0, j] = 0
    for i in range(height + 1):
        for j in range(width + 1):
            if i:
                table[i, 0] += counts[i, j]
                with_first += counts[i, j]
            if j:
                table[0, j] += counts[i, j]
                with_second += counts[i, j]
            if i and j:
                complete += counts[i, j]
    for i in range(1, height + 1):
        for j in range(1, width + 1):
            table[i, j] = (
                counts[i, j] * (1 + counts[0, 0] / max(complete, 1.0))
                + counts[0, j] * table[i, 0] / max(with_first, 1.0)
                + counts[i, 0] * table[0, j] / max(with_second, 1.0)
            )


@kernel
def _n_log_n(count: float) -> float:
    return count * np.log(count) if count > 0 else 0.0


@kernel
def symmetric_uncertainty(
    codes: np.ndarray, bins: np.ndarray, other: np.ndarray, other_bins: int
) -> np.ndarray:
    """Return 2 I(X; Y) / (H(X) + H(Y)) between each row of ``codes`` and ``other``. -1 is missing."""
    most = 0
    for count in bins:
        most = max(most, count)
    counts, table = np.zeros((most + 1, other_bins + 1), np.int32), np.zeros((most + 1, other_bins + 1))
    uncertainty = np.zeros(len(codes))
    for feature in range(len(codes)):
        height = bins[feature]
        for i in range(height + 1):
            for j in range(other_bins + 1):
                counts[i, j] = 0
        for row in range(len(other)):
            counts[np.uint32(codes[feature, row] + 1), np.uint32(other[row] + 1)] += 1
        _spread_missing(counts, table, height, other_bins)
        total, joint, apart = 0.0, 0.0, 0.0
        for i in range(1, height + 1):
            margin = 0.0
            for j in range(1, other_bins + 1):
                margin += table[i, j]
                joint -= _n_log_n(table[i, j])
            total += margin
            apart -= _n_log_n(margin)
        for j in range(1, other_bins + 1):
            margin = 0.0
            for i in range(1, height + 1):
                margin += table[i, j]
            apart -= _n_log_n(margin)
        joint += _n_log_n(total)
        apart += 2 * _n_log_n(total)
        if apart > 1e-9 * total:
            uncertainty[feature] = max(0.0, 2 * (apart - joint) / apart)
    return uncertainty
