"""Score detections against the true boxes: matching, average precision and the free-response curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from morphotex.detection.boxes import overlaps

#: A box finds an object from this IoU up.
HIT_OVERLAP = 0.5


def hits(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Say which of ``boxes``, best first, finds an object that no better box has found."""
    fit = overlaps(boxes, truth)
    found = np.zeros(len(boxes), bool)
    for box in np.flatnonzero(fit.max(axis=1, initial=0) >= HIT_OVERLAP):
        nearest = fit[box].argmax()
        if fit[box, nearest] >= HIT_OVERLAP:
            found[box] = True
            fit[:, nearest] = 0
    return found


@dataclass(frozen=True)
class Ranking:
    """The boxes of many images in one list, best first. Images can be weighted, for resampling."""

    #: Of each box: its score, whether it found an object, and its image's number.
    scores: np.ndarray
    hit: np.ndarray
    image: np.ndarray
    #: Of each image: how many objects it shows.
    objects: np.ndarray

    @classmethod
    def of(cls, scores: Sequence[np.ndarray], hit: Sequence[np.ndarray], objects: Sequence[int]) -> Self:
        """Pool the scores and `hits` of each image."""
        pooled = np.concatenate(scores)
        order = np.argsort(-pooled, kind="stable")
        image = np.repeat(np.arange(len(scores)), [len(each) for each in scores])
        return cls(pooled[order], np.concatenate(hit).astype(bool)[order], image[order], np.asarray(objects))

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each distinct score, with the weight of the hits and of the false alarms that reach it."""
        last_of_tie = np.flatnonzero(np.diff(self.scores, append=-np.inf))
        weight = weights[self.image]
        found, false = (np.cumsum(weight * kind)[last_of_tie] for kind in (self.hit, ~self.hit))
        return self.scores[last_of_tie], found, false

    def average_precision(self, weights: np.ndarray) -> float:
        """Return the area under the precision-recall curve, not interpolated; NaN with no object."""
        _, found, false = self.counts(weights)
        total = weights @ self.objects
        precision = found / np.maximum(found + false, 1e-300)
        return float(np.diff(found, prepend=0) @ precision / total) if total else np.nan

    def free_response(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return false alarms per image and sensitivity, as the threshold falls (the FROC curve)."""
        _, found, false = self.counts(weights)
        return np.r_[0, false] / weights.sum(), np.r_[0, found] / (weights @ self.objects or np.nan)

    def sensitivity_at(self, false_alarms: float, weights: np.ndarray) -> float:
        """Return the share of objects found within so many false alarms per image."""
        alarms, sensitivity = self.free_response(weights)
        return float(sensitivity[alarms <= false_alarms][-1])
