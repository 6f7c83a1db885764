"""What every detector shares."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

#: (n, 4) boxes of top, left, bottom and right, and their n scores from 0 to 1, best first.
Detections = tuple[np.ndarray, np.ndarray]


class Detector(BaseEstimator):
    """Learns to find one kind of object. A subclass writes `fit` and `candidates`."""

    #: The least score of a box that `detect` reports.
    threshold: float

    def fit(
        self,
        images: Sequence[ArrayLike],
        boxes: Sequence[ArrayLike],
        ignored: Sequence[ArrayLike] | None = None,
    ) -> Self:
        """Learn from images and the boxes of all the objects in each; an image may have none.

        ``images`` is indexed several times and never held as a whole, so it may read its files on demand.
        ``ignored`` has, for each image, the boxes of its parts that are neither object nor background. It is
        passed only if there are some.
        """
        raise NotImplementedError

    def candidates(self, image: ArrayLike) -> Detections:
        """Return every plausible box, the doubtful ones too. Curves and average precision rank these."""
        raise NotImplementedError

    def detect(self, image: ArrayLike) -> Detections:
        """Return the boxes that score at least ``threshold``."""
        boxes, scores = self.candidates(image)
        found = scores >= self.threshold
        return boxes[found], scores[found]

    def summary(self) -> dict[str, float]:
        """Return the numbers that a run records of the fitted detector."""
        return {}
