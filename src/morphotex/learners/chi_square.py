"""The chi-square distance between histograms."""

import numpy as np

from morphotex.jit import kernel


@kernel(fastmath={"reassoc"})
def _fill(rows: np.ndarray, others: np.ndarray, distances: np.ndarray) -> None:
    tiny = np.float32(1e-30)  # Makes 0/0 count as 0 without a branch.
    for start in range(0, len(others), 32):  # A strip of `others` stays in the cache while all rows pass.
        for i in range(len(rows)):
            for j in range(start, min(start + 32, len(others))):
                total = np.float32(0)
                for k in range(rows.shape[1]):
                    gap = rows[i, k] - others[j, k]
                    total += gap * gap / max(rows[i, k] + others[j, k], tiny)
                distances[i, j] = total


def chi_square_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return ``Σ (x − y)² / (x + y)`` between each of ``rows`` and each of ``others``; none is negative."""
    distances = np.empty((len(rows), len(others)))
    _fill(np.require(rows, np.float32, ["C", "W"]), np.require(others, np.float32, ["C", "W"]), distances)
    return distances
