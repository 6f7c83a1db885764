"""Learn what one image of a case shows and the others do not, from the cases' labels alone.

This follows the multiple-instance matched filter (Zare, Jiao and Glenn 2018). Each image is measured from
its case's mean, and whitened by the variation within cases. A class's filter is the mean of the images that
answer it most, one from each of its cases.
"""

from collections.abc import Sequence

import numpy as np

_MOST_AXES = 48
#: Added to each variance, as a share of their mean.
_SHRINKAGE = 0.3
_MOST_STARTS = 600
_STEPS = 4


class Whitening:
    """A linear map to each block's main axes, and on to unit variance. ``centred`` is (images, features)."""

    def __init__(self, centred: np.ndarray, blocks: Sequence[np.ndarray], seed: int) -> None:
        random, self._blocks, self._axes = np.random.default_rng(seed), blocks, []
        for columns in blocks:
            own = centred[:, columns]
            axes = random.standard_normal((len(columns), min(_MOST_AXES, len(columns))), np.float32)
            for _ in range(2):
                axes = np.linalg.qr(own.T @ (own @ axes))[0]
            self._axes.append(axes / np.sqrt(np.square(own).sum() / len(own) + 1e-12))
        reduced = self._reduced(centred).astype(np.float64)
        variances, turn = np.linalg.eigh(reduced.T @ reduced / len(reduced))
        self._turn = (turn / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-12)).astype(np.float32)

    def _reduced(self, centred: np.ndarray) -> np.ndarray:
        return np.hstack([centred[:, own] @ axes for own, axes in zip(self._blocks, self._axes, strict=True)])

    def __call__(self, centred: np.ndarray) -> np.ndarray:
        return self._reduced(centred) @ self._turn

    def on_features(self, filters: np.ndarray) -> np.ndarray:
        """Return the (features, filters) weights that answer as ``filters`` do on whitened images."""
        parts = np.split(self._turn @ filters, np.cumsum([axes.shape[1] for axes in self._axes])[:-1])
        weights = np.zeros((sum(map(len, self._blocks)), filters.shape[1]), np.float32)
        for columns, axes, part in zip(self._blocks, self._axes, parts, strict=True):
            weights[columns] = axes @ part
        return weights


def responses(cases: Sequence[np.ndarray], filters: np.ndarray) -> np.ndarray:
    """Return the (cases, filters) strongest answer of any image of each case."""
    return np.array([(images @ filters).max(axis=0) for images in cases])


class FilterSearch:
    """Finds one class's filter on any of the ``cases``, which hold their whitened images."""

    def __init__(self, cases: Sequence[np.ndarray], has_sign: np.ndarray) -> None:
        self._cases, self._has_sign = cases, has_sign
        # The search starts from one image. Where there are too many to try, the oddest of each case are.
        owners = np.flatnonzero(has_sign)[:_MOST_STARTS]
        oddest = [np.argsort(-np.square(cases[n]).sum(axis=1))[: _MOST_STARTS // len(owners)] for n in owners]
        self._starts = _unit(np.vstack([cases[n][own] for n, own in zip(owners, oddest, strict=True)]))
        self._owners = np.repeat(owners, list(map(len, oddest)))
        self._responses = responses(cases, self._starts.T)
        self._responses[self._owners, np.arange(len(self._owners))] = np.nan

    def fit(self, rows: np.ndarray) -> np.ndarray:
        """Return a filter of unit length, learned from the cases at ``rows`` alone."""
        has_sign, allowed = self._has_sign[rows], np.flatnonzero(np.isin(self._owners, rows))
        own, others = (self._responses[np.ix_(rows[side], allowed)] for side in (has_sign, ~has_sign))
        gaps = np.nanmean(own, axis=0) - others.mean(axis=0)
        spreads = np.sqrt(np.nanvar(own, axis=0) + others.var(axis=0) + 1e-12)
        best, cases = (
            self._starts[allowed[(gaps / spreads).argmax()]],
            [self._cases[n] for n in rows[has_sign]],
        )
        for _ in range(_STEPS):
            best = np.mean([images[(images @ best).argmax()] for images in cases], axis=0)
        return _unit(best)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
