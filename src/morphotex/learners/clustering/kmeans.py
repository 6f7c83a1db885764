"""k-means under three distances, each with the centre that minimises it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_random_state

from morphotex.jit import kernel
from morphotex.learners.clustering.base import Clusterer, assign
from morphotex.parameters import Count, Seed

Distance = Literal["euclidean", "cityblock", "cosine"]

_BUCKETS = 4096


@dataclass(eq=False, repr=False)
class KMeans(Clusterer):
    """Lloyd's algorithm, run until no row changes its cluster.

    Parameters
    ----------
    n_clusters : int
        With fewer distinct rows than this, some clusters stay empty.
    distance : {"euclidean", "cityblock", "cosine"}
        The centres are means, medians, or mean directions of unit length. To the cosine, a row of zeros
        points along the diagonal, which for a pixel is grey.
    n_init : int
        The number of k-means++ starts; the lowest objective is kept.
    init : array of shape (n_clusters, n_features), optional
        One start, to use instead.

    Attributes
    ----------
    cluster_centers_, labels_, n_iter_
        As in scikit-learn.
    inertia_ : float
        The sum of squared distances, of city-block distances, or of 1 − cosine.
    """

    n_clusters: Count = 3
    distance: Distance = "euclidean"
    n_init: Count = 5
    max_iter: Count = 100
    init: Any = None
    random_state: Seed = None

    def _find_centres(self, planes: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ranked = _ranked(planes) if self._cityblock() else None
        random, starts = check_random_state(self.random_state), self.n_init if self.init is None else 1
        runs = (self._run(planes, self._start(planes, origin, random), ranked) for _ in range(starts))
        self.inertia_, self.n_iter_, centres, labels = min(runs, key=lambda run: run[0])
        return centres, labels

    def _run(
        self, planes: np.ndarray, centres: np.ndarray, ranked: tuple[np.ndarray, ...] | None
    ) -> tuple[float, int, np.ndarray, np.ndarray]:
        cosine = self.distance == "cosine"
        unranked = np.empty((0, 0), np.int32), np.empty(0, np.float32), np.empty(0, np.int64)
        labels, distances, rounds = _lloyd(planes, centres, self.max_iter, cosine, *(ranked or unranked))
        # Between unit vectors, half the squared distance is 1 − cosine.
        return float(distances.sum(dtype=np.float64)) / (2 if cosine else 1), rounds, centres, labels

    def _origin(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros(rows.shape[1]) if self.distance == "cosine" else super()._origin(rows)

    def _planes(self, rows: np.ndarray, origin: np.ndarray) -> np.ndarray:
        planes = super()._planes(rows, origin)
        if self.distance == "cosine":
            lengths = np.sqrt(np.einsum("ij,ij->j", planes, planes))
            zero = np.flatnonzero(lengths == 0)
            planes[:, zero], lengths[zero] = 1, np.sqrt(len(planes))
            planes /= lengths
        return planes

    def _cityblock(self) -> bool:
        return self.distance == "cityblock"


def _ranked(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number the distinct values of every column, so that a median can be read from counts.

    Returns each value's number, the values of all columns end to end, and where each column's values begin.
    """
    levels = [np.unique(plane) for plane in planes]
    offsets = np.cumsum([0, *map(len, levels)])
    ranks = np.empty(planes.shape, np.int32)
    for column, plane in enumerate(planes):
        _rank(plane, levels[column], offsets[column], ranks[column])
    return ranks, np.concatenate(levels), offsets


@kernel
def _rank(values: np.ndarray, levels: np.ndarray, offset: int, ranks: np.ndarray) -> None:
    # Pixels take so few values that a table finds nearly all of them without a search.
    scale = (_BUCKETS - 1) / max(np.float64(levels[-1]) - levels[0], 1e-30)
    table = np.zeros(_BUCKETS, np.int32)
    for rank in range(len(levels)):
        table[int((np.float64(levels[rank]) - levels[0]) * scale)] = rank
    for i in range(len(values)):
        high = table[int((np.float64(values[i]) - levels[0]) * scale)]
        low = high if levels[high] == values[i] else 0
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if levels[middle] < values[i] else (low, middle)
        ranks[i] = offset + low


@kernel
def _median(counts: np.ndarray, levels: np.ndarray, size: int) -> float:
    seen, lower = 0, -1
    for rank in range(len(counts)):
        seen += counts[rank]
        if lower < 0 and 2 * seen >= size:
            lower = rank
        if 2 * seen > size:
            return (np.float64(levels[lower]) + levels[rank]) / 2
    return np.nan


@kernel
def _move_rows(
    planes: np.ndarray,
    ranks: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    totals: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Update the clusters' sums, or their counts of each rank, for the rows that changed cluster.

    After the first round these are few. The last row of ``totals`` holds those with no cluster yet.
    """
    moved = 0
    for start in range(0, len(new), 32):
        before, after = old[start : start + 32], new[start : start + 32]
        changes = np.int32(0)
        for i in range(len(after)):
            changes |= before[i] ^ after[i]
        for i in range(len(after) if changes else 0):
            source, target = before[i], after[i]
            if source == target:
                continue
            moved += 1
            sizes[source] -= 1
            sizes[target] += 1
            for column in range(len(planes)):
                slot, amount = (
                    (ranks[column, start + i], 1.0) if len(ranks) else (column, planes[column, start + i])
                )
                totals[source, slot] -= amount
                totals[target, slot] += amount
    return moved


@kernel
def _lloyd(
    planes: np.ndarray,
    centres: np.ndarray,
    most_rounds: int,
    cosine: bool,
    ranks: np.ndarray,
    levels: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Move ``centres`` in place. With ``ranks`` the distance is city-block."""
    (width, rows), count, cityblock = planes.shape, len(centres), len(ranks) > 0
    old, new, distances = np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty(rows, np.float32)
    old[:] = count
    totals, sizes = np.zeros((count + 1, len(levels) if cityblock else width)), np.zeros(count + 1, np.int64)
    rounds = 0
    while True:
        assign(planes, centres, cityblock, new, distances)
        if rounds == most_rounds or _move_rows(planes, ranks, old, new, totals, sizes) == 0:
            return new, distances, rounds
        old, new, rounds = new, old, rounds + 1
        for cluster in range(count):
            farthest = 0
            for i in range(rows if sizes[cluster] == 0 else 0):
                farthest = i if distances[i] > distances[farthest] else farthest
            length = 0.0
            for column in range(width):
                if sizes[cluster] == 0:  # An emptied cluster starts again at the worst-served row.
                    value, distances[farthest] = np.float64(planes[column, farthest]), 0
                elif cityblock:
                    first, last = offsets[column], offsets[column + 1]
                    value = _median(totals[cluster, first:last], levels[first:last], sizes[cluster])
                else:
                    value = totals[cluster, column] / sizes[cluster]
                centres[cluster, column] = value
                length += value * value
            for column in range(width if cosine and length > 0 else 0):
                centres[cluster, column] /= np.sqrt(length)
