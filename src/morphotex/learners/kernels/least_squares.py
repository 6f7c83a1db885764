"""Kernel least squares, with the scores that each group would get if left out."""

import numpy as np

from morphotex.learners.kernels.cholesky import inverse_root
from morphotex.learners.kernels.labels import Labels


class RidgeFit:
    """Weighted kernel ridge regression on a square ``kernel``, to which 1 is added for the intercept.

    With ``G = (K + 1 + alpha / weights)⁻¹``, the dual weights are ``a = G t``, and the residuals of a group
    that is left out are ``G[g, g]⁻¹ a[g]`` (An, Liu and Venkatesh 2007).
    """

    def __init__(self, kernel: np.ndarray, labels: Labels, alpha: float) -> None:
        self.labels = labels
        self._root = inverse_root(lambda: np.add(kernel, 1, dtype=np.float64), alpha / labels.weights).T
        self.dual = self._root @ (self._root.T @ labels.targets)

    def inverse(self) -> np.ndarray:
        """Return ``G``, in float32."""
        root = self._root.astype(np.float32)
        return root @ root.T

    def log_evidence(self) -> float:
        """Return the targets' log likelihood under a Gaussian process of the best scale, less a constant."""
        rows, misfit = len(self.dual), np.vdot(self.labels.targets, self.dual)
        return self.labels.freedom * float(np.log(self._root.diagonal()).sum() - rows / 2 * np.log(misfit))

    def _solve_by_group(self, right: np.ndarray) -> np.ndarray:
        group_of = self.labels.group_of
        by_group = np.argsort(group_of, kind="stable")
        sizes = np.bincount(group_of)[group_of[by_group]]
        solved = np.empty_like(right)
        for size in np.unique(sizes):  # Groups of one size are solved together.
            rows = by_group[sizes == size].reshape(-1, size)
            part = self._root[rows]
            solved[rows] = np.linalg.solve(part @ part.transpose(0, 2, 1), right[rows])
        return solved

    def left_out_residuals(self) -> np.ndarray:
        """Return the (rows, classes) targets less the scores of fits without each row's group."""
        return self._solve_by_group(self.dual)

    def error_gradient(self) -> np.ndarray:
        """Return the derivative, by each kernel entry, of the logarithm of the left-out squared error."""
        labels, residuals, inverse = self.labels, self.left_out_residuals(), self.inverse()
        weighted = residuals * (labels.weights * labels.testable)[:, None]
        pull = self._solve_by_group(2 * weighted / np.vdot(weighted, residuals))
        within_groups = (pull @ residuals.T) * (labels.group_of[:, None] == labels.group_of)
        return inverse @ (
            within_groups.astype(np.float32) @ inverse - (pull @ self.dual.T).astype(np.float32)
        )
