"""Make small classes count as much as large ones."""

import numpy as np
from sklearn.utils import check_random_state

from morphotex.parameters import Seed


def row_weights(y: np.ndarray, balanced: bool = True) -> np.ndarray:
    """Return weights that average 1; if ``balanced``, each class gets the same total."""
    if not balanced:
        return np.ones(len(y))
    counts = np.bincount(y)
    return len(y) / (np.count_nonzero(counts) * counts[y])


def even_sample(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Return at most ``size`` row numbers, in order, taken from the classes in turn."""
    if len(y) <= size:
        return np.arange(len(y))
    shuffled = np.random.default_rng(seed).permutation(len(y))
    turn = np.empty(len(y), dtype=np.intp)
    for label in np.unique(y):
        members = y[shuffled] == label
        turn[members] = np.arange(members.sum())
    return np.sort(shuffled[np.argsort(turn, kind="stable")[:size]])


def integer_seed(random_state: Seed) -> int:
    """Return ``random_state`` as the plain number that samples and folds take."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
