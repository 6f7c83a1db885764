"""Nyström features (Williams and Seeger 2001): a kernel on a sample of centres as a linear problem."""

import numpy as np
from scipy.linalg import blas, lapack


class Nystroem:
    """Turns a float32 (rows, centres) kernel, in place, into ``features`` whose products approximate it."""

    def __init__(self, kernel: np.ndarray, centre_rows: np.ndarray) -> None:
        jitter, failed = 1e-5, True
        while failed:  # Repeated centres make their kernel singular.
            among = kernel[centre_rows].astype(np.float64)
            among.flat[:: len(among) + 1] += jitter
            self._factor, failed = lapack.dpotrf(among.T, lower=True, overwrite_a=True)
            jitter *= 10
        self.features = blas.strsm(
            1, self._factor.astype(np.float32), kernel.T, lower=True, overwrite_b=True
        ).T

    def dual(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the weights of the centres that score as ``coefficients`` of the features do."""
        return lapack.dtrtrs(self._factor, coefficients, lower=True, trans=1)[0]
