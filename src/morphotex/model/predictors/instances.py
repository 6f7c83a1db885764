"""The whole chain as one predictor: find the objects, classify each, and count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.targets import Classes, Target
from morphotex.detection.objects import Objects, repeated
from morphotex.errors import InputError, abridge
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.features import Features
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.objects import UNMARKED, described, examples, true_outlines
from morphotex.extraction.open_image import OpenImage
from morphotex.image import LabelMap
from morphotex.io.annotations.entries import UNNAMED
from morphotex.io.objects import encode_labels
from morphotex.model.cases import shared_doubt
from morphotex.model.prediction import Prediction, doubted
from morphotex.model.predictors.base import Predictor
from morphotex.model.predictors.classifier import ClassPredictor
from morphotex.model.predictors.detector import frames
from morphotex.model.predictors.finders import DetectorFinder, SegmenterFinder
from morphotex.model.predictors.reference_masks import suited
from morphotex.pixels import Region
from morphotex.segmentation.morphology import separated
from morphotex.segmentation.overlay import object_overlay
from morphotex.segmentation.polygons import Outline, box_outlines, classified, outlines

_EDGES = ("top", "left", "bottom", "right")
#: For each such step of a detector's score above its threshold, rejecting a box takes e times the odds.
_SURE = 0.05


class Classified(NamedTuple):
    """An image's objects, with the class of each and its probability."""

    objects: Objects
    classes: np.ndarray
    probabilities: np.ndarray


