"""Whether samples that belong together resemble each other more than strangers of their class do."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from morphotex.data.dataset import Table
from morphotex.data.targets import Target

_STRANGERS = 40
_MOST_PAIRS = 1500
_MOST_CATEGORIES = 30
#: A table's columns are judged against the values of about this many rows.
_REFERENCE_ROWS = 5000
_TREND_TERMS, _FEWEST_FOR_TREND = 6, 24


@dataclass(frozen=True)
class Closeness:
    """Somers' D of some pairs: 0 if they are as far apart as strangers, and 1 if they are always nearer."""

    value: float
    pairs: int

    @classmethod
    def of(cls, ranks: np.ndarray) -> Self:
        return cls(float(1 - 2 * ranks.mean()) if len(ranks) else 0.0, len(ranks))

    @property
    def z(self) -> float:
        """Its distance from 0 in standard errors. Among strangers a rank is uniform."""
        return self.value * float(np.sqrt(3 * self.pairs))


def codes(values: object) -> np.ndarray:
    """Number the values in order of first occurrence."""
    return pd.factorize(np.asarray(values))[0]


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the combinations of two `codes`."""
    return codes(first * (second.max() + 1) + second)


def image_points(records: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the images' appearance, in standard deviations from the mean of their class."""
    values = records["appearance"].astype(np.float32)
    for label in range(y.max() + 1):
        values[y == label] -= values[y == label].mean(axis=0)
    return np.clip(values / np.maximum(values.std(axis=0), 1e-2), -4, 4)


def table_points(table: Table, random: np.random.Generator | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows as normal scores, 0 where missing, and the column that each coordinate comes from.

    With ``random``, equal values are spread over their ranks, so that coarse columns do not form clumps.
    """
    from scipy.special import ndtri

    parts: list[np.ndarray] = []
    owners: list[int] = []
    for index, (column, values) in enumerate(zip(table.columns, table.values.T, strict=True)):
        known = np.sort(values[:: len(values) // _REFERENCE_ROWS + 1])
        known = known[~np.isnan(known)]
        if len(column.categories) > 2 and random is None:
            commonest = np.argsort(-np.bincount(known.astype(int)), kind="stable")[:_MOST_CATEGORIES]
            parts += [values == code for code in commonest]
        else:
            below, through = np.searchsorted(known, values), np.searchsorted(known, values, "right")
            place = 0.5 if random is None else random.random(len(values))
            scores = ndtri((below + place * (through - below) + 0.5) / (len(known) + 1))
            parts.append(np.where(np.isnan(values), 0, scores))
        owners += [index] * (len(parts) - len(owners))
    return np.column_stack(parts).astype(np.float32), np.array(owners)


def without_trend(points: np.ndarray, target: Target) -> np.ndarray:
    """Take out what changes smoothly with labels on a scale: like numbers make samples alike, rightly."""
    if not target.ordered or len(points) < _FEWEST_FOR_TREND:
        return points
    basis = np.vander(pd.Series(target.numbers()).rank(pct=True).fillna(0.5) - 0.5, _TREND_TERMS)
    return (points - basis @ np.linalg.lstsq(basis, points)[0]).astype(np.float32)


def correlations(points: np.ndarray, coordinate: int) -> np.ndarray:
    """Return how strongly each coordinate goes with one of them, either way."""
    centred = points - points.mean(axis=0)
    lengths = np.maximum(np.linalg.norm(centred, axis=0), 1e-6)
    return np.abs(centred[:, coordinate] @ centred) / (lengths * lengths[coordinate])


def ranks(points: np.ndarray, rows: np.ndarray, mates: np.ndarray, strangers: np.ndarray) -> np.ndarray:
    """Return the share of each row's ``strangers``, a column for each, that are nearer than its mate."""
    own = points[rows]

    def distances(others: np.ndarray) -> np.ndarray:
        gaps = own - points[others]
        return np.einsum("ij,ij->i", gaps, gaps)

    to_mate = distances(mates)
    return 0.5 + np.mean([np.sign(to_mate - distances(each)) for each in strangers.T], axis=0) / 2


def extents(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where the run of equal values that holds each position starts and stops."""
    edges = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    return np.repeat(edges[:-1], np.diff(edges)), np.repeat(edges[1:], np.diff(edges))


def around(low: np.ndarray, start: np.ndarray, stop: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Draw positions for each entry from ``low:high``, less ``start:stop``, which must leave some."""
    draws = np.random.default_rng(0).random((len(low), _STRANGERS))
    drawn = low[:, None] + (draws * (high - low - (stop - start))[:, None]).astype(int)
    return np.where(drawn < start[:, None], drawn, drawn + (stop - start)[:, None])


def closeness(
    points: np.ndarray, y: np.ndarray, keys: np.ndarray, groups: np.ndarray, *, ordered: bool = False
) -> Closeness:
    """Compare classmates that share a key, but not yet a group, with classmates of other keys.

    Parameters
    ----------
    ordered : bool
        Whether to take the others from the nearest keys. People of one age are alike, but hardly more
        than people a year apart, whereas patient 17 has nothing to do with patient 18.
    """
    random = np.random.default_rng(0)
    order = np.lexsort((random.random(len(y)), keys, y))
    (low, high), (start, stop) = extents(y[order]), extents(crossed(y, keys)[order])
    if ordered:
        reach = np.maximum(stop - start, 8)
        low, high = np.maximum(low, start - reach), np.minimum(high, stop + reach)
    at = np.flatnonzero((np.arange(len(y)) + 1 < stop) & (high - low > stop - start))
    at = random.permutation(at[groups[order[at]] != groups[order[at + 1]]])[:_MOST_PAIRS]
    strangers = order[around(low[at], start[at], stop[at], high[at])]
    return Closeness.of(ranks(points, order[at], order[at + 1], strangers))


def closeness_across_classes(points: np.ndarray, y: np.ndarray, keys: np.ndarray) -> float:
    """Compare samples that share a key but not a class with those that share neither."""
    cells = crossed(y, keys)
    order = np.lexsort((keys, y))
    (low, high), (start, stop) = extents(y[order]), extents(cells[order])
    at = np.random.default_rng(0).permutation(np.flatnonzero(high - low > stop - start))[:_MOST_PAIRS]
    others = order[np.random.default_rng(1).permutation(len(y))]
    others = others[np.argsort(keys[others], kind="stable")]
    first, last = (np.searchsorted(keys[others], keys[order[at]], side) for side in ("left", "right"))
    rows = others[first + np.arange(len(at)) % (last - first)]
    at, rows = (each[y[rows] != y[order[at]]] for each in (at, rows))
    strangers = order[around(low[at], start[at], stop[at], high[at])]
    return Closeness.of(ranks(points, rows, order[at], strangers)).value


def agreement(y: np.ndarray, keys: np.ndarray, groups: np.ndarray) -> float:
    """Return Cohen's kappa between the classes of groups that share a key: 1 if keys keep to a class."""
    firsts = np.unique(crossed(keys, groups), return_index=True)[1]
    y, keys = y[firsts], keys[firsts]
    cells = crossed(y, keys)
    mates, classmates = np.bincount(keys)[keys] - 1, np.bincount(cells)[cells] - 1
    chance = np.square(np.bincount(y) / len(y)).sum()
    if chance == 1 or not mates.any():
        return 0.0
    return float(((classmates[mates > 0] / mates[mates > 0]).mean() - chance) / (1 - chance))
