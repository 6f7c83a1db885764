"""Correlation-based feature selection (Hall, 1999)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from morphotex.columns import Columns
from morphotex.learners.binning import MISSING, bin_codes, category_counts, mdl_cuts
from morphotex.learners.selection.base import Selector
from morphotex.learners.selection.best_first import Subset, best_first
from morphotex.learners.selection.uncertainty import symmetric_uncertainty
from morphotex.parameters import Count


@dataclass(eq=False, repr=False)
class CFSSelector(Selector):
    """Keep features that say much about the class and little about each other.

    Parameters
    ----------
    patience : int
        The expansions with no gain after which the best-first search ends.
    locally_predictive : bool
        Afterwards add each feature that says more about the class than about any chosen feature.
    missing_as_value : bool
        Treat "missing" as a value, instead of sharing such rows among the other values.

    Attributes
    ----------
    searched_ : ndarray
        The features that the search chose, and ``merit_`` their merit.
    relevance_ : ndarray of shape (features,)
        Each feature's symmetric uncertainty with the class.
    """

    patience: Count = 5
    locally_predictive: bool = True
    missing_as_value: bool = False

    def _select(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> list[int]:
        codes, bins = bin_codes(X, mdl_cuts(X, y, count_candidates=True), category_counts(columns))
        if self.missing_as_value:
            codes, bins = codes - MISSING, bins + 1
        self.relevance_ = symmetric_uncertainty(codes, bins, y.astype(np.int32), int(y.max()) + 1)
        # Among thousands of features most have one bin. They can never be chosen, so they are not compared.
        live = np.flatnonzero(self.relevance_ > 1e-12)
        codes, bins, relevance = codes[live], bins[live], self.relevance_[live]

        @cache
        def overlap(feature: int) -> np.ndarray:
            shared = symmetric_uncertainty(codes, bins, codes[feature], int(bins[feature]))
            # Weka's convention, kept so that the selections agree with those published.
            return np.where(shared < 1e-6, 1.0, shared)

        @cache
        def sums(subset: Subset) -> tuple[np.ndarray, float]:
            """Return each feature's overlap with the whole subset, and that of the subset's own pairs."""
            if not subset:
                return np.zeros(len(live)), 0.0
            with_subset, within = sums(subset[:-1])
            return with_subset + overlap(subset[-1]), within + with_subset[subset[-1]]

        def merits(subset: Subset) -> np.ndarray:
            with_subset, within = sums(subset)
            return (relevance[list(subset)].sum() + relevance) / np.sqrt(
                len(subset) + 1 + 2 * (within + with_subset)
            )

        subset, self.merit_ = best_first(merits, 0.0, self.patience)
        self.searched_ = np.sort(live[list(subset)])
        chosen = (
            _with_locally_predictive(subset, relevance, overlap) if self.locally_predictive else list(subset)
        )
        return live[chosen].tolist() or [int(self.relevance_.argmax())]


def _with_locally_predictive(
    subset: Subset, relevance: np.ndarray, overlap: Callable[[int], np.ndarray]
) -> list[int]:
    chosen = list(subset)
    nearest = np.max([np.zeros(len(relevance)), *map(overlap, chosen)], axis=0)
    for feature in np.argsort(-relevance, kind="stable").tolist():
        if nearest[feature] <= relevance[feature] and feature not in subset:
            chosen.append(feature)
            nearest = np.maximum(nearest, overlap(feature))
    return chosen
