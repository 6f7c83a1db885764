"""Stratified folds that never part a group. Every split in Morphotex, outer or inner, comes from here."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike


def group_counts(labels: ArrayLike, groups: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's group number, and the (groups, classes) table of sample counts."""
    _, label_codes = np.unique(labels, return_inverse=True)
    group_codes = np.arange(len(label_codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((group_codes.max() + 1, label_codes.max() + 1))
    np.add.at(counts, (group_codes, label_codes), 1)
    return group_codes, counts


def assign_folds(labels: ArrayLike, groups: ArrayLike | None, folds: int, seed: int) -> np.ndarray:
    """Return each sample's fold, numbered from 0. There are fewer folds when there are fewer groups.

    Groups are dealt out largest first, each to the fold that holds least of its classes. A class that lies
    in two or more groups is never left wholly in one fold, where training would lack it. scikit-learn's
    ``StratifiedGroupKFold`` promises no such thing, and takes seconds on thousands of groups.
    """
    group_codes, counts = group_counts(labels, groups)
    shares = counts / counts.sum(axis=0)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    order = shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]
    held = np.zeros((min(folds, len(counts)), counts.shape[1]))
    sizes = np.zeros(len(held))
    totals = counts.sum(axis=0)
    fold_of_group = np.empty(len(counts), dtype=np.intp)
    for group in order:
        swallows_class = ((held + counts[group] == totals) & (held > 0) & (counts[group] > 0)).any(axis=1)
        fold = np.lexsort((sizes, (held / totals) @ shares[group], sizes > 0, swallows_class))[0]
        fold_of_group[group] = fold
        held[fold] += counts[group]
        sizes[fold] += counts[group].sum()
    return fold_of_group[group_codes]


def splits(fold_of: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the (training, test) row numbers of each fold. Rows of fold -1 are always for training."""
    for fold in np.unique(fold_of[fold_of >= 0]):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def holds_out_sites(sites: ArrayLike, fold_of: ArrayLike) -> bool:
    """Say whether every sample has a site, and is held out together with all of that site."""
    sites, fold_of = np.asarray(sites), np.asarray(fold_of)
    if not (all(sites) and fold_of.min() == 0 < fold_of.max()):
        return False
    return bool((np.count_nonzero(group_counts(fold_of, sites)[1], axis=1) == 1).all())


def inner_splits(
    labels: ArrayLike, groups: ArrayLike | None, folds: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Split training rows again, for a search, a wrapper or a calibration.

    Every training part holds every class: a class that is down to one group stays in training and is not
    tested. The list is empty when nothing can be held out.
    """
    fold_of = assign_folds(labels, groups, folds, seed)
    group_codes, _ = group_counts(labels, groups)
    _, label_codes = np.unique(labels, return_inverse=True)
    for label in range(label_codes.max() + 1):
        members = np.flatnonzero(label_codes == label)
        if np.ptp(fold_of[members]) == 0:
            fold_of[group_codes == group_codes[members[0]]] = -1
    return list(splits(fold_of))
