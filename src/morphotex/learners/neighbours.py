"""Nearest neighbours with the chi-square distance, the customary classifier for texture histograms."""

from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from morphotex.columns import Columns
from morphotex.errors import InputError
from morphotex.learners.base import Classifier
from morphotex.learners.chi_square import chi_square_distances
from morphotex.learners.encoding import FeatureEncoder
from morphotex.learners.kernels.distances import squared_distances
from morphotex.learners.temperature import fit_temperature, tempered
from morphotex.parameters import Count

_CALIBRATION_ROWS = 500
_SCALE_ROWS = 100
_PAIRS_AT_ONCE = 4_000_000


def _looks_like_histograms(X: np.ndarray) -> bool:
    """Whether nothing is negative and every row has the same sum.

    The sums must also vary far less than the columns do, or one large column, such as a date, would do.
    """
    totals = X.sum(axis=1)
    tolerance = min(1e-3 * totals.max(), 0.1 * np.ptp(X, axis=0).max())
    return bool(X.min() >= 0 and np.ptp(totals) < tolerance)


def _spaced(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


@dataclass(eq=False, repr=False)
class NeighboursClassifier(Classifier):
    """Gives a sample to the class whose nearest members are closest.

    A class scores minus the logarithm of the mean distance to its ``k`` nearest members. The scores are
    calibrated on training rows, each with its own group hidden. With ``k=1`` and classes of equal size, or
    ``balanced=False``, the answer is that of the single nearest neighbour.

    Parameters
    ----------
    k : int
        The members of each class that are looked at.
    metric : {"auto", "chi_square", "euclidean"}
        "auto" takes chi-square for histogram columns, and for a matrix whose rows are non-negative and have
        equal sums. Other columns are encoded by `FeatureEncoder` and add their squared Euclidean distance;
        the two parts count in proportion to their blocks. The other choices treat all columns alike.
    balanced : bool
        Whether the probabilities are divided by the classes' shares of the training rows.
    """

    raw_features = True
    calibrated = True

    k: Count = 1
    metric: Literal["auto", "chi_square", "euclidean"] = "auto"
    balanced: bool = True

    def _histogram_columns(self, X: np.ndarray, columns: Columns) -> np.ndarray:
        binned = np.array([column.kind == "histogram" for column in columns])
        if self.metric != "auto":
            return np.full(len(columns), self.metric == "chi_square")
        return binned | (all(column.kind == "numeric" for column in columns) and _looks_like_histograms(X))

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        self.binned_ = self._histogram_columns(X, columns)
        if (negative := self.binned_ & (X < 0).any(axis=0)).any():
            raise InputError(
                f"The chi-square distance needs counts or shares, but '{columns[negative.argmax()].name}' "
                "has negative values. Use metric=euclidean."
            )
        bins, rest = list(compress(columns, self.binned_)), list(compress(columns, ~self.binned_))
        self.encoder_ = FeatureEncoder().fit(X[:, ~self.binned_], columns=rest) if rest else None
        by_class = np.argsort(y, kind="stable")
        self.counts_ = np.bincount(y)
        self.histograms_, self.others_ = self._parts(X[by_class])

        few = _spaced(len(y), _SCALE_ROWS)
        sample = self.histograms_[few], self.others_[few]
        means = [part.mean() or 1.0 for part in _part_distances(sample, sample)]
        blocks = [len({column.block for column in part}) for part in (bins, rest)]
        self.scales_ = np.divide(blocks, means)

        group_of = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        rows = _spaced(len(y), _CALIBRATION_ROWS)
        scores = self._scores(X[rows], (group_of[rows], group_of[by_class]))
        usable = np.isfinite(scores).all(axis=1)  # Hiding a group can hide a whole class.
        self.temperature_ = fit_temperature(scores[usable], y[rows][usable])
        self._held_out = self._tempered(scores[usable]), rows[usable]

    def _parts(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the histogram columns, with a missing bin as empty, and the other columns encoded."""
        rest = X[:, ~self.binned_]
        encoded = rest if self.encoder_ is None else self.encoder_.transform(rest)
        return np.fmax(X[:, self.binned_], 0, dtype=np.float32), encoded.astype(np.float32)

    def _scores(self, X: np.ndarray, groups: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
        """Score each class; with the ``groups`` of ``X`` and of the stored rows, a row's own is hidden."""
        step = max(_PAIRS_AT_ONCE // len(self.others_), 1)
        scores = np.empty((len(X), len(self.counts_)))
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            chi_square, squared = _part_distances(self._parts(X[rows]), (self.histograms_, self.others_))
            distances = self.scales_[0] * chi_square + self.scales_[1] * squared
            if groups is not None:
                distances[groups[0][rows, None] == groups[1]] = np.inf
            for label, members in enumerate(np.split(distances, np.cumsum(self.counts_)[:-1], axis=1)):
                nearest = np.partition(members, min(self.k, members.shape[1]) - 1, axis=1)[:, : self.k]
                scores[rows, label] = -np.log(nearest.mean(axis=1) + 1e-6)
        return scores

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        return self._tempered(self._scores(X))

    def _tempered(self, scores: np.ndarray) -> np.ndarray:
        return tempered(scores / self.temperature_ - self.balanced * np.log(self.counts_), 1.0)

    def summary(self) -> dict[str, float]:
        """Return the count of stored rows."""
        return {"vectors": len(self.others_)}


def _part_distances(rows: tuple[np.ndarray, ...], others: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    """Return the chi-square distances of the histograms, then the squared distances of the rest."""
    rest = rows[1].astype(np.float64), others[1].astype(np.float64)
    return [chi_square_distances(rows[0], others[0]), squared_distances(*rest)]
