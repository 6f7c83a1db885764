"""Fuzzy c-means (Bezdek 1981)."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils import check_random_state

from morphotex.jit import kernel
from morphotex.learners.clustering.base import BLOCK, Clusterer, block_distances, block_dot, nearest_centres
from morphotex.parameters import Count, NonNegative, Seed

Fuzziness = Annotated[float, Field(ge=1.05, le=10)]

#: Stands in for a distance of zero: a row on a centre then belongs wholly to it, with no branch.
_TOUCHING = np.float32(1e-30)


@dataclass(eq=False, repr=False)
class FuzzyCMeans(Clusterer):
    """Minimise ΣΣ uᵐ ‖x − v‖² over memberships u and centres v. A row's label is its largest membership.

    Parameters
    ----------
    fuzziness : float
        The exponent m. Towards 1 the method becomes k-means.
    tol : float
        Stop when no centre moves by more than this share of the rows' root-mean-square weighted distance.
    init : array of shape (n_clusters, n_features), optional
        The start; by default one is drawn by k-means++.

    Attributes
    ----------
    objective_ : float
        The sum above, at the centres of the last round but one.
    """

    n_clusters: Count = 3
    fuzziness: Fuzziness = 2.0
    max_iter: Count = 300
    tol: NonNegative = 1e-5
    init: Any = None
    random_state: Seed = None

    def _find_centres(self, planes: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centres = self._start(planes, origin, check_random_state(self.random_state))
        self.n_iter_, settled = 0, False
        while self.n_iter_ < self.max_iter and not settled:
            sums, weights, self.objective_ = _weighted_sums(planes, centres, float(self.fuzziness))
            moved = np.divide(sums, weights[:, None], out=centres.copy(), where=weights[:, None] > 0)
            settled = np.abs(moved - centres).max() <= self.tol * np.sqrt(self.objective_ / planes.shape[1])
            centres, self.n_iter_ = moved, self.n_iter_ + 1
        return centres, nearest_centres(planes, centres)[0]

    def memberships(self, X: ArrayLike) -> np.ndarray:
        """Return the (rows, clusters) memberships; each row's sum to 1."""
        planes, centres = self._against_centres(X)
        distances, shares = np.empty((2, len(centres), planes.shape[1]), np.float32)
        _memberships(planes, 0, planes.shape[1], centres, float(self.fuzziness), distances, shares)
        return shares.T.astype(np.float64)


@kernel(fastmath={"contract"})
def _memberships(
    planes: np.ndarray,
    start: int,
    size: int,
    centres: np.ndarray,
    fuzziness: float,
    distances: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Fill the first ``size`` columns of ``distances`` and ``shares`` for the rows from ``start``."""
    total = np.zeros(size, np.float32)
    for cluster in range(len(centres)):
        block_distances(planes, start, centres[cluster], False, distances[cluster, :size])
    for cluster in range(len(centres)):
        distance, share = distances[cluster, :size], shares[cluster, :size]
        if fuzziness == 2:
            for i in range(size):
                share[i] = np.float32(1) / (distance[i] + _TOUCHING)
                total[i] += share[i]
            continue
        for i in range(size):
            least = distance[i]
            for other in range(len(centres)):
                least = min(least, distances[other, i])
            # The ratio is at most 1, so no power of it overflows.
            share[i] = ((least + _TOUCHING) / (distance[i] + _TOUCHING)) ** np.float32(1 / (fuzziness - 1))
            total[i] += share[i]
    for i in range(size):
        total[i] = np.float32(1) / total[i]
    for cluster in range(len(centres)):
        share = shares[cluster, :size]
        for i in range(size):
            share[i] *= total[i]


@kernel
def _weighted_sums(
    planes: np.ndarray, centres: np.ndarray, fuzziness: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return Σ uᵐ x and Σ uᵐ for each cluster, and the objective."""
    count, width = centres.shape
    sums, weights, objective = np.zeros((count, width)), np.zeros(count), 0.0
    distances, shares = np.empty((count, BLOCK), np.float32), np.empty((count, BLOCK), np.float32)
    ones = np.ones(BLOCK, np.float32)
    for start in range(0, planes.shape[1], BLOCK):
        size = min(BLOCK, planes.shape[1] - start)
        _memberships(planes, start, size, centres, fuzziness, distances, shares)
        for cluster in range(count):
            weight = shares[cluster, :size]
            if fuzziness == 2:
                for i in range(size):
                    weight[i] *= weight[i]
            else:
                for i in range(size):
                    weight[i] **= np.float32(fuzziness)
            weights[cluster] += block_dot(weight, ones)
            objective += block_dot(weight, distances[cluster])
            for column in range(width):
                sums[cluster, column] += block_dot(weight, planes[column, start : start + size])
    return sums, weights, objective
