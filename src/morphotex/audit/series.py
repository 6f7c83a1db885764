"""Group the runs of consecutive samples that resemble each other, as the slices of one scan do."""

import re

import numpy as np
import pandas as pd

from morphotex.audit.resemblance import Closeness, around, codes, correlations, extents, ranks
from morphotex.audit.sources import related
from morphotex.data.dataset import Dataset
from morphotex.data.groups import join_groups
from morphotex.errors import abridge

_SIGNIFICANCE = 5
#: Running numbers drift in honest data too. In a series, neighbours are close throughout, or often nearest.
_LEAST_CLOSENESS, _LEAST_NEAREST, _NEAREST = 0.5, 0.25, 0.03
#: A sample is compared with so many that follow it, so that one odd slice does not cut a series.
_LAGS = 3
#: In a table that is sorted by something, rows this far apart are as alike as neighbours.
_REACH = 30
_MOST_TESTED = 1500
#: The rank correlation with the order, within the classes, of what drifts.
_DRIFT = 0.7


def group_series(dataset: Dataset, points: np.ndarray) -> Dataset:
    """Join the classmates that follow each other, by number or by row, and are far more alike than chance."""
    y = codes(dataset.strata)
    sequence = np.arange(len(y)) if dataset.table else _numbered_order(dataset.ids, y)
    if sequence is None:
        return dataset
    steps = np.argsort(y[sequence], kind="stable")
    order, places = sequence[steps], np.arange(len(y))
    (low, high), points = extents(y[order]), _without_drift(points[order], y[order])
    if dataset.table:
        low, high = np.maximum(low, places - _REACH), np.minimum(high, places + _REACH + 1)

    def starts(lag: int) -> np.ndarray:
        at = np.flatnonzero((places + lag < high) & (high - low > lag + 1))
        return at[steps[at + lag] == steps[at] + lag]

    def ranked(at: np.ndarray, lag: int) -> np.ndarray:
        return ranks(points, at, at + lag, around(low[at], at, at + lag + 1, high[at]))

    stride = len(y) // _MOST_TESTED + 1
    before = np.argsort(steps)[steps - 1]
    at = np.flatnonzero((steps > 0) & (y[order[before]] != y[order]) & (high - low > 1))[::stride]
    across = ranks(points, before[at], at, around(low[at], at, at + 1, high[at]))
    if not _is_series(ranked(starts(1)[::stride], 1), across):
        return dataset
    continues = np.zeros(len(y), bool)
    for lag in range(1, _LAGS + 1):
        at = starts(lag)
        at = at[_related(ranked(at, lag), odds=1.3 if lag == 1 else 3)]
        continues[(at[:, None] + np.arange(1, lag + 1)).ravel()] = True
    ids = np.array(dataset.ids)[order]
    firsts = ids[np.maximum.accumulate(np.where(continues, 0, places))]
    dataset = join_groups(dataset, dict(zip(ids.tolist(), firsts.tolist(), strict=True)))
    example = abridge(ids[firsts == firsts[continues.argmax()]].tolist(), 3)
    what = f"Runs of consecutive {'rows' if dataset.table else 'numbers'} ({example})"
    why = "they resemble each other as the samples of one patient or series do"
    return dataset.noting(related(what, len(set(dataset.groups)), why))


def _without_drift(points: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Drop what rises or falls through whole classes, as when samples are sorted by it or a lamp fades."""
    stride = len(y) // _MOST_TESTED + 1
    frame = pd.DataFrame(np.c_[np.arange(len(y)), points][::stride])
    ranked = frame.groupby(y[::stride]).rank(pct=True).to_numpy() - 0.5
    return points[:, correlations(ranked, 0)[1:] < _DRIFT]


def _is_series(within: np.ndarray, across: np.ndarray) -> bool:
    """Judge neighbours of one class, less what neighbours of two share, such as a day's stain."""
    own, shared = Closeness.of(within), Closeness.of(across)
    if own.z < _SIGNIFICANCE:
        return False
    drift, near = (shared.value, (across < _NEAREST).mean()) if shared.z >= 3 else (0, 0)
    is_close = own.value - drift >= _LEAST_CLOSENESS * (1 - drift)
    return bool(is_close or (within < _NEAREST).mean() - near >= _LEAST_NEAREST + drift / 2)


def _numbered_order(ids: list[str], y: np.ndarray) -> np.ndarray | None:
    """Sort files by the number that counts them, in all or in each class, after any before it."""
    numbers = [[int(run[:18]) for run in re.findall(r"\d+", name.rpartition("/")[2])] for name in ids]
    for place in range(min(4, max(map(len, numbers)))):
        for labels in (np.zeros_like(y).tolist(), y.tolist()):
            keys = [(label, *own[: place + 1]) for label, own in zip(labels, numbers, strict=True)]
            if len({(key[0], key[-1]) for key in keys}) >= 0.9 * len(ids):
                return np.array(sorted(range(len(ids)), key=keys.__getitem__))
    return None


def _related(found: np.ndarray, odds: float) -> np.ndarray:
    """Pick the ranks up to where they are ``odds`` times as common as unrelated pairs would make them.

    Unrelated pairs have uniform ranks, and are counted from the upper half (Storey, 2002).
    """
    if Closeness.of(found).z < _SIGNIFICANCE:
        return np.zeros(len(found), bool)
    unrelated, ordered = 2 * (found > 0.5).sum() + 1, np.sort(found)
    gains = np.arange(1, len(found) + 1) - odds * unrelated * ordered
    return found <= ordered[np.where(ordered <= 0.5, gains, -np.inf).argmax()]
