"""Score detections against the true boxes: matching, average precision and the free-response curve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from morphotex.detection.boxes import mostly_inside, overlaps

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


def counted(boxes: np.ndarray, truth: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """Say which boxes are scored. As in COCO's crowds, a false alarm in ``ignored`` parts is not."""
    return hits(boxes, truth) | ~mostly_inside(boxes, ignored)


@dataclass(frozen=True)
class Curve:
    """What is found as the threshold falls from above every score, for each of several draws of weights."""

    #: (draws, thresholds) weights of the hits and of the false alarms.
    found: np.ndarray
    false: np.ndarray
    #: (draws,) weights of all objects and of all images.
    objects: np.ndarray
    images: np.ndarray

    def average_precision(self) -> np.ndarray:
        """Return the area under the precision-recall curve, not interpolated; NaN with no object."""
        precision = self.found / np.maximum(self.found + self.false, 1e-300)
        return self._share((np.diff(self.found, axis=1, prepend=0) * precision).sum(axis=1))

    def sensitivity_at(self, false_alarms: float) -> np.ndarray:
        """Return the share of objects found within so many false alarms per image: a point of the FROC."""
        return self._share((self.found * (self.false <= false_alarms * self.images[:, None])).max(axis=1))

    def with_more(self, objects: np.ndarray, *, found: bool) -> Self:
        """Add this weight of objects, either all found first or all missed."""
        return replace(self, found=self.found + objects[:, None] * found, objects=self.objects + objects)

    def _share(self, found: np.ndarray) -> np.ndarray:
        return found / np.where(self.objects > 0, self.objects, np.nan)


@dataclass(frozen=True)
class Tally:
    """Each image's hits and false alarms at each distinct score, highest first, and its count of objects."""

    found: csr_array
    false: csr_array
    objects: np.ndarray

    @classmethod
    def of(
        cls, boxes: Sequence[np.ndarray], scores: Sequence[np.ndarray], truths: Sequence[np.ndarray]
    ) -> Self:
        """Match each image's boxes, best first, with its true ones."""
        hit = np.concatenate([hits(*pair) for pair in zip(boxes, truths, strict=True)])
        levels, level = np.unique(-np.concatenate(scores), return_inverse=True)
        image = np.repeat(np.arange(len(boxes)), [len(each) for each in boxes])
        found, false = (
            csr_array((np.ones(kind.sum()), (image[kind], level[kind] + 1)), (len(boxes), len(levels) + 1))
            for kind in (hit, ~hit)
        )
        return cls(found, false, np.array([len(truth) for truth in truths]))

    def curve(self, weights: np.ndarray | None = None) -> Curve:
        """Pool the images, under (draws, images) weights or else equally."""
        if weights is None:
            weights = np.ones((1, len(self.objects)))
        found, false = ((weights @ counts).cumsum(axis=1) for counts in (self.found, self.false))
        return Curve(found, false, weights @ self.objects, weights.sum(axis=1))
