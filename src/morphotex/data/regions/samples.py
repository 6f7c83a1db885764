"""Turn images with boxes into the samples of a task: a region to classify, or an image to search."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.options import DataOptions
from morphotex.data.regions.attach import attach_regions
from morphotex.data.regions.from_masks import ignored_boxes, mask_boxes
from morphotex.data.sample import Sample
from morphotex.errors import ImageError, InputError, abridge, suggest
from morphotex.executors.local import thread_map
from morphotex.io.annotations.entries import UNNAMED
from morphotex.io.decoding import Decoding
from morphotex.io.images import image_size
from morphotex.io.tables.cells import match_names
from morphotex.pixels import Box

#: A region is this much larger than its box, so that the object's outline lies inside it.
_ENLARGEMENT = 1.25
#: The least side of a region, in pixels; texture needs some room.
_LEAST_REGION = 32
#: The findings for an image that may have an object, though it has no box.
_NO_WORD = ("no_region", "bad_box", "unlocated")


def as_region_samples(dataset: Dataset) -> Dataset:
    """Make a sample of each box, in its image's group. An unnamed box takes its image's class."""
    samples = [
        replace(
            sample,
            id=f"{sample.id}#{number}",
            label=sample.label if name == UNNAMED else name,
            region=_surroundings(box, sample),
            boxes=(),
        )
        for sample in dataset.samples
        for number, (name, box) in enumerate(sample.boxes, start=1)
    ]
    bare = tuple(sample.id for sample in dataset.samples if not sample.boxes)
    message = f"Regions are classified, so {len(bare)} image(s) with none are not used: {abridge(bare)}."
    return dataset.with_samples(samples).noting(Finding("no_region", message, bare) if bare else None)


def regions_of(
    images: Sequence[Path], annotations: Path, encoding: str | None = None
) -> dict[Path, list[Box]]:
    """Return the regions that an annotation file marks in these images, cut as for training.

    An image has an empty list only if the file says that it shows nothing.
    """
    if not images:
        return {}
    root = Path(os.path.commonpath([image.absolute().parent for image in images]))
    paths = {image.absolute().relative_to(root).as_posix(): image for image in images}
    samples = tuple(Sample(name, "", name, "", path) for name, path in paths.items())
    options = DataOptions(regions=annotations, encoding=encoding, infer_groups=False)
    dataset = attach_regions(Dataset(root.name, root, "", {}, samples), options)
    unknown = {file for each in dataset.findings if each.kind in _NO_WORD for file in each.files}
    return {
        paths[s.id]: [_surroundings(box, s) for _, box in s.boxes]
        for s in dataset.samples
        if s.boxes or s.id not in unknown
    }


def _surroundings(box: Box, sample: Sample) -> Box:
    first, last = np.reshape(box, (2, 2))
    reach = np.maximum((last - first) * _ENLARGEMENT, _LEAST_REGION) / 2
    try:
        size: tuple[float, float] = image_size(Path(sample.path or ""))
    except ImageError:  # It is reported, and left out, with the other unreadable files.
        size = np.inf, np.inf
    top, left, bottom, right = np.clip([(first + last) / 2 - reach, (first + last) / 2 + reach], 0, size).flat
    return round(top), round(left), round(bottom), round(right)


def as_detection_samples(dataset: Dataset, positive: str | None, workers: int | None = None) -> Dataset:
    """Keep the boxes of the class ``positive``, or all. With no boxes, each piece of a mask is one."""
    if not any(sample.boxes for sample in dataset.samples):
        dataset = _boxed_masks(dataset, workers)
    classes = sorted({name for sample in dataset.samples for name, _ in _named(sample)})
    wanted = classes if positive is None else list(match_names([positive], classes).values())
    if not wanted:
        raise InputError(
            f"No box has the class '{positive}', which --positive names. {suggest(positive, classes)}"
        )
    samples = []
    for sample in dataset.samples:
        boxes = tuple(named for named in _named(sample) if named[0] in wanted)
        if not any(positive is None or name in (*wanted, UNNAMED) for name in sample.unlocated):
            samples.append(replace(sample, boxes=boxes, label=""))
    if len(wanted) > 1:
        message = (
            f"The boxes of {abridge(wanted)} are all found as one kind. To find one, give --positive CLASS."
        )
        dataset = dataset.noting(Finding("note", message))
    return dataset.with_samples(samples)


def _named(sample: Sample) -> list[tuple[str, Box]]:
    return [(sample.label or name if name == UNNAMED else name, box) for name, box in sample.boxes]


def _boxed_masks(dataset: Dataset, workers: int | None) -> Dataset:
    samples = tuple(thread_map(lambda sample: _boxed(sample, dataset.decoding), dataset.samples, workers))
    if not any(sample.boxes for sample in samples):
        raise InputError(
            f"Nothing in '{dataset.root}' marks the objects to find. Give their boxes with --regions FILE, "
            "or masks that are not all empty with --masks TEMPLATE."
        )
    return dataset.with_samples(samples)


def _boxed(sample: Sample, decoding: Decoding) -> Sample:
    try:
        mask = sample.image.read_mask(decoding)
    except ImageError:  # It is reported, and left out, with the other unreadable files.
        return sample
    if mask is None:
        return sample
    boxes = tuple((UNNAMED, box) for box in mask_boxes(mask.array))
    return replace(sample, boxes=boxes, ignored=ignored_boxes(mask.array))
