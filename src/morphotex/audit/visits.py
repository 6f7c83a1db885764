"""Group the rows of a table that are repeat visits, though nothing says whose they are.

Round a row of a smooth distribution, ``k * log(d[k + 1] / d[k])`` has one mean for every ``k``, where ``d``
are the distances to its nearest neighbours (Levina and Bickel, 2004). Repeat visits raise it for the first
few, which also share the row's class far more often than the next ones do. Patients with more rows than that
reaches are found as clusters.
"""

import numpy as np
import pandas as pd

from morphotex.audit.matching import leaves
from morphotex.audit.resemblance import codes, table_points, without_trend
from morphotex.audit.sources import related
from morphotex.data.dataset import Dataset, Table
from morphotex.data.groups import join_groups
from morphotex.errors import abridge

_NEIGHBOURS = 40
_FEWEST_ROWS, _FEWEST_PATIENTS, _MOST_TESTED = 30, 20, 500
#: A wide gap after the first neighbours needs little evidence from their classes, and a narrow one much.
_WIDE_GAP, _NARROW_GAP = 1.5, 1.35
#: Rows are linked up to the distance at which this share of them seem to be related.
_LEAST_RELATED = 0.4
#: Larger tables are searched in parts of up to this size, cut in several ways.
_LEAF, _TREES = 2000, 6
#: Labels on a scale agree if under this share of the rows lies between them. Classes differ by 1 or more.
_AGREEING = 0.25
#: Fewer clusters, in all or for each class, are taken for subtypes.
_FEWEST_CLUSTERS, _CLUSTERS_PER_CLASS, _SMALLEST_CLUSTER = 11, 2.5, 5
#: At least this share of the rows lies in a cluster, and of those has the cluster's class.
_MOSTLY = 0.75
#: In fewer columns, or along a curve, chance gaps make clusters too.
_FEWEST_COLUMNS, _ELONGATED = 5, 0.65
_BLOCK = 4_000_000


def group_visits(dataset: Dataset) -> Dataset:
    """Join the rows that lie in tight clumps of one class."""
    assert dataset.table
    # One row for each group, in an order that the file's does not change.
    rows = np.argsort([sample.digest for sample in dataset.samples], kind="stable")
    rows = rows[np.sort(np.unique(dataset.groups[rows], return_index=True)[1])]
    if len(rows) < _FEWEST_ROWS or len(dataset.table.columns) < 3:
        return dataset
    table, y = Table(dataset.table.values[rows], dataset.table.columns), codes(dataset.strata[rows])
    class_size = int(np.median(np.bincount(y)))
    if dataset.target.ordered:
        y = pd.Series(dataset.target[rows].numbers()).rank(pct=True).to_numpy()
    spread = without_trend(table_points(table, np.random.default_rng(0))[0], dataset.target[rows])
    clumps: np.ndarray | None
    if mates := _mates(spread, y, class_size):
        points = without_trend(table_points(table)[0], dataset.target[rows])
        clumps = _clumps(points, mates, _reach(points, y, mates))
    elif (clumps := _clusters(spread, y, len(set(dataset.strata)))) is None:
        return dataset
    ids = np.array(dataset.ids)[rows]
    firsts = ids[clumps]
    dataset = join_groups(dataset, dict(zip(ids.tolist(), firsts.tolist(), strict=True)))
    example = abridge(sorted(ids[firsts == firsts[(firsts != ids).argmax()]].tolist()), 4)
    why = "they look like repeat visits of one patient, which a column of patients would settle"
    return dataset.noting(related(f"Rows that are very alike ({example})", len(set(dataset.groups)), why))


