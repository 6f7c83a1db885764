"""The objects of a data set's images: those that are true, their classes, and their features."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.sample import Sample
from morphotex.descriptors.base import Descriptor, LearnedDescriptor
from morphotex.descriptors.surroundings import COLUMNS, crops, surroundings
from morphotex.detection.objects import Objects, owners_of
from morphotex.errors import ImageError
from morphotex.extraction.features import Features
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.open_image import OpenImage, describe
from morphotex.extraction.prepared import PreparedImage
from morphotex.hashing import value_hash
from morphotex.io.annotations.entries import UNNAMED
from morphotex.io.instances import read_instances
from morphotex.pixels import Region
from morphotex.segmentation.tiles import renumbered

#: The class of an object that was found where nothing is marked. No class can have this name.
UNMARKED = ""


class Examples(NamedTuple):
    """A row for each object: its `Features.outputs`, its class, and the row of its image in the data set."""

    outputs: list[np.ndarray]
    classes: np.ndarray
    images: np.ndarray

    @classmethod
    def gathered(
        cls, dataset: Dataset, examined: Iterable[tuple[int, Objects, list[np.ndarray]]], otherwise: str
    ) -> Self:
        """Join each image's row, objects and outputs. An object with no mark has the class ``otherwise``."""
        outputs, classes = {}, {}
        for row, objects, own in examined:
            outputs[row], classes[row] = own, classes_of(objects, dataset.samples[row], otherwise)
        rows = sorted(classes)
        return cls(
            [np.concatenate(parts) for parts in zip(*(outputs[row] for row in rows), strict=True)],
            np.concatenate([classes[row] for row in rows]).astype(str),
            np.repeat(rows, [len(classes[row]) for row in rows]),
        )

    def of(self, images: LazyImages) -> tuple[Features, np.ndarray, np.ndarray]:
        """Return the features, classes and images of those in some ``images`` whose class is known."""
        # Where no object has a class, all are of one kind.
        known = (self.classes != UNNAMED) | np.isin(self.classes, [UNNAMED, UNMARKED]).all()
        rows = np.flatnonzero(np.isin(self.images, images.rows) & known)
        features = Features(self.outputs, rows, images.pipeline.descriptors, COLUMNS)
        return features, self.classes[rows], self.images[rows]


def marks_of(sample: Sample) -> Objects:
    """Return a sample's boxes or points."""
    return Objects(np.array([box for _, box in sample.boxes], float).reshape(-1, 4))


def true_outlines(image: OpenImage) -> Objects:
    return Objects.outlined(read_instances(image.ref, image.pipeline.decoding))


def true_objects(image: OpenImage, sample: Sample) -> tuple[Objects, np.ndarray]:
    """Return what there is to find in an image, and the class of each: `UNNAMED` where none is known."""
    if image.mask is None:
        return marks_of(sample), np.array([name for name, _ in sample.boxes], object)
    return (outlines := true_outlines(image)), classes_of(outlines, sample, UNNAMED)


def classes_of(objects: Objects, sample: Sample, otherwise: str) -> np.ndarray:
    """Give each object the class of the sample's boxes or points on it. If they disagree, it is unknown."""
    named: dict[int, str] = {}
    for place, (name, _) in zip(owners_of(marks_of(sample), objects).tolist(), sample.boxes, strict=True):
        named[place] = name if named.get(place, name) == name else UNNAMED
    return np.array([named.get(place, otherwise) for place in range(len(objects))], object)


def segmented(image: OpenImage) -> Objects:
    """Return the objects that the pipeline's segmenter finds, if it has nothing to learn."""
    found = image.segmentation()
    return in_source(image.filtered(), found.instances, found.doubt)


def in_source(prepared: PreparedImage, labels: np.ndarray, doubt: str | None = None) -> Objects:
    """Return the objects of a label image that lies over a filtered image."""
    return Objects.outlined(
        renumbered(prepared.mask_in_source(labels)) if prepared.is_moved else labels, doubt
    )


def described(image: OpenImage, objects: Objects) -> list[np.ndarray]:
    """Return the `Features.outputs` of an image's objects: each descriptor's, and their surroundings."""
    prepared, outputs = image.filtered(), []
    boxes = prepared.boxes_from_source(objects.boxes)
    labels = None if objects.labels is None else prepared.mask_from_source(objects.labels)
    for descriptor in image.pipeline.descriptors.values():
        rows = (
            _describe(descriptor, crop, mask) for crop, mask in crops(_seen(image, descriptor), boxes, labels)
        )
        is_learned = isinstance(descriptor, LearnedDescriptor)
        kind = object if is_learned else np.dtype((np.float32, len(descriptor.columns())))
        outputs.append(np.fromiter(rows, kind, len(objects)))
    return [*outputs, surroundings(prepared.image, boxes, labels)]


def learns_from_found(images: LazyImages) -> bool:
    """Say whether a classifier must learn from what a segmenter finds, there being no true outlines."""
    return bool(images.recipe.chain("segment")) and not images.dataset.has_masks


def examples(images: LazyImages) -> Examples:
    """Describe the true objects of the whole data set, or else those that its segmenter finds."""
    dataset, extractor, recipe, otherwise = images.dataset, images.extractor, images.recipe, UNNAMED
    marked = [(sample.digest, sample.boxes) for sample in dataset.samples]
    source: Callable[[OpenImage], Objects]
    if learns_from_found(images):
        source, name, otherwise = segmented, "found", UNMARKED
    elif dataset.has_masks:
        source, name, recipe = true_outlines, "outlined", recipe.with_chain("segment", ())
    else:
        source, name = partial(_boxed, {s.digest: marks_of(s) for s in dataset.samples}), value_hash(marked)
    pipeline = extractor.pipeline(dataset, recipe)
    steps = {pipeline.cache_key(__name__, name, *pipeline.descriptors.values()): partial(_examined, source)}

    def gathered() -> Examples:
        done = extractor.each("Describing objects", dataset, pipeline, steps, range(len(dataset)))
        return Examples.gathered(dataset, ((row, found, own) for row, _, (found, own) in done), otherwise)

    key = dataset.images_key, *steps, value_hash(marked)
    with extractor.memory.computing(key):
        found: Examples = extractor.memory.remember(key, gathered)
    return found


def _boxed(boxes: Mapping[str, Objects], image: OpenImage) -> Objects:
    return boxes[image.ref.digest]


def _examined(source: Callable[[OpenImage], Objects], image: OpenImage) -> tuple[Objects, list[np.ndarray]]:
    objects = source(image)
    return objects, described(image, objects)


def _seen(image: OpenImage, descriptor: Descriptor) -> np.ndarray:
    """Return the filtered picture or channel. As `OpenImage.in_units` does, it may give all channels."""
    if (names := image.image.named_channels) and descriptor.in_units and not descriptor.channel:
        return np.dstack([image.filtered(name).image for name in names])
    return image.filtered(descriptor.channel).image


def _describe(descriptor: Descriptor, crop: np.ndarray, mask: np.ndarray) -> np.ndarray:
    rows, columns = crop.shape[:2]
    prepared = PreparedImage(crop, mask, (0, 0, rows, columns), (rows, columns))
    try:
        return describe(descriptor, prepared)
    except ImageError:  # A speck has no texture of its own, and must not fail its whole field.
        return describe(descriptor, replace(prepared, mask=np.full_like(mask, Region.OBJECT)))
