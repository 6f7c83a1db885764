"""Match keypoints: which pairs of images may show one thing, and how one of them lies in the other."""

from collections.abc import Iterator, Sequence

import numpy as np

_TREES, _LEAF, _NEAREST = 2, 768, 3
_CHUNK = 256
#: A neighbour stands out by how much nearer it is than the one of this rank.
_REFERENCE_RANK = 16
#: How many of a pair's matches are compared with each other.
_COMPARED = 32
#: The logarithm of the greatest zoom between two views.
_ZOOM = 0.8


def suspects(images: Sequence[np.ndarray], known: int = 0) -> np.ndarray:
    """Return (pairs, 2) numbers of images whose keypoints match in one arrangement, the best matched first.

    With ``known``, only pairs of one of that many first images and one of the rest.
    """
    points, counts = np.concatenate(images), [len(each) for each in images]
    owners, starts = np.repeat(np.arange(len(images)), counts), np.cumsum([0, *counts])
    nearest = _nearest(points, owners >= known if known else owners)
    votes = []
    for start, end in zip(starts[:-1:_CHUNK], [*starts[_CHUNK:-1:_CHUNK], len(points)], strict=True):
        own, column = np.nonzero(nearest[start:end] >= 0)
        own, other = own + start, nearest[own + start, column]
        order = np.argsort(keys := owners[own] * len(images) + owners[other], kind="stable")
        own, other, keys = own[order], other[order], keys[order]
        support = _support(points[own], points[other], keys)
        votes.append(np.c_[np.sort(np.c_[owners[own], owners[other]]), support][support > 0])
    found = np.vstack(votes)
    pairs, pair_of = np.unique(found[:, :2], axis=0, return_inverse=True)
    return pairs[np.argsort(-np.bincount(pair_of.ravel(), found[:, 2]), kind="stable")]


def transform(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Return the 2 x 3 turn, zoom, shift and mirroring that takes most keypoints onto the second image's."""
    if not len(first) or not len(second):
        return None
    likeness = _likeness(first, second)
    best = np.argsort(-likeness.max(axis=1), kind="stable")[: 2 * _COMPARED]
    mirrored, sources, targets, turns = _geometry(first[best], second[likeness[best].argmax(axis=1)])
    agreeing = _agree(
        (mirrored[:, None], sources[:, None], targets[:, None], turns[:, None]),
        (mirrored, sources, targets, turns),
    )
    inliers = agreeing[seed := agreeing.sum(axis=1).argmax()]
    inliers[seed] = True
    for _ in range(2):
        if inliers.sum() < 3:
            return None
        own, other = (each[inliers] - each[inliers].mean() for each in (sources, targets))
        turn = np.vdot(own, other) / (np.vdot(own, own) + 1e-6)
        shift = (targets - turn * sources)[inliers].mean()
        inliers = (mirrored == mirrored[seed]) & (np.abs(turn * sources + shift - targets) < 2.5)
    columns = np.array([turn, turn * (-1j if mirrored[seed] else 1j), shift])
    return np.array([columns.real, columns.imag], np.float32) if inliers.sum() >= 3 else None


def neighbours(vectors: np.ndarray, count: int) -> np.ndarray:
    """Return (pairs, 2) numbers of each row and its ``count`` nearest, those that stand out most first."""
    found = []
    for rows in leaves(vectors, 2 * _LEAF, 0):
        own = vectors[rows].astype(float)
        squares = np.square(own).sum(axis=1)
        distances = squares[:, None] + squares - 2 * own @ own.T
        np.fill_diagonal(distances, -1)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, 1 : _REFERENCE_RANK + 1]
        near = np.take_along_axis(distances, nearest, axis=1)
        near, nearest = (near / (near[:, -1:] + 1))[:, :count], nearest[:, :count]
        pairs = np.sort(np.c_[np.repeat(rows, nearest.shape[1]), rows[nearest].ravel()])
        found.append(np.c_[near.ravel(), pairs])
    pairs = np.unique(np.vstack(found), axis=0)[:, 1:].astype(np.intp)
    return pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]


def leaves(vectors: np.ndarray, most: int, seed: int) -> Iterator[np.ndarray]:
    """Yield sets of up to ``most`` rows that lie near each other: a random projection tree's leaves."""
    rng, waiting = np.random.default_rng(seed), [np.arange(len(vectors))]
    while waiting:
        if len(rows := waiting.pop()) <= most:
            yield rows
            continue
        sample = vectors[rows[:: len(rows) // 256 + 1]].astype(np.float32)
        sample -= sample.mean(axis=0)
        direction = sample.T @ (sample @ rng.standard_normal(sample.shape[1], np.float32))
        order = np.argsort(np.einsum("ij,j->i", vectors[rows], direction), kind="stable")
        waiting += np.array_split(rows[order], 2)


def _nearest(points: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return for each keypoint a few like ones of other ``sides``, and -1 where there are no more."""
    unmirrored = np.hstack([points["even"], np.abs(points["odd"])])
    nearest = np.full((len(points), _TREES * _NEAREST), -1, np.int32)
    for tree in range(_TREES if len(points) else 0):
        for rows in leaves(unmirrored, _LEAF, tree):
            likeness, each = _likeness(points[rows], points[rows]), np.arange(len(rows))
            likeness[sides[rows, None] == sides[rows]] = 0
            for rank in range(_NEAREST):
                best = likeness.argmax(axis=1)
                new = (likeness[each, best] > 0) & (nearest[rows] != rows[best, None]).all(axis=1)
                nearest[rows[new], tree * _NEAREST + rank] = rows[best[new]]
                likeness[each, best] = 0
    return nearest


def _likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the products of all descriptors, mirrored or not. They are whole numbers, so exact."""
    even, odd = (
        first[part].astype(np.float32) @ second[part].astype(np.float32).T for part in ("even", "odd")
    )
    even += np.abs(odd, out=odd)
    return even


def _geometry(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return whether each match is mirrored, its two points once that is undone, and its turn and zoom."""
    mirrored = np.einsum("ij,ij->i", first["odd"], second["odd"], dtype=np.int32) < 0
    points, frames = (np.where(mirrored, first[part].conj(), first[part]) for part in ("point", "frame"))
    return mirrored, points, second["point"], second["frame"] / frames


def _agree(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> np.ndarray:
    """Tell whether matches in two places, as `_geometry` gives them, imply one transform."""
    own, other, turn = second[1] - first[1], second[2] - first[2], (first[3] + second[3]) / 2
    zoom, distance = np.abs(turn), np.abs(other)
    return (
        (first[0] == second[0])
        & (np.abs(first[3] - second[3]) < 0.45 * zoom)
        & (np.abs(other - turn * own) < 1.5 + 0.2 * distance)
        & (distance > 4)
        & (np.abs(np.log(zoom + 1e-6)) < _ZOOM)
    )


def _support(first: np.ndarray, second: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Count for each match the later ones that agree with it. Those of a pair are adjacent, with one key."""
    geometry, support, rows = _geometry(first, second), np.zeros(len(keys), np.intp), np.arange(len(keys))
    for step in range(1, _COMPARED):
        rows = rows[rows + step < len(keys)]
        rows = rows[keys[rows] == keys[rows + step]]
        support[rows] += _agree([each[rows] for each in geometry], [each[rows + step] for each in geometry])
    return support
