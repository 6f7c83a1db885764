"""What a model is to learn of each sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from morphotex.data.sample import Sample

#: Fewer groups with no object than this are not a stratum, so that they do not limit the folds.
_ENOUGH_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Target:
    """The right answers of some samples. ``y`` and ``strata`` have an entry for each.

    Folds are balanced by ``strata``, each of which must occur in every training part.
    """

    y: np.ndarray
    strata: np.ndarray

    #: Whether every sample must have a label.
    labelled: ClassVar[bool] = False
    #: Whether labels name classes, and not amounts.
    categorical: ClassVar[bool] = True
    #: Whether the samples' masks are the answers, and so are kept whatever a model takes as input.
    in_masks: ClassVar[bool] = False

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        raise NotImplementedError

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.y[rows], self.strata[rows])

    def codes(self) -> np.ndarray:
        """Return the strata, numbered from 0."""
        return np.unique(self.strata, return_inverse=True)[1]

    def classes(self) -> list[str]:
        """Return the classes that a model chooses from, in the order of `codes`."""
        return []


class Classes(Target):
    """``y`` is each sample's class."""

    labelled = True

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        labels = np.array([sample.label for sample in samples])
        return cls(labels, labels)

    def classes(self) -> list[str]:
        return np.unique(self.y).tolist()


class Masks(Target):
    """The answers are read with the images. ``y`` is each sample's label, if any, for scores by class."""

    in_masks = True

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        return cls(np.array([sample.label for sample in samples]), np.zeros(len(samples), dtype=int))


class Boxes(Target):
    """``y`` holds a tuple of (class, box) for each image."""

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        y = np.fromiter((sample.boxes for sample in samples), object, len(samples))
        with_objects, without = (len({s.group for s in samples if bool(s.boxes) == kind}) for kind in (1, 0))
        if without < min(_ENOUGH_GROUPS, with_objects):
            return cls(y, np.zeros(len(samples), dtype=int))
        return cls(y, np.where([bool(boxes) for boxes in y], "with objects", "without objects"))
