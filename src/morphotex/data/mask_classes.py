"""``--mask-classes``: images that give the class of each object in the masks."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from morphotex.data.classes import new_names, omitted
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.listings import Listings
from morphotex.data.options import DataOptions
from morphotex.data.sample import Sample
from morphotex.data.templates import MaskTemplate
from morphotex.errors import ConfigError, ImageError, InputError, abridge
from morphotex.executors.local import thread_map
from morphotex.io.decoding import Decoding
from morphotex.io.images import read_file
from morphotex.io.instances import read_instances
from morphotex.io.masks import mask_values
from morphotex.masks.keys import key_name
from morphotex.masks.numbered import boxes_of
from morphotex.pixels import Box

_OPTION = "--mask-classes"
_MOST_CLASSES = 50

#: Each object's value in its class image, as `key_name` spells it, and its box.
_Objects = list[tuple[str, Box]]


def set_class_images_aside(dataset: Dataset, options: DataOptions) -> Dataset:
    """Drop the files that the template leads to."""
    if not options.mask_classes:
        return dataset
    if not options.masks or options.regions:
        raise ConfigError(
            f"{_OPTION} gives the classes of the objects in --masks. Give those, and no --regions."
        )
    template = MaskTemplate(options.mask_classes, Listings(dataset.root), _OPTION)
    taken = set() if template.columns else set().union(*template.pairs(dataset.ids).values())
    return dataset.subset(row for row, file in enumerate(dataset.ids) if file not in taken)


def attach_mask_classes(dataset: Dataset, text: str, options: DataOptions, workers: int | None) -> Dataset:
    """Give each sample a box, with its class, for each object of its mask that has one."""
    template = MaskTemplate(text, Listings(dataset.root), _OPTION)
    found = {sample.id: template.find(sample.id, sample.extras) for sample in dataset.samples}
    if not any(found.values()):
        raise InputError(
            f"{_OPTION} '{text}' finds no file, for {dataset.ids[0]} or any other. Write it as --masks is "
            "written; it starts from the image's folder."
        )
    if several := next((image for image, files in found.items() if len(files) > 1), None):
        raise InputError(
            f"{_OPTION} '{text}' gives '{several}' {abridge(found[several], 3)}. It may have one."
        )
    files = {image: dataset.root / file for image, own in found.items() for file in own}
    dataset = dataset.having_read("mask_classes", files.values())
    read = list(thread_map(partial(_objects, files, dataset.decoding, options), dataset.samples, workers))
    names = _names({value for objects in read for value, _ in objects}, text, options)
    dataset = dataset.with_samples(
        replace(sample, boxes=tuple((names[value], box) for value, box in objects if value in names))
        for sample, objects in zip(dataset.samples, read, strict=True)
    )
    missing = tuple(image for image in dataset.ids if image not in files)
    message = f"With no file at '{text}', the objects of {abridge(missing)} have no class."
    return dataset.noting(Finding("missing_mask", message, missing) if missing else None)


def _objects(files: dict[str, Path], decoding: Decoding, options: DataOptions, sample: Sample) -> _Objects:
    """Give each object the value of most of its pixels, the background's apart."""
    if (file := files.get(sample.id)) is None:
        return []
    try:
        labels = read_instances(sample.image, decoding)
    except ImageError:  # It is reported, and left out, with the other unreadable files.
        return []
    try:
        values = mask_values(read_file(file))
        if values.index.shape != labels.shape:
            sizes = (f"{columns} x {rows}" for rows, columns in (values.index.shape, labels.shape))
            raise ImageError("It is {} but its mask is {}. Export it at the image's size.".format(*sizes))
    except ImageError as error:
        raise InputError(f"The class image '{file}' cannot be used. {error}") from error
    keys = values.stored
    outside = values.counts(labels == 0)
    ground = outside.argmax() if outside.any() else np.flatnonzero(keys == 0)
    is_class = ~values.void
    is_class[ground] = False
    is_class[keys == 0] |= "0" in (options.classes or ())
    objects: _Objects = []
    for number, (top, left, bottom, right) in enumerate(boxes_of(labels).tolist(), start=1):
        window = np.s_[top:bottom, left:right]
        own = values.index[window][labels[window] == number]
        if len(own := own[is_class[own]]):
            objects.append((key_name(int(keys[np.bincount(own).argmax()])), (top, left, bottom, right)))
    return objects


def _names(values: set[str], text: str, options: DataOptions) -> dict[str, str]:
    """Return the class of each value, with ``data.classes`` applied and without ``data.omit``."""
    if not 0 < len(values) <= _MOST_CLASSES:
        raise InputError(
            f"{_OPTION} '{text}' gives the objects {len(values)} different values. It must paint each object "
            "with its class's number or colour, and lead to other files than --masks does."
        )
    names = new_names(values, options)
    unwanted = omitted(names.values(), options)
    return {value: name for value, name in names.items() if name not in unwanted}
