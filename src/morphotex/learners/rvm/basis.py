"""What the relevance vector machines share before and after training."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning


def standardise(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the columns mean 0 and variance 1, in place; return their means and the factors applied.

    The columns of a wide kernel are nearly constant, and float32 could not tell them apart otherwise.
    """
    means = kernel.mean(axis=0)
    kernel -= means
    spreads = np.sqrt(np.einsum("ij,ij->j", kernel, kernel) / len(kernel))
    factors = (spreads > 1e-6) / np.maximum(spreads, 1e-6)
    kernel *= factors
    return means, factors


def warn_if_unfinished(scans: int, max_iter: int) -> None:
    if scans == max_iter:
        message = f"The RVM was still improving after {max_iter} iterations. Raise max_iter."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
