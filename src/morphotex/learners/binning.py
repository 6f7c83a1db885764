"""Features to bins: equal frequencies, or the class-aware cuts of Fayyad and Irani (1993)."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from morphotex.columns import Columns
from morphotex.jit import kernel

Discretiser = Literal["auto", "mdl", "quantile"]
Bins = Annotated[int, Field(ge=2, le=16)]
#: The code of a missing value or an unknown category.
MISSING = -1


class Sorted(NamedTuple):
    """Each feature's rows in rising order of value, missing ones last. Arrays are (features, rows)."""

    order: np.ndarray
    values: np.ndarray
    present: np.ndarray


def column_batches(X: np.ndarray) -> list[slice]:
    """Cut the columns into runs that fit in the processor's cache; work on a whole large table does not."""
    width = max(16, 200_000 // len(X))
    return [slice(start, start + width) for start in range(0, X.shape[1], width)]


def sort_features(X: np.ndarray) -> Sorted:
    """Sort every column of ``X``."""
    values = np.array(X.T, dtype=np.float64, order="C")
    missing = np.isnan(values)
    # NumPy's vectorised sort is not used on arrays that hold NaN.
    values[missing] = np.inf
    order = np.argsort(values, axis=1)
    return Sorted(order, np.sort(values, axis=1), len(X) - missing.sum(axis=1))


def category_counts(columns: Columns) -> np.ndarray:
    """Return the number of categories of each column; 0 for one that is not nominal."""
    return np.array(
        [len(column.categories) * (column.kind == "nominal") for column in columns], dtype=np.intp
    )


def midpoints(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Return the points halfway between, in few digits, so that a printed bound is the bound itself."""
    middle = below / 2 + above / 2
    cuts = np.where(middle < above, middle, below)
    for index, (cut, gap) in enumerate(zip(cuts.tolist(), (above - below).tolist(), strict=True)):
        short = (float(f"{cut:.{digits}g}") for digits in (3, 4, 6, 9, 12))
        cuts[index] = next((value for value in short if abs(value - cut) < 0.01 * gap), cut)
    return cuts


def _cuts_before(ranked: Sorted, starts: np.ndarray) -> list[np.ndarray]:
    features, places = np.nonzero(starts)
    cuts = midpoints(ranked.values[features, places - 1], ranked.values[features, places])
    return np.split(cuts, np.cumsum(starts.sum(axis=1))[:-1])


def quantile_cuts(X: np.ndarray, bins: int) -> list[np.ndarray]:
    """Return each column's cuts into at most ``bins`` bins, as nearly equal as tied values allow."""
    ranked = sort_features(X)
    starts = np.zeros(ranked.values.shape, dtype=bool)
    for feature, present in enumerate(ranked.present):
        places = np.flatnonzero(np.diff(ranked.values[feature, :present])) + 1
        if len(places) >= bins:
            wanted = present * np.arange(1, bins) / bins
            places = places[np.abs(places - wanted[:, None]).argmin(axis=1)]
        starts[feature, places] = True
    return _cuts_before(ranked, starts)


def mdl_cuts(X: np.ndarray, y: np.ndarray, *, count_candidates: bool = False) -> list[np.ndarray]:
    """Return each column's cuts by minimum description length; ``y`` numbers the classes from 0.

    Naming a cut costs log2(rows - 1) bits, or with ``count_candidates``, as in Hall's CFS, log2 of the number
    of places where one could fall.
    """
    counts = np.arange(len(y) + 1)
    n_log_n = counts * np.log2(np.maximum(counts, 1))
    cuts = []
    for batch in column_batches(X):
        ranked = sort_features(X[:, batch])
        labels, starts = y.astype(np.int32).take(ranked.order), np.zeros(ranked.values.shape, dtype=bool)
        _mdl_starts(
            ranked.values, labels, ranked.present, int(y.max()) + 1, n_log_n, count_candidates, starts
        )
        cuts += _cuts_before(ranked, starts)
    return cuts


def find_cuts(X: np.ndarray, y: np.ndarray, discretiser: Discretiser, bins: int) -> list[np.ndarray]:
    """Return each column's cuts by the method named; "auto" is MDL, unless that cuts no column at all."""
    if discretiser != "quantile":
        cuts = mdl_cuts(X, y)
        if discretiser == "mdl" or any(map(len, cuts)):
            return cuts
    return quantile_cuts(X, bins)


def bin_codes(
    X: np.ndarray, cuts: Sequence[ArrayLike], categories: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (features, rows) bin numbers and each feature's number of bins.

    A value equal to a cut goes in the lower bin. A nominal feature keeps its categories.
    """
    codes = np.empty(X.shape[::-1], dtype=np.int32)
    features = chain.from_iterable(np.ascontiguousarray(X[:, batch].T) for batch in column_batches(X))
    for feature, values in enumerate(features):
        if categories[feature]:
            codes[feature] = np.where((values >= 0) & (values < categories[feature]), values, MISSING)
        else:
            codes[feature] = np.where(np.isnan(values), MISSING, np.searchsorted(cuts[feature], values))
    bins = np.array([np.size(edges) + 1 for edges in cuts], dtype=np.intp)
    return codes, np.where(categories > 0, categories, bins)


@kernel
def _information(counts: np.ndarray, n_log_n: np.ndarray) -> tuple[float, int]:
    """Return rows times entropy, in bits, and the number of classes present."""
    bits, rows, classes = 0.0, 0, 0
    for count in counts:
        bits -= n_log_n[count]
        rows += count
        classes += count > 0
    return bits + n_log_n[rows], classes


@kernel
def _mdl_starts(
    values: np.ndarray,
    labels: np.ndarray,
    present: np.ndarray,
    classes: int,
    n_log_n: np.ndarray,
    count_candidates: bool,
    starts: np.ndarray,
) -> None:
    """Mark in ``starts`` the sorted places at which a new bin begins."""
    left, right = np.empty(classes, np.int64), np.empty(classes, np.int64)
    for feature in range(len(values)):
        pending = [(0, present[feature])]
        while pending:
            first, stop = pending.pop()
            left[:] = 0
            right[:] = 0
            for place in range(first, stop):
                right[labels[feature, place]] += 1
            whole, k = _information(right, n_log_n)
            least, best, candidates, change = whole - 1e-9, 0, 0, 0.0
            for place in range(first + 1, stop):
                left[labels[feature, place - 1]] += 1
                right[labels[feature, place - 1]] -= 1
                if values[feature, place - 1] < values[feature, place]:
                    candidates += 1
                    (bits1, k1), (bits2, k2) = _information(left, n_log_n), _information(right, n_log_n)
                    if bits1 + bits2 < least:
                        least, best = bits1 + bits2 - 1e-9, place
                        change = (
                            k * whole / (stop - first)
                            - k1 * bits1 / (place - first)
                            - k2 * bits2 / (stop - place)
                        )
            choices = candidates if count_candidates else stop - first - 1
            if best and whole - least > np.log2(choices) + np.log2(3.0**k - 2) - change:
                starts[feature, best] = True
                pending.append((first, best))
                pending.append((best, stop))