def _spaced(count: int, most: int) -> np.ndarray:
    """Return up to ``most`` evenly spaced rows of ``count``."""
    return np.arange(0, count, count // most + 1)


def _agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(first - second) < _AGREEING


def _nearest(points: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rising distances from ``rows`` to their nearest other points, and those points."""
    lengths, found = np.square(points).sum(axis=1), []
    for block in np.array_split(rows, min(len(rows), len(rows) * len(points) // _BLOCK + 1)):
        squares = lengths[block, None] + lengths - 2 * points[block] @ points.T
        squares[np.arange(len(block)), block] = np.inf
        near = np.argpartition(squares, count - 1, axis=1)[:, :count]
        near = np.take_along_axis(near, np.take_along_axis(squares, near, 1).argsort(axis=1), 1)
        found.append((np.sqrt(np.maximum(np.take_along_axis(squares, near, 1), 1e-4)), near))
    distances, near = map(np.vstack, zip(*found, strict=True))
    return distances, near


def _mates(points: np.ndarray, y: np.ndarray, class_size: int) -> int:
    """Return how many of a row's nearest neighbours may be its own patient's; 0 if none seem to be."""
    tested = _spaced(len(y), _MOST_TESTED)
    count = min(_NEIGHBOURS, len(y) // 3)
    distances, near = _nearest(points, tested, count)
    gaps = (np.arange(1, count) * np.diff(np.log(distances), axis=1).clip(max=1)).mean(axis=0)
    # A few large clumps are subtypes, or the classes themselves.
    most = min(count // 2, max(3, len(y) // _FEWEST_PATIENTS), class_size // 4)
    sizes = np.arange(1, max(most, 1) + 1)
    ratios = np.array([gaps[:size].mean() / gaps[size : 2 * size + 6].mean() for size in sizes])
    size, ratio = int(sizes[ratios.argmax()]), ratios.max()
    agrees = _agree(y[near], y[tested, None])
    excess = agrees[:, 0] - agrees[:, size : 2 * size + 6].mean(axis=1)
    leak = excess.mean()
    z = leak / np.sqrt((excess.var() + 0.01) / len(excess))
    found = (ratio >= _WIDE_GAP and z >= 3) or (ratio >= max(1, _NARROW_GAP - leak) and z >= 5)
    return size if found else 0


def _reach(points: np.ndarray, y: np.ndarray, mates: int) -> float:
    """Return the distance past which neighbours share a class hardly more often than strangers do."""
    tested = _spaced(len(y), _MOST_TESTED)
    distances, near = _nearest(points, tested, min(2 * mates + 6, len(y) - 1))
    agrees = _agree(y[near], y[tested, None])
    usual, order = agrees[:, mates + 1 :].mean(), np.argsort(distances[:, : mates + 1], axis=None)
    gains = np.cumsum(agrees[:, : mates + 1].ravel()[order] - usual - _LEAST_RELATED * (1 - usual))
    return float(distances[:, : mates + 1].ravel()[order[gains.argmax()]])


def _clumps(points: np.ndarray, mates: int, reach: float) -> np.ndarray:
    """Return a member of each row's clump, by single linkage with a limit on the size."""
    from scipy.cluster.hierarchy import DisjointSet

    rows, found = np.arange(len(points)), []
    for tree in range(1 if len(rows) <= _LEAF else _TREES):
        for leaf in leaves(points, _LEAF, tree):
            distances, near = _nearest(points[leaf], np.arange(len(leaf)), mates + 1)
            own, rank = np.nonzero(distances <= reach)
            found.append((distances[own, rank], leaf[own], leaf[near[own, rank]]))
    distances, first, second = map(np.concatenate, zip(*found, strict=True))
    links = np.unique(np.minimum(first, second) * len(rows) + np.maximum(first, second), return_index=True)[1]
    links = links[np.argsort(distances[links], kind="stable")]
    clumps = DisjointSet(rows.tolist())
    for one, other in zip(first[links].tolist(), second[links].tolist(), strict=True):
        if clumps.subset_size(one) + clumps.subset_size(other) <= 3 * (mates + 1):
            clumps.merge(one, other)
    return np.array([clumps[row] for row in rows.tolist()])


def _clusters(points: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray | None:
    """Return a member of each row's cluster, if the rows form many clusters that each keep to one class."""
    if points.shape[1] < _FEWEST_COLUMNS:
        return None
    tested = _spaced(len(y), _LEAF)
    screened = _spaced(len(tested), _MOST_TESTED)
    nearest = tested[_nearest(points[tested], screened, 1)[1][:, 0]]
    if _agree(y[nearest], y[tested[screened]]).mean() < _MOSTLY:
        return None
    from sklearn.cluster import HDBSCAN
    from sklearn.metrics import pairwise_distances_argmin

    found = HDBSCAN(_SMALLEST_CLUSTER, algorithm="brute", copy=False).fit_predict(points[tested])
    held, found = tested[found >= 0], found[found >= 0]
    if len(set(found)) < max(_FEWEST_CLUSTERS, _CLUSTERS_PER_CLASS * classes):
        return None
    agrees = _agree(y[held], pd.Series(y[held]).groupby(found).transform("median").to_numpy())
    if min(len(held) / len(tested), agrees.mean()) < _MOSTLY:
        return None
    if np.median([_first_component(points[held[found == each]]) for each in set(found)]) > _ELONGATED:
        return None
    firsts = held[np.unique(found, return_index=True)[1]]
    return firsts[found[pairwise_distances_argmin(points, points[held])]]


def _first_component(points: np.ndarray) -> float:
    """Return the share of the variance that lies along the first principal component."""
    variances = np.linalg.svd(points - points.mean(axis=0), compute_uv=False) ** 2
    return float(variances[0] / max(variances.sum(), 1e-12))
