"""Removal of training rows that lie among another class (after Thangavel and Mohideen, 2010)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from morphotex.learners.clustering import KMeans
from morphotex.learners.encoding import FeatureEncoder
from morphotex.learners.training_set import training_set
from morphotex.parameters import Count, Seed


@dataclass(eq=False, repr=False)
class KMeansCleaner(BaseEstimator):
    """Cluster the z-scored rows, name each cluster after a class, and mark the rows of other classes in it.

    Use it on training rows only. It reads labels, so cleaning before a split deletes the hard test cases.

    Parameters
    ----------
    k : int or None
        The number of clusters, at least one a class. By default three per class, so that a class with several
        modes keeps them, but no more than a fifth of the rows.
    max_share : float
        The most that a class may lose. The rows nearest to a foreign cluster's centre go first.
    n_init : int
        The number of starts of k-means.

    Attributes
    ----------
    keep_ : ndarray of bool, shape (rows,)
    k_ : int
    """

    k: Count | None = None
    max_share: Annotated[float, Field(ge=0, lt=1)] = 0.3
    n_init: Count = 10
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Decide which rows to keep."""
        data = training_set(self, X, y)
        rows, codes, sizes = FeatureEncoder().fit_transform(data.X), data.y, np.bincount(data.y)
        self.k_ = min(max(self.k or min(3 * len(sizes), len(rows) // 5), len(sizes)), len(rows))
        clusters = KMeans(self.k_, n_init=self.n_init, random_state=self.random_state).fit(rows)
        counts = np.zeros((self.k_, len(sizes)))
        np.add.at(counts, (clusters.labels_, codes), 1)
        # By the share of each class that it holds: a plain majority would never name a rare class.
        foreign = (counts / sizes).argmax(axis=1)[clusters.labels_] != codes
        nearest_first = np.argsort(
            np.square(rows - clusters.cluster_centers_[clusters.labels_]).sum(axis=1), kind="stable"
        )
        self.keep_ = np.ones(len(rows), dtype=bool)
        for label, size in enumerate(sizes):
            strays = nearest_first[(foreign & (codes == label))[nearest_first]]
            self.keep_[strays[: int(self.max_share * size + 1e-9)]] = False
        return self

    def fit_resample(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and labels kept, as a sampler of imbalanced-learn does."""
        keep = self.fit(X, y).keep_
        return np.asarray(X)[keep], np.asarray(y)[keep]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags
