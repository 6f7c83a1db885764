"""Clustering by a Hopfield network (after Sammouda and Sammouda 2004)."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import check_random_state

from morphotex.jit import kernel
from morphotex.learners.clustering.base import Clusterer, nearest_centres
from morphotex.parameters import Count, Seed


@dataclass(eq=False, repr=False)
class Hopfield(Clusterer):
    """A grid of neurons, one for each row and cluster, in which each row's strongest neuron wins.

    At step t of T, the winner's input falls by t (T − t) times the squared distance from its row to its
    cluster's mean, so rows spend most steps in the cluster that suits them. The source adds fading noise and
    uses the Mahalanobis distance; this has no noise and uses the Euclidean. The energy may rise at a step.
    After the last, a row's label is its nearest mean. About one start in fifteen splits a large cluster and
    merges two small ones, so the lowest energy of ``n_init`` starts is kept.
    """

    n_clusters: Count = 3
    steps: Count = 120
    n_init: Count = 3
    random_state: Seed = None

    def _find_centres(self, planes: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        random = check_random_state(self.random_state)
        runs = (self._run(planes, random) for _ in range(self.n_init))
        self.energy_, centres, labels = min(runs, key=lambda run: run[0])
        return centres, labels

    def _run(self, planes: np.ndarray, random: np.random.RandomState) -> tuple[float, np.ndarray, np.ndarray]:
        inputs = random.uniform(size=(planes.shape[1], self.n_clusters))
        stand_ins = random.randint(planes.shape[1], size=(self.steps, self.n_clusters), dtype=np.int64)
        centres = _settle(planes, inputs, stand_ins)
        labels, distances = nearest_centres(planes, centres)
        return float(distances.sum(dtype=np.float64)) / 2, centres, labels


@kernel
def _settle(planes: np.ndarray, inputs: np.ndarray, stand_ins: np.ndarray) -> np.ndarray:
    """Run the network and return the means. An empty cluster takes the row in ``stand_ins`` as its mean."""
    (width, rows), (steps, count) = planes.shape, stand_ins.shape
    winners, means, sizes = np.empty(rows, np.int64), np.empty((count, width)), np.empty(count)
    for step in range(1, steps + 1):
        means[:], sizes[:] = 0, 0
        for i in range(rows):
            winner = 0
            for cluster in range(1, count):
                winner = cluster if inputs[i, cluster] > inputs[i, winner] else winner
            winners[i] = winner
            sizes[winner] += 1
            for column in range(width):
                means[winner, column] += planes[column, i]
        for cluster in range(count):
            for column in range(width):
                stand_in = planes[column, stand_ins[step - 1, cluster]]
                means[cluster, column] = (
                    means[cluster, column] / sizes[cluster] if sizes[cluster] else stand_in
                )
        for i in range(rows):
            distance = 0.0
            for column in range(width):
                distance += (planes[column, i] - means[winners[i], column]) ** 2
            inputs[i, winners[i]] -= step * (steps - step) * distance
    return means
