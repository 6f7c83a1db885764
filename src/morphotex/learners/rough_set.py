"""Rules from a reduct: the few features that tell the classes apart as well as all do (Pawlak, 1982)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from operator import and_

import numpy as np

from morphotex.columns import Columns
from morphotex.jit import kernel
from morphotex.learners.binning import Bins, Discretiser, bin_codes, category_counts, find_cuts
from morphotex.learners.conditions import bins_condition, row_set
from morphotex.learners.rules import Rule, RuleClassifier


@dataclass(eq=False, repr=False)
class RoughSetClassifier(RuleClassifier):
    """One rule for each block of rows that agree on the reduct, shortened while it keeps to one class.

    "Missing" is a value like any other. When no rule matches a row, those that come nearest vote.

    Parameters
    ----------
    discretiser : {"auto", "mdl", "quantile"}
        Cuts by minimum description length, or equal-frequency bins; "auto" is the first if it finds any cut.
    bins : int
        The number of equal-frequency bins.
    balanced : bool
        Every class counts the same, whatever its size.

    Attributes
    ----------
    reduct_ : ndarray
        The features that the rules use.
    dependency_ : float
        The share of training rows whose block holds one class.
    """

    discretiser: Discretiser = "auto"
    bins: Bins = 4
    balanced: bool = True

    def _find_rules(self, X: np.ndarray, y: np.ndarray, columns: Columns) -> Iterator[Rule]:
        cuts, categories = find_cuts(X, y, self.discretiser, self.bins), category_counts(columns)
        codes, _ = bin_codes(X, cuts, categories)
        weights = self.class_weights_
        self.reduct_ = find_reduct(codes, y)
        self.dependency_ = dependency(codes[self.reduct_], y)
        if not len(self.reduct_):
            return
        blocks, counts = _blocks(codes[self.reduct_], y)
        items = {
            (feature, code): (
                bins_condition(feature, code, code, cuts[feature], categories[feature] > 0),
                row_set(codes[feature] == code),
            )
            for feature in self.reduct_.tolist()
            for code in np.unique(codes[feature]).tolist()
        }
        strangers = [row_set(y != label) for label in range(len(weights))]
        first_rows = np.unique(blocks, return_index=True)[1]
        labels = (counts * weights).round(9).argmax(axis=1).tolist()
        for values, label in zip(codes[self.reduct_][:, first_rows].T.tolist(), labels, strict=True):
            conditions, rows = zip(
                *map(items.__getitem__, zip(self.reduct_.tolist(), values, strict=True)), strict=True
            )
            yield Rule(tuple(conditions[index] for index in _needed(rows, strangers[label])), label)

    def _applicable(self, shares_met: np.ndarray) -> np.ndarray:
        return (shares_met > 0) & (shares_met == shares_met.max(axis=1, keepdims=True, initial=0))

    def summary(self) -> dict[str, float]:
        return {"rules": len(self.labels_), "reduct": len(self.reduct_), "dependency": self.dependency_}


def _needed(meeting: tuple[int, ...], strangers: int) -> list[int]:
    """Drop conditions in turn while no row of another class gets in; a mixed block keeps them all."""
    later = list(accumulate(reversed(meeting), and_, initial=strangers))[::-1]
    kept, admitted = [], strangers
    for index, rows in enumerate(meeting):
        if admitted & later[index + 1]:
            kept.append(index)
            admitted &= rows
    return kept


def _refine(blocks: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.unique(blocks * (int(codes.max()) + 2) + codes + 1, return_inverse=True)[1]


def _tally(blocks: np.ndarray, y: np.ndarray) -> np.ndarray:
    classes = int(y.max()) + 1
    return np.bincount(blocks * classes + y, minlength=(blocks.max() + 1) * classes).reshape(-1, classes)


def _blocks(codes: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of each row's block of rows with equal codes, and the blocks' class counts."""
    blocks = np.zeros(len(y), dtype=np.intp)
    for feature in codes:
        if blocks.max() + 1 < len(y):
            blocks = _refine(blocks, feature)
    return blocks, _tally(blocks, y)


def dependency(codes: np.ndarray, y: np.ndarray) -> float:
    """Return the share of rows whose class is settled by their (features, rows) ``codes``."""
    _, counts = _blocks(codes, y)
    return float(counts[(counts > 0).sum(axis=1) == 1].sum() / len(y))


def _purity(counts: np.ndarray) -> float:
    """Return the Gini purity of blocks. A split raises it, unless every part keeps the class shares."""
    return float((np.square(counts).sum(axis=1) / counts.sum(axis=1)).sum())


def find_reduct(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Add the feature that settles most rows until nothing is left to gain, then drop the needless ones.

    Ties, which are the rule while blocks are large, go to the feature that leaves the purest blocks. The aim
    is the purity of all features, which implies their dependency. Dependency alone is 0 on a table so noisy
    that no block holds one class, and no feature at all would reach it.
    """
    target = _purity(_blocks(codes, y)[1]) - 1e-7
    chosen: list[int] = []
    blocks, values = np.zeros(len(y), dtype=np.intp), int(codes.max()) + 2
    while _purity(counts := _tally(blocks, y)) < target:
        unsettled = np.flatnonzero(((counts > 0).sum(axis=1) > 1)[blocks])
        rows = unsettled[np.argsort(blocks[unsettled], kind="stable")]
        bounds = np.flatnonzero(np.diff(blocks[rows], prepend=-1, append=-1))
        settled, purity = _split_blocks(codes, values, rows, bounds, y, counts.shape[1])
        settled[chosen] = -1
        chosen.append(int(np.lexsort((-purity.round(9), -settled))[0]))
        blocks = _refine(blocks, codes[chosen[-1]])
    for feature in chosen[::-1]:
        rest = [other for other in chosen if other != feature]
        if _purity(_blocks(codes[rest], y)[1]) >= target:
            chosen = rest
    return np.array(sorted(chosen), dtype=np.intp)


@kernel
def _split_blocks(
    codes: np.ndarray, values: int, rows: np.ndarray, bounds: np.ndarray, y: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each feature, the rows that it would settle and the Gini purity that it would leave."""
    settled, purity = np.zeros(len(codes), np.int64), np.zeros(len(codes))
    counts = np.zeros((values, classes), np.int64)
    for feature in range(len(codes)):
        for block in range(len(bounds) - 1):
            for place in range(bounds[block], bounds[block + 1]):
                counts[codes[feature, rows[place]] + 1, y[rows[place]]] += 1
            for value in range(values):
                size, squares = 0, 0
                for label in range(classes):
                    size += counts[value, label]
                    squares += counts[value, label] ** 2
                    counts[value, label] = 0
                if size:
                    settled[feature] += size * (squares == size**2)
                    purity[feature] += squares / size
    return settled, purity