class ObjectPredictor(Predictor):
    """Gives each image's objects, and the counts and shares of their classes by image and by case.

    Attributes
    ----------
    finder_ : SegmenterFinder or DetectorFinder
    classifier_ : ClassPredictor or None
        ``None`` when there is one kind of object. If it has the class `UNMARKED`, such objects are dropped.
    mean_counts_ : dict
        Each class's mean count in a training image. Objects of no class are `UNNAMED`.
    """

    locates = adds_up = True

    finder_: SegmenterFinder | DetectorFinder

    @property
    def names(self) -> list[str]:
        """The classes that it counts, or the one kind of object."""
        return list(self.classes_) or [UNNAMED]

    def prepare(self, extractor: Extractor, dataset: Dataset) -> None:
        images = LazyImages.of(extractor, dataset.images, self.recipe)
        if not true_counts(images).any():
            raise InputError(f"Every mask of '{dataset.root}' is empty. Check --masks and their colours.")
        if self.recipe.chain("detector"):
            frames(images)
        if self.recipe.chain("classifier"):
            examples(images)

    def fit(self, inputs: LazyImages, target: Target, groups: np.ndarray) -> Self:
        images = images_of(inputs)
        return self.fit_finder(images).fit_classifier(images)

    def fit_finder(self, images: LazyImages) -> Self:
        if images.dataset.has_masks:
            self.recipe = suited(images)
        finder = SegmenterFinder() if self.recipe.chain("segment") else DetectorFinder()
        self.finder_ = finder.fit(replace(images, recipe=self.recipe))
        return self

    def fit_classifier(self, images: LazyImages) -> Self:
        marked = Counter(name for row in images.rows for name, _ in images.dataset.samples[row].boxes)
        marked[UNNAMED] = true_counts(images).sum() - (marked.total() - marked[UNNAMED])
        self.mean_counts_ = {name: float(marked[name] / len(images)) for name in sorted(marked)}
        self.classes_, self.classifier_ = sorted(marked.keys() - {UNNAMED}), None
        if self.recipe.chain("classifier"):
            features, classes, rows = self.finder_.examples(images).of(images)
            if len(set(classes)) > 1:
                self.classifier_ = ClassPredictor(self.recipe, self.catalog)
                self.classifier_.fit(features, Classes(classes, classes), images.dataset.groups[rows])
        return self

    def classify(self, features: Features, needed: np.ndarray | float = 0.5) -> tuple[np.ndarray, np.ndarray]:
        """Return each object's likeliest class and its probability.

        They are at the training data's shares: giving the classes equal weight would overcount the rare ones.
        An object is `UNMARKED` only if that is likelier than ``needed``.
        """
        if self.classifier_ is None or not len(features):
            commonest = max(self.names, key=self.mean_counts_.__getitem__)
            return np.full(len(features), commonest, object), np.ones(len(features))
        stated = self.classifier_.stated(self.classifier_.scores(features))
        classes = np.array(self.classifier_.classes_, object)
        ranks = np.where(classes == UNMARKED, np.where(stated > np.reshape(needed, (-1, 1)), 1, -1), stated)
        return classes[ranks.argmax(axis=1)], stated[np.arange(len(stated)), ranks.argmax(axis=1)]

    def examine(self, image: OpenImage) -> Classified:
        """Find and classify an image's objects."""
        objects = self.finder_.find(image)
        outputs = described(image, objects) if self.classifier_ else []
        margins = np.zeros(len(objects)) if objects.margins is None else objects.margins
        needed = 1 / (1 + np.exp(-margins.clip(min=0) / _SURE))
        classes, probabilities = self.classify(Features(outputs, np.arange(len(objects))), needed)
        kept = classes != UNMARKED
        if objects.labels is None:  # Two detectors may box one object.
            kept[kept] = ~repeated(objects.boxes[kept], classes[kept], margins[kept])
        return Classified(objects.only(kept), classes[kept], probabilities[kept])

    def observe(self, image: OpenImage) -> Prediction:
        objects, classes, probabilities = self.examine(image)
        rows = zip(classes, probabilities.tolist(), objects.boxes.tolist(), strict=True)
        listed = [
            {"object": number, "class": name, "probability": probability}
            | dict(zip(_EDGES, box, strict=True))
            for number, (name, probability, box) in enumerate(rows, start=1)
        ]
        answer = replace(
            self._counted(Counter(classes), objects=listed),
            label_file=None if objects.labels is None else encode_labels(objects.labels),
        )
        return doubted(answer, objects.doubt if listed else None)

    def combined(self, observed: Sequence[Prediction], covariates: np.ndarray | None) -> Prediction:
        counts = sum((Counter(each.details["counts"]) for each in observed), Counter[str]())
        total = replace(self._counted(counts, images=len(observed)), parts=tuple(observed))
        return doubted(total, shared_doubt([each.message for each in observed]))

    def locate(self, image: OpenImage) -> LabelMap:
        objects = self.examine(image).objects
        if objects.labels is not None:
            return LabelMap.of_regions(separated(objects.labels).view(np.uint8))
        mask = np.zeros(image.pixels.shape[:2], np.uint8)
        for top, left, bottom, right in np.rint(objects.boxes).astype(int).tolist():
            mask[top:bottom, left:right] = Region.OBJECT
        return LabelMap.of_regions(mask)

    def outlines(self, prediction: Prediction) -> list[Outline]:
        listed, labels = prediction.details["objects"], prediction.mask
        boxes = np.reshape([[each[edge] for edge in _EDGES] for each in listed], (-1, 4))
        found = box_outlines(boxes) if labels is None else outlines(labels)
        return (
            classified(found, (each["class"] for each in listed), self.classes_) if self.classes_ else found
        )

    def draw(self, image: np.ndarray, prediction: Prediction) -> np.ndarray:
        shown = prediction.parts[0] if prediction.parts else prediction
        return object_overlay(image, self.outlines(shown)) if "objects" in shown.details else image

    def selected_features(self) -> list[str]:
        return self.classifier_.selected_features() if self.classifier_ else []

    def keeps_rows(self) -> bool:
        return self.classifier_ is not None and self.classifier_.keeps_rows()

    def summary(self) -> dict[str, float]:
        return self.classifier_.summary() if self.classifier_ else {}

    def rules(self) -> list[str]:
        return self.classifier_.rules() if self.classifier_ else []

    def _counted(self, found: Counter[str], **more: Any) -> Prediction:
        total, counts = found.total(), {name: found[name] for name in self.names}
        shares = {name: number / total if total else None for name, number in counts.items()}
        each = (f"{name} {number} ({shares[name]:.0%})" for name, number in counts.items() if number)
        remark = abridge(each, 12) if len(counts) > 1 else ""
        details = {"count": total, "counts": counts, "shares": shares} | more
        return Prediction(predicted=total, details=details, remark=remark)


def images_of(samples: LazyImages) -> LazyImages:
    """Return the images of some samples, which may be cases."""
    if not (dataset := samples.dataset).has_cases:
        return samples
    starts = [*accumulate((len(sample.members) for sample in dataset.samples), initial=0)]
    rows = [row for case in samples.rows for row in range(starts[case], starts[case + 1])]
    return replace(samples, dataset=dataset.images, rows=np.array(rows, np.intp))


def true_counts(images: LazyImages) -> np.ndarray:
    """Return how many objects each image shows."""
    if not images.dataset.has_masks:
        return np.array([len(images.dataset.samples[row].boxes) for row in images.rows])
    return replace(images, recipe=images.recipe.only(())).measured("Reading masks", _count)


def _count(image: OpenImage) -> int:
    return len(true_outlines(image))
