"""What a model is to learn of each sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from morphotex.data.sample import Sample

#: Fewer groups with no object than this are not a stratum, so that they do not limit the folds.
_ENOUGH_GROUPS = 10
#: Numbers are cut into at most so many ranges. A range or a grade with fewer groups joins its neighbour.
_MOST_RANGES, _FEWEST_GROUPS = 4, 5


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
    #: Whether labels lie on a scale. A stratum is then a stretch of it, which a training part may lack.
    ordered: ClassVar[bool] = False
    #: Whether the samples' masks are the answers, and so are kept whatever a model takes as input.
    in_masks: ClassVar[bool] = False
    #: Whether each object has an answer, and no image has a class. Points can then mark objects too.
    by_object: ClassVar[bool] = False

    @classmethod
    def of(cls, samples: Sequence[Sample], order: Sequence[str] = ()) -> Self:
        """Read the samples' answers. ``order`` has any grades, from lowest to highest."""
        raise NotImplementedError

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows], strata=self.strata[rows])

    def codes(self) -> np.ndarray:
        """Return the strata, numbered from 0."""
        return np.unique(self.strata, return_inverse=True)[1]

    def classes(self) -> list[str]:
        """Return the classes that a model chooses from, in the order of `codes`."""
        return []

    def places(self, labels: np.ndarray) -> np.ndarray:
        """If it is ``ordered``, return where these labels lie on its scale; NaN for an empty one."""
        raise NotImplementedError

    def numbers(self) -> np.ndarray:
        """Return the `places` of its own labels."""
        return self.places(self.y)


class Classes(Target):
    """``y`` is each sample's class."""

    labelled = True

    @classmethod
    def of(cls, samples: Sequence[Sample], order: Sequence[str] = ()) -> Self:
        labels = np.array([sample.label for sample in samples])
        return cls(labels, labels)

    def classes(self) -> list[str]:
        return np.unique(self.y).tolist()


class Ranges(Classes):
    """``y`` is the stretch of a scale in which each label lies, for checks that compare classes."""

    categorical = False


class Numbers(Target):
    """``y`` is each sample's number. The strata are ranges that hold about as many samples each."""

    labelled, categorical, ordered = True, False, True

    @classmethod
    def of(cls, samples: Sequence[Sample], order: Sequence[str] = ()) -> Self:
        y = np.array([float(sample.label or "nan") for sample in samples])
        return cls(y, number_ranges(y, [sample.group for sample in samples]))

    def places(self, labels: np.ndarray) -> np.ndarray:
        return labels


@dataclass(frozen=True, eq=False)
class Grades(Target):
    """``y`` is each sample's grade. ``grades`` is the whole scale, of which these samples may lack some."""

    grades: tuple[str, ...]

    labelled, ordered = True, True

    @classmethod
    def of(cls, samples: Sequence[Sample], order: Sequence[str] = ()) -> Self:
        y = np.array([sample.label for sample in samples], dtype=str)
        held = [grade for grade in dict.fromkeys([*order, *np.unique(y).tolist()]) if grade in y]
        steps = np.array([held.index(grade) for grade in y], dtype=np.intp)
        strata = _stretches(steps, [(grade, grade) for grade in held], [s.group for s in samples])
        return cls(y, strata, tuple(order))

    def places(self, labels: np.ndarray) -> np.ndarray:
        places = {grade: place for place, grade in enumerate(self.grades)}
        return np.array([places.get(label, np.nan) for label in labels], dtype=float)


def number_ranges(y: np.ndarray, groups: Sequence[str]) -> np.ndarray:
    """Name the range in which each number lies. Equal numbers share theirs."""
    values, place, counts = np.unique(y, return_inverse=True, return_counts=True)
    ranges = np.clip(len(set(groups)) // (2 * _FEWEST_GROUPS), 2, _MOST_RANGES)
    middles = (counts.cumsum() - counts / 2) / max(len(y), 1)
    steps = np.unique((middles * ranges).astype(int), return_inverse=True)[1]
    spans = [(f"{own[0]:g}", f"{own[-1]:g}") for step in np.unique(steps) for own in [values[steps == step]]]
    return _stretches(steps[place], spans, groups)


def _stretches(steps: np.ndarray, spans: Sequence[tuple[str, str]], groups: Sequence[str]) -> np.ndarray:
    """Join the steps of a scale until each stretch has enough groups, and name it by its ``spans``' ends."""
    members: list[set[str]] = [set() for _ in spans]
    for step, group in zip(steps.tolist(), groups, strict=True):
        members[step].add(group)
    starts, held = [0], set[str]()
    for step, own in enumerate(members):
        held |= own
        if len(held) >= _FEWEST_GROUPS:
            starts, held = [*starts, step + 1], set()
    starts = starts[:-1] or [0]  # What is left over joins the last stretch.
    names = [
        " to ".join(dict.fromkeys((spans[start][0], spans[end - 1][1])))
        for start, end in zip(starts, [*starts[1:], len(spans)], strict=True)
        for _ in range(start, end)
    ]
    return np.array(names, dtype=str)[steps]


class Masks(Target):
    """The answers are read with the images. ``y`` is each sample's label, if any, for scores by class."""

    in_masks = True

    @classmethod
    def of(cls, samples: Sequence[Sample], order: Sequence[str] = ()) -> Self:
        return cls(np.array([sample.label for sample in samples]), np.zeros(len(samples), dtype=int))


class Instances(Masks):
    """The answers are each image's objects: in its masks, boxes or points."""

    by_object = True


class Boxes(Target):
    """``y`` holds a tuple of (class, box) for each image."""

    @classmethod
    def of(cls, samples: Sequence[Sample], order: Sequence[str] = ()) -> Self:
        y = np.fromiter((sample.boxes for sample in samples), object, len(samples))
        with_objects, without = (len({s.group for s in samples if bool(s.boxes) == kind}) for kind in (1, 0))
        if without < min(_ENOUGH_GROUPS, with_objects):
            return cls(y, np.zeros(len(samples), dtype=int))
        return cls(y, np.where([bool(boxes) for boxes in y], "with objects", "without objects"))
