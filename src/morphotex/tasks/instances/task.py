"""What the chain asks of its data, and what it measures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.targets import Instances
from morphotex.detection.boxes import as_boxes
from morphotex.detection.objects import Objects
from morphotex.errors import ConfigError, ImageError, InputError, count
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.memory import MemoryCache
from morphotex.extraction.objects import examples, learns_from_found, true_objects
from morphotex.model.model import Model
from morphotex.model.predictors.instances import ObjectPredictor, images_of
from morphotex.study.result import Exhibit, Result
from morphotex.study.task import InnerScore, Part, Task
from morphotex.tasks.instances.classes import for_testing, for_training
from morphotex.tasks.instances.presentation import ObjectPresentation
from morphotex.tasks.instances.scores import (
    ObjectScores,
    Tallies,
    classifier_tallies,
    object_tallies,
    outcome_table,
)
from morphotex.tasks.instances.stages import has_boxes, suited_stages
from morphotex.tasks.instances.trials import f1_parts, fitted_finder, trial_score


@dataclass
class InstanceSegmentation(Task):
    """It finds every object, classifies each if the data gives classes, and counts them."""

    stage_groups = ("preprocess", "segment", "detector", "descriptor", "pool", "select", "classifier")
    target, predictor, scores, presentation = Instances, ObjectPredictor, ObjectScores, ObjectPresentation

    def suit(self, recipe: Recipe, dataset: Dataset, stated: Sequence[str], catalog: Catalog) -> Recipe:
        return suited_stages(recipe, dataset, stated, catalog)

    def arrange(self, dataset: Dataset, model: Model | None = None) -> Dataset:
        if not (dataset.has_masks or any(sample.boxes for sample in dataset.samples)):
            raise InputError(
                f"Nothing marks the objects of '{dataset.root}'. Give masks that number them, as in --masks "
                "'../masks/{stem}.png', or boxes or points with --regions. Or use `morphotex segment`."
            )
        if dataset.covariate_columns:
            raise ConfigError("task=instances learns from the images alone. Leave out --columns.")
        dataset = dataset.with_samples(s for s in dataset.samples if s.mask or not s.unlocated)
        return (
            for_testing(dataset, model.predictor.classes_) if model else for_training(dataset, self.positive)
        )

    def outcomes(self, predictor: ObjectPredictor, part: Part) -> pd.DataFrame:
        images, samples = images_of(part.inputs), part.inputs.dataset.samples
        each = _image_tallies(predictor, images)
        return outcome_table(islice(each, len(samples[row].members) or 1) for row in part.inputs.rows)

    def inner_score(
        self, predictor: ObjectPredictor, train: Part, test: Part, memory: MemoryCache
    ) -> InnerScore:
        if (images := images_of(train.inputs)).dataset.has_masks:
            return trial_score(predictor, images, images_of(test.inputs), memory)
        predictor.finder_ = fitted_finder(predictor, images, memory).finder_
        outcomes = self.outcomes(predictor.fit_classifier(images), test)
        return f1_parts(outcomes["right"], outcomes["found"] + outcomes["true"])

    def inspect(self, predictor: ObjectPredictor, test: Part) -> dict[str, Any]:
        return {"predictor": predictor}

    def review(self, result: Result) -> list[Finding | Exhibit | None]:
        return [_unclassed(result), _counts(result)]


def _calls_on_true_objects(predictor: ObjectPredictor, images: LazyImages) -> dict[int, Tallies]:
    """Return the classifier's tallies for each image, where the true objects have outlines or boxes."""
    are_outlined = images.dataset.has_masks or has_boxes(images.dataset)
    if (
        len(predictor.classes_) < 2
        or not images.dataset.object_classes
        or learns_from_found(images)
        or not are_outlined
    ):
        return {}
    features, classes, rows = examples(images).of(images)
    calls = predictor.classify(features, needed=1)[0]
    return {row: classifier_tallies(calls[rows == row], classes[rows == row]) for row in images.rows}


def _image_tallies(predictor: ObjectPredictor, images: LazyImages) -> Iterator[Tallies]:
    calls, means = _calls_on_true_objects(predictor, images), {"mean": sum(predictor.mean_counts_.values())}
    means |= {f"mean.{name}": predictor.mean_counts_[name] for name in predictor.classes_}
    for row, image in zip(images.rows, images, strict=True):
        try:
            found, called, _ = predictor.examine(image)
        except ImageError:  # It cannot be searched, so its objects count as missed.
            found, called = Objects(as_boxes([])), np.empty(0, object)
        sample = images.dataset.samples[row]
        truth, ignored = true_objects(image, sample), as_boxes(sample.ignored)
        yield object_tallies(found, called, *truth, ignored, image.pixels.shape) | calls.get(row, {}) | means


def _unclassed(result: Result) -> Finding | None:
    scores = ObjectScores(result.outcomes)
    lacking = scores.tally("true") - sum(scores.tally("true", name) for name in scores.classes)
    if not lacking.any() or np.array_equal(lacking, scores.tally("true")):
        return None
    message = (
        f"{count(int(lacking.sum()), 'object')} of {scores.tally('true').sum():.0f} have no class, or two. "
        "They are to be found, but neither teach nor test the classifier."
    )
    return Finding("unlabelled", message, tuple(result.outcomes["sample"][lacking > 0]))


def _counts(result: Result) -> Exhibit | None:
    scores, metrics = ObjectScores(result.outcomes), result.metrics
    rows = [
        {"class": name, **{tally: int(scores.tally(tally, name).sum()) for tally in ("true", "found")}}
        | {"count_error": error.value, "low": error.low, "high": error.high, "error_of_mean": error.chance}
        | {"exact_counts": exact.value, "exact_by_mean": exact.chance}
        for name in scores.classes
        if (error := metrics.get(f"count_error.{name}")) and (exact := metrics.get(f"exact_counts.{name}"))
    ]
    caption = (
        "The count error is the sum of the held-out samples' errors over the sum of their true counts. It "
        "and the share of samples counted exactly each stand beside that of always giving the training mean."
    )
    return Exhibit("counts", "Counts by class", pd.DataFrame(rows), caption, headline=True) if rows else None
