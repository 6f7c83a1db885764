"""Kernel least squares on class indicators, with the scores that each group would get if left out."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from morphotex.folds import group_counts


@dataclass(frozen=True)
class Labels:
    """What is known of the training rows besides their features."""

    y: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray

    def indicators(self) -> np.ndarray:
        """Return (rows, classes) targets: 1 for the row's class, less the mean over classes."""
        classes = self.y.max() + 1
        return np.eye(classes)[self.y] - 1 / classes


class LeaveGroupOut:
    """Ridge fits on full kernel matrices of the same rows.

    With ``G = (K + 1 + alpha / weights)⁻¹`` and dual weights ``a = G t``, the residuals of a group that is
    left out are ``G[g, g]⁻¹ a[g]`` (An, Liu and Venkatesh 2007). The 1 stands for the intercept.
    """

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.targets = labels.indicators()
        self.group_of, counts = group_counts(labels.y, labels.groups)
        #: Rows whose class is still there to be learned when their group is left out.
        self.testable = (np.count_nonzero(counts, axis=0) > 1)[labels.y]
        by_group = np.argsort(self.group_of, kind="stable")
        sizes = np.bincount(self.group_of)[self.group_of[by_group]]
        self._groups_of_a_size = [by_group[sizes == size].reshape(-1, size) for size in np.unique(sizes)]

    def fit(self, kernel: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the dual weights and the left-out scores, both (rows, classes)."""
        system = np.add(kernel, 1, dtype=np.float64)
        system.flat[:: len(system) + 1] += alpha / self.labels.weights
        factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
        if failed:  # The penalty is smaller than the rounding of the kernel.
            return self.fit(kernel, 10 * alpha)
        dual, _ = lapack.dpotrs(factor, self.targets, lower=True)
        root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T  # G = root @ root.T
        residuals = np.empty_like(dual)
        for rows in self._groups_of_a_size:
            part = root[rows]
            residuals[rows] = np.linalg.solve(part @ part.transpose(0, 2, 1), dual[rows])
        return dual, self.targets - residuals

    def errors(self, scores: np.ndarray) -> np.ndarray:
        """Return each group's share of the mean squared error of left-out ``scores``."""
        weights = self.labels.weights * self.testable
        squared = ((scores - self.targets) ** 2).sum(axis=1)
        return np.bincount(self.group_of, weights * squared) / weights.sum()
