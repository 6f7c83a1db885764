"""The classes of the objects, as a model is to learn them or be tested on them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from morphotex.data.dataset import Dataset
from morphotex.data.sample import Sample
from morphotex.detection.objects import Objects
from morphotex.errors import ImageError, InputError, abridge, suggest
from morphotex.executors.local import thread_map
from morphotex.extraction.objects import classes_of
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
    return _with_rest(dataset) if len(classes) == 1 or (classes and dataset.options.omit) else dataset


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
    return _with_rest(dataset) if classes and _REST in names else dataset


def _with_rest(dataset: Dataset) -> Dataset:
    if not dataset.has_masks:
        return dataset
    return dataset.with_samples(thread_map(partial(_all_boxed, dataset.decoding), dataset.samples, None))


def _all_boxed(decoding: Decoding, sample: Sample) -> Sample:
    try:
        objects = Objects.outlined(read_instances(sample.image, decoding))
    except ImageError:  # It is reported, and left out, with the other unreadable files.
        return sample
    boxes = map(tuple, objects.boxes.tolist())
    return replace(sample, boxes=tuple(zip(classes_of(objects, sample, _REST), boxes, strict=True)))
