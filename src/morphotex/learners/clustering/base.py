"""What every clusterer shares: rows laid out one column after another, and the nearest centre."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from morphotex.errors import ConfigError, InputError
from morphotex.jit import kernel
from morphotex.parameters import check_parameters

#: Kernels work on this many rows at a time, so that their scratch arrays stay in cache.
BLOCK = 2048


class Clusterer(ClusterMixin, BaseEstimator):
    """A scikit-learn clusterer whose clusters are centres.

    Kernels see *planes*: a float32 (columns, rows) array, in which a loop over rows is vectorised. A subclass
    writes `_find_centres`.
    """

    def _find_centres(self, planes: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the centres of ``planes`` and each row's cluster. ``origin`` was taken off every row."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Cluster the rows of ``X``."""
        check_parameters(self)
        rows = validate_data(self, X, dtype=[np.float64, np.float32])
        if len(rows) < getattr(self, "n_clusters", 1):
            raise InputError(
                f"n_samples={len(rows)} is too few for n_clusters={self.n_clusters}. Ask for fewer."
            )
        origin = self._origin(rows)
        centres, self.labels_ = self._find_centres(self._planes(rows, origin), origin)
        self.cluster_centers_ = centres + origin
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the number of each row's nearest centre."""
        return nearest_centres(*self._against_centres(X), self._cityblock())[0]

    def _start(self, planes: np.ndarray, origin: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """Return the centres in ``init``, or else draw some."""
        if self.init is None:
            return _spread_centres(planes, self.n_clusters, self._cityblock(), random)
        start = np.asarray(self.init, np.float64)
        if start.shape != (self.n_clusters, len(planes)) or not np.isfinite(start).all():
            raise ConfigError(f"init must be {self.n_clusters} rows of {len(planes)} finite numbers.")
        return np.ascontiguousarray(self._planes(start, origin).T, np.float64)

    def _against_centres(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        origin = self._origin(self.cluster_centers_)
        return self._planes(rows, origin), self.cluster_centers_ - origin

    def _origin(self, rows: np.ndarray) -> np.ndarray:
        # Single precision is enough for differences from a typical row, though not for the values.
        some = np.sort(rows[:: max(1, len(rows) // 64)], axis=0)
        return some[len(some) // 2].astype(np.float64)

    def _planes(self, rows: np.ndarray, origin: np.ndarray) -> np.ndarray:
        planes = np.empty(rows.shape[::-1], np.float32)
        np.subtract(rows.T, origin.astype(rows.dtype)[:, None], out=planes, casting="same_kind")
        return planes

    def _cityblock(self) -> bool:
        return False


@kernel(fastmath={"contract"})
def block_distances(
    planes: np.ndarray, start: int, centre: np.ndarray, cityblock: bool, out: np.ndarray
) -> None:
    """Fill ``out`` with the squared or city-block distances from ``centre`` to the rows from ``start``."""
    out[:] = 0
    for column in range(len(planes)):
        values = planes[column, start : start + len(out)]
        at = np.float32(centre[column])
        if cityblock:
            for i in range(len(out)):
                out[i] += abs(values[i] - at)
        else:
            for i in range(len(out)):
                out[i] += (values[i] - at) * (values[i] - at)


@kernel(fastmath={"contract", "reassoc"})
def block_dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    """Return the dot product over the length of ``first``."""
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def assign(
    planes: np.ndarray, centres: np.ndarray, cityblock: bool, labels: np.ndarray, distances: np.ndarray
) -> None:
    """Fill in each row's nearest centre and its distance. Ties go to the lowest number."""
    scratch = np.empty(BLOCK, np.float32)
    for start in range(0, planes.shape[1], BLOCK):
        best, nearest = distances[start : start + BLOCK], labels[start : start + BLOCK]
        trial = scratch[: len(best)]
        block_distances(planes, start, centres[0], cityblock, best)
        nearest[:] = 0
        for cluster in range(1, len(centres)):
            block_distances(planes, start, centres[cluster], cityblock, trial)
            for i in range(len(best)):
                new, old, label = trial[i], best[i], nearest[i]
                nearest[i] = np.int32(cluster) if new < old else label
                best[i] = new if new < old else old


def nearest_centres(
    planes: np.ndarray, centres: np.ndarray, cityblock: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest centre, and its squared or city-block distance from it."""
    labels, distances = np.empty(planes.shape[1], np.int32), np.empty(planes.shape[1], np.float32)
    assign(planes, np.ascontiguousarray(centres, np.float64), cityblock, labels, distances)
    return labels, distances


def _spread_centres(
    planes: np.ndarray, count: int, cityblock: bool, random: np.random.RandomState
) -> np.ndarray:
    """Draw starting centres by k-means++ (Arthur and Vassilvitskii 2007)."""
    chosen = [random.randint(planes.shape[1])]
    distances = np.full(planes.shape[1], np.inf, np.float32)
    for _ in range(1, count):
        np.minimum(distances, nearest_centres(planes, planes[:, chosen[-1:]].T, cityblock)[1], out=distances)
        running = np.cumsum(distances**2 if cityblock else distances, dtype=np.float64)
        chosen.append(int(np.searchsorted(running, random.uniform() * running[-1])))
    return np.ascontiguousarray(planes[:, chosen].T, np.float64)
