"""The classes of the objects, as a model is to learn them or be tested on them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from morphotex.data.dataset import Dataset
from morphotex.data.sample import Sample
from morphotex.detection.objects import Objects, owners_of
from morphotex.errors import ImageError, InputError, abridge, suggest
from morphotex.executors.local import thread_map
from morphotex.extraction.objects import classes_of, marks_of
from morphotex.io.annotations.entries import UNNAMED
from morphotex.io.decoding import Decoding
from morphotex.io.instances import read_instances
from morphotex.io.tables.cells import match_names

#: The class of the outlined objects that the marks leave out on purpose.
_REST = "unmarked"


def for_training(dataset: Dataset, positive: str | None) -> Dataset:
    """Give the rest a class if only some kinds of object are marked, or they would be counted as those."""
    classes = dataset.object_classes
    if positive and not match_names([positive], classes):
        raise InputError(
            f"No object has the class '{positive}', which --positive names. {suggest(positive, classes)}"
        )
    return _on_outlines(dataset, _REST if len(classes) == 1 or dataset.options.omit else UNNAMED)


def for_testing(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Spell the classes as the ``names`` that a model knows."""
    classes = dataset.object_classes
    known = match_names(classes, names) if names else dict.fromkeys(classes, UNNAMED)
    if unknown := [name for name in classes if name not in known]:
        raise InputError(
            f"'{dataset.root}' has the class '{unknown[0]}', which the model does not know. Rename it with "
            f"data.classes, or leave it out with data.omit; the model's classes are {abridge(names, 20)}."
        )
    dataset = dataset.with_samples(
        replace(s, boxes=tuple((known.get(name, name), box) for name, box in s.boxes))
        for s in dataset.samples
    )
    return _on_outlines(dataset, _REST if _REST in names else UNNAMED)


def _on_outlines(dataset: Dataset, otherwise: str) -> Dataset:
    """Replace the marks with a box for each outline that has a class: its marks', or ``otherwise``."""
    if not (dataset.has_masks and dataset.object_classes):
        return dataset
    moved = list(thread_map(partial(_boxed, dataset.decoding, otherwise), dataset.samples, None))
    marks, astray = sum(len(sample.boxes) for sample in dataset.samples), sum(n for _, n in moved)
    if 2 * astray > marks:
        raise InputError(
            f"{astray} of the {marks} boxes or points in '{dataset.root}' mark no object of the masks. A box "
            "must fit its object's outline, and a point lie on it. Check --regions, or leave out --masks."
        )
    return dataset.with_samples(sample for sample, _ in moved)


def _boxed(decoding: Decoding, otherwise: str, sample: Sample) -> tuple[Sample, int]:
    """Return the sample with its outlines' boxes, and how many of its marks lie on none."""
    try:
        objects = Objects.outlined(read_instances(sample.image, decoding))
    except ImageError:  # It is reported, and left out, with the other unreadable files.
        return sample, 0
    named = zip(classes_of(objects, sample, otherwise), objects.boxes.tolist(), strict=True)
    boxes = tuple((name, tuple(box)) for name, box in named if name != UNNAMED)
    return replace(sample, boxes=boxes), int((owners_of(marks_of(sample), objects) < 0).sum())
