"""Stacked regression (Breiman 1996): a ridge regression on each block, weighed by its held-out scores.

Blocks share one penalty and one set of dual weights in a sum of kernels, so that weak ones can drown a good
one. Alone, each has its own. The sum still finds what blocks show only together, so the two count equally.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from morphotex.learners.kernels.geometry import Geometry
from morphotex.learners.kernels.tuned_ridge import Dual, TunedRidge, tuned_ridge
from morphotex.learners.kernels.weighting import FEWEST_GROUPS


class Stack(NamedTuple):
    """``fit.weights`` are (blocks, rows, outputs): each block's kernel has dual weights of its own."""

    fit: TunedRidge
    block_weights: np.ndarray


def stacked(whole: TunedRidge, geometry: Geometry, gammas: np.ndarray, alpha: float | None) -> Stack | None:
    """Join ``whole``, the fit on the sum of kernels, with one on each block, if those can be judged."""
    labels, blocks = geometry.labels, np.flatnonzero(geometry.weights)
    if len(blocks) < 2 or labels.count_groups(whole.tested) < FEWEST_GROUPS:
        return None
    alone = np.eye(len(gammas))[blocks]
    fits = [tuned_ridge(Dual(geometry.training.kernel(gammas, only), labels), alpha) for only in alone]
    roots = np.sqrt(labels.weights[whole.tested, None])
    design = np.column_stack([(roots * fit.scores).ravel() for fit in fits])
    shares = nnls(design, (roots * labels.targets[whole.tested]).ravel(), maxiter=100 * len(fits))[0]
    if not shares.any():
        return None
    shares /= shares.sum()
    weights, intercepts, _, scores, _ = zip(*fits, strict=True)
    duals = np.multiply.outer(geometry.weights, whole.weights)
    duals[blocks] += shares[:, None, None] * weights
    fit = whole._replace(
        weights=duals / 2,
        intercept=(whole.intercept + shares @ intercepts) / 2,
        scores=(whole.scores + np.tensordot(shares, scores, 1)) / 2,
    )
    return Stack(fit, (geometry.weights + shares @ alone) / 2)
