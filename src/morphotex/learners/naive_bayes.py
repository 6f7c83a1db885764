"""Naive Bayes for numeric, nominal and missing values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax

from morphotex.columns import Columns
from morphotex.learners.base import Classifier
from morphotex.learners.binning import MISSING, bin_codes, category_counts, mdl_cuts
from morphotex.parameters import Positive, Share


@dataclass(eq=False, repr=False)
class NaiveBayesClassifier(Classifier):
    """Naive Bayes that skips a missing value, in fitting and in predicting.

    An unknown category is skipped too, and so is a feature that some class never shows.

    Parameters
    ----------
    numeric : {"gaussian", "mdl"}
        A normal density for each class, or counts over bins cut by minimum description length, which suits
        skewed measurements.
    pooling : float
        How far each class's variance is moved towards the variance within all classes.
    smoothing : float
        The count added to every category and bin.
    balanced : bool
        Every class counts the same, whatever its size.
    """

    raw_features = True
    keeps_rows = False

    numeric: Literal["gaussian", "mdl"] = "gaussian"
    pooling: Share = 0.0
    smoothing: Positive = 1.0
    balanced: bool = True

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        sizes = np.bincount(y)
        shares = np.ones(len(sizes)) if self.balanced else sizes + 1.0
        self.log_prior_ = np.log(shares / shares.sum())
        present = ~np.isnan(X)
        shown = np.stack([present[y == label].sum(axis=0) for label in range(len(sizes))])
        usable = shown.all(axis=0)
        categories = category_counts(columns)
        counted = (categories > 0) | (self.numeric == "mdl")
        self.gaussian_ = np.flatnonzero(usable & ~counted)
        self.counted_ = np.flatnonzero(usable & counted)
        self._fit_densities(X[:, self.gaussian_].astype(np.float64, copy=False), y, shown[:, self.gaussian_])
        self._fit_counts(X[:, self.counted_], y, categories[self.counted_])

    def _fit_densities(self, X: np.ndarray, y: np.ndarray, shown: np.ndarray) -> None:
        parts = [X[y == label] for label in range(len(shown))]
        self.means_ = np.stack([np.nansum(part, axis=0) for part in parts]) / shown
        squares = np.stack(
            [np.nansum((p - mean) ** 2, axis=0) for p, mean in zip(parts, self.means_, strict=True)]
        )
        variances = (1 - self.pooling) * squares / shown + self.pooling * squares.sum(axis=0) / shown.sum(
            axis=0
        )
        # No class is narrower than a sixth of the mean gap between values, the precision of the measurement.
        steps = np.diff(np.sort(X, axis=0), axis=0)
        gaps = (steps > 0).sum(axis=0)
        precision = np.nansum(steps, axis=0) / np.maximum(gaps, 1)
        self.deviations_ = np.maximum(np.sqrt(variances), precision / 6)
        # A constant says nothing, and a new value far from it would drown the other features in rounding.
        self.gaussian_, self.means_, self.deviations_ = (
            learned[..., gaps > 0] for learned in (self.gaussian_, self.means_, self.deviations_)
        )

    def _fit_counts(self, X: np.ndarray, y: np.ndarray, categories: np.ndarray) -> None:
        self.categories_ = categories
        cuts = mdl_cuts(X, y) if self.numeric == "mdl" else [np.empty(0)] * X.shape[1]
        self.cuts_ = [edges.tolist() for edges in cuts]
        codes, bins = bin_codes(X, self.cuts_, categories)
        # Each feature has a run of rows in the table, one a bin. The last row, of zeros, is for missing.
        self.offsets_ = np.cumsum(bins) - bins
        classes = len(self.log_prior_)
        cells = ((codes + self.offsets_[:, None]) * classes + y)[codes != MISSING]
        counts = np.bincount(cells, minlength=bins.sum() * classes).reshape(-1, classes) + self.smoothing
        totals = np.repeat(np.add.reduceat(counts, self.offsets_), bins, axis=0)
        self.log_shares_ = np.vstack([np.log(counts / totals), np.zeros(classes)])

    def log_likelihoods(self, X: np.ndarray) -> Iterator[np.ndarray]:
        """Yield, for each class, the (rows, features) terms whose sum is a row's log-likelihood."""
        codes, _ = bin_codes(X[:, self.counted_], self.cuts_, self.categories_)
        places = np.where(codes == MISSING, -1, codes + self.offsets_[:, None]).T
        values = X[:, self.gaussian_]
        missing = np.isnan(values)
        for label, (means, deviations) in enumerate(zip(self.means_, self.deviations_, strict=True)):
            densities = -0.5 * np.clip((values - means) / deviations, -1e15, 1e15) ** 2 - np.log(deviations)
            densities[missing] = 0
            terms = np.zeros(X.shape)
            terms[:, self.gaussian_] = densities
            terms[:, self.counted_] = self.log_shares_[places, label]
            yield terms

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        scores = np.column_stack([terms.sum(axis=1) for terms in self.log_likelihoods(X)])
        return softmax(scores + self.log_prior_, axis=1)
