"""All that a kernel takes from the training rows, whatever its width: centres, scales and block weights."""

from typing import Literal

import numpy as np

from morphotex.columns import Columns, block_indices
from morphotex.errors import InputError
from morphotex.learners.balance import even_sample
from morphotex.learners.kernels.distances import CHUNK_ROWS, Distances, TrainingDistances
from morphotex.learners.kernels.labels import Labels
from morphotex.learners.kernels.weighting import learn_weights

Blocks = Literal["weighted", "equal", "joined"]


def _median_distance(squared: np.ndarray) -> float:
    """Return the median non-zero distance of a square matrix, or 0 if there is none."""
    pairs = squared[np.tri(len(squared), k=-1, dtype=bool)]
    pairs = pairs[pairs > 0]
    if not len(pairs):
        return 0.0
    middle = len(pairs) // 2
    pairs.partition(middle)  # Several times as fast as np.median, which selects two places.
    below = pairs[middle] if len(pairs) % 2 else pairs[:middle].max()
    return (float(below) ** 0.5 + float(pairs[middle]) ** 0.5) / 2


class Geometry:
    """The centres, median distances and block weights of one training set.

    Every row is a centre up to ``max_centres``; past that, a sample. Medians and weights come from at most
    `CHUNK_ROWS` rows.
    """

    def __init__(
        self, X: np.ndarray, labels: Labels, columns: Columns, blocks: Blocks, max_centres: int, seed: int
    ) -> None:
        members = {"all": np.arange(X.shape[1])} if blocks == "joined" else block_indices(columns)
        self.labels, self.seed = labels, seed
        self.names, self.blocks = list(members), list(members.values())
        # Measured from a typical row, centres fit float32 whatever the offset of the features.
        few = np.sort(X[:: 1 + len(X) // 16], axis=0)
        self.origin = few[len(few) // 2].astype(np.float64)
        self.centre_rows = even_sample(labels.y, max_centres, seed)
        self.training = TrainingDistances(X, self.origin, self.centre_rows, self.blocks)
        rows = even_sample(labels.y, CHUNK_ROWS, seed)
        whole = len(rows) == len(X) == len(self.centre_rows)
        every = np.arange(len(rows))
        sampled = self.training if whole else TrainingDistances(X[rows], self.origin, every, self.blocks)
        self.medians = np.array([_median_distance(sampled.squared(block)) for block in range(len(members))])
        if not np.isfinite(self.medians).all():
            raise InputError("The features are too large for a kernel: rows lie over 1e19 apart. Scale them.")
        varies = self.medians > 0
        self.medians[~varies] = 1
        self.weights = varies / varies.sum() if varies.any() else np.eye(len(members))[0]
        if blocks == "weighted" and varies.sum() > 1:
            kernels = np.stack(
                [sampled.kernel(self.gammas(1), only) for only in np.eye(len(members))[varies]]
            )
            self.weights[varies] = learn_weights(kernels, labels.balanced_subset(rows))

    @property
    def low_rank(self) -> bool:
        """Whether only some of the rows are centres."""
        return len(self.centre_rows) < len(self.labels.y)

    def gammas(self, width: float) -> np.ndarray:
        """Return each block's ``1 / (2 σ²)``, where σ is ``width`` times its median distance."""
        return 0.5 / (width * self.medians) ** 2

    def distances_from(self, X: np.ndarray) -> Distances:
        """Return the distances from other rows to the centres."""
        return Distances(X, self.origin, self.training.centres, self.blocks)
