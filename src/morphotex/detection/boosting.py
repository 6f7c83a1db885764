"""Discrete AdaBoost (Freund and Schapire 1997) on small trees; at depth 1, Viola and Jones's stumps."""

from typing import NamedTuple

import numpy as np

from morphotex.jit import kernel

_BINS = 32
_LEAST_ERROR = 1e-10
#: The lightest rows, which together hold this share of the weight, are not searched for splits.
_TRIMMED = 0.01


class Trees(NamedTuple):
    """Complete binary trees. Node i has children 2i + 1 and, for values above its threshold, 2i + 2."""

    #: (trees, inner nodes)
    features: np.ndarray
    thresholds: np.ndarray
    #: (trees, leaves): the tree's vote α where the leaf says "object", and −α elsewhere.
    votes: np.ndarray


def boost(
    X: np.ndarray, y: np.ndarray, *, rounds: int, depth: int, most_features: int, rng: np.random.Generator
) -> Trees:
    """Fit trees to float32 ``X`` and boolean ``y``, each on a random draw of the features."""
    cuts = _cuts(X, rng)
    codes = _binned(X, cuts)
    weights = np.where(y, 0.5 / y.sum(), 0.5 / (~y).sum())
    drawn = min(most_features, X.shape[1])
    features, thresholds, votes = [], [], []
    for _ in range(rounds):
        ascending = np.sort(weights)
        heavy = np.flatnonzero(weights >= ascending[np.searchsorted(ascending.cumsum(), _TRIMMED)])
        candidates = np.sort(rng.choice(X.shape[1], drawn, replace=False))
        split_features, split_bins, leaf_of = _grow(
            codes, np.where(y, weights, -weights), heavy, candidates, depth
        )
        says_object = np.bincount(leaf_of, np.where(y, weights, -weights), 2**depth) > 0
        right = says_object[leaf_of] == y
        error = weights[~right].sum()
        if error >= 0.5 - _LEAST_ERROR:
            break
        # A faultless tree on a few of the features must not outvote all the others.
        error = max(error, _LEAST_ERROR if drawn == X.shape[1] else 0.01)
        vote = np.log((1 - error) / error)
        features.append(split_features)
        thresholds.append(cuts[split_features, split_bins])
        votes.append(np.where(says_object, vote, -vote))
        if error == _LEAST_ERROR:
            break
        weights[right] *= error / (1 - error)
        weights /= weights.sum()
    return Trees(
        np.array(features, np.int32).reshape(-1, 2**depth - 1),
        np.array(thresholds, np.float32).reshape(-1, 2**depth - 1),
        np.array(votes, np.float32).reshape(-1, 2**depth),
    )


def _cuts(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (features, bins − 1) thresholds, at the quantiles of a sample of the rows."""
    ordered = np.sort(X[rng.permutation(len(X))[:512]].T, axis=1)
    below = np.arange(1, _BINS) * (ordered.shape[1] - 1) // _BINS
    return np.ascontiguousarray((ordered[:, below] + ordered[:, below + 1]) / 2)


@kernel
def _binned(X: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Return (features, rows) counts of the cuts that lie below each value."""
    rows, features = X.shape
    codes = np.zeros((features, rows), np.uint8)
    values = np.empty(256, np.float32)
    for start in range(0, rows, 256):
        size = min(256, rows - start)
        for feature in range(features):
            for row in range(size):
                values[row] = X[start + row, feature]
            counts = codes[feature, start : start + size]
            for cut in cuts[feature]:
                for row in range(size):
                    counts[row] += values[row] > cut
    return codes


def _grow(
    codes: np.ndarray, signed: np.ndarray, heavy: np.ndarray, candidates: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the feature and bin of each inner node of a greedy tree, and the leaf of each row."""
    inner = 2**depth - 1
    features, bins = np.zeros(inner, np.intp), np.zeros(inner, np.intp)
    node_of = np.zeros(len(signed), np.intp)
    for node in range(inner):
        members = heavy[node_of[heavy] == node]
        features[node], bins[node] = _best_split(
            codes, members.astype(np.uint32), signed[members], candidates, node >= inner // 2
        )
        here = node_of == node
        node_of[here] = 2 * node + 1 + (codes[features[node], here] > bins[node])
    return features, bins, node_of - inner


@kernel
def _best_split(
    codes: np.ndarray, rows: np.ndarray, signed: np.ndarray, candidates: np.ndarray, last: bool
) -> tuple[int, int]:
    """Return the split of least weighted error or, if further splits follow it, of least Gini impurity."""
    weights = np.abs(signed)
    balance, mass = signed.sum(), weights.sum()
    shifts = (signed > 0).astype(np.uint8) * np.uint8(_BINS)
    histogram = np.empty(2 * _BINS)
    best, best_feature, best_bin = -1.0, candidates[0], 0
    for feature in candidates:
        histogram[:] = 0
        column = codes[feature]
        for member in range(len(rows)):
            histogram[column[rows[member]] + shifts[member]] += weights[member]
        low_balance, low_mass = 0.0, 0.0
        for cut in range(_BINS - 1):
            low_balance += histogram[_BINS + cut] - histogram[cut]
            low_mass += histogram[_BINS + cut] + histogram[cut]
            high_balance = balance - low_balance
            gain = low_balance**2 / (low_mass + 1e-12) + high_balance**2 / (mass - low_mass + 1e-12)
            if last:  # Purity only breaks ties.
                gain = abs(low_balance) + abs(high_balance) + 1e-9 * gain
            if gain > best:
                best, best_feature, best_bin = gain, feature, cut
    return best_feature, best_bin


def vote_shares(trees: Trees, values: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the share of the vote that says "object" for each window, or 0 where it is hopeless.

    Feature f of window w is ``values[starts[w] + offsets[f]]``, so no window's features are ever gathered.
    """
    strengths = np.abs(trees.votes[:, 0]).astype(np.float64)
    # A soft cascade (Bourdev and Brandt 2005): give a window up once it trails by more than chance explains.
    floors = -0.2 * strengths.cumsum() - 1.5 * np.sqrt((strengths**2).cumsum())
    margins = _margins(values, starts, offsets[trees.features], trees.thresholds, trees.votes, floors)
    return np.clip(0.5 + margins / (2 * strengths.sum()), 0, 1)


@kernel
def _margins(
    values: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    thresholds: np.ndarray,
    votes: np.ndarray,
    floors: np.ndarray,
) -> np.ndarray:
    inner = offsets.shape[1]
    margins = np.empty(len(starts))
    for window, start in enumerate(starts):
        margin = 0.0
        for tree in range(len(floors)):
            node = 0
            while node < inner:
                node = 2 * node + 1 + (values[start + offsets[tree, node]] > thresholds[tree, node])
            margin += votes[tree, node - inner]
            if margin < floors[tree]:
                margin = -np.inf
                break
        margins[window] = margin
    return margins
