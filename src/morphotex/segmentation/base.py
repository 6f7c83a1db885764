"""What every unsupervised segmenter shares."""

import numpy as np
from sklearn.base import BaseEstimator


class Segmenter(BaseEstimator):
    """A per-image stage from image to mask. It sees no label, so its output is cached."""

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return the mask of one image; both are in the standard form of `morphotex.pixels`."""
        raise NotImplementedError
