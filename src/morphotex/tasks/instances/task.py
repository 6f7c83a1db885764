"""What the chain asks of its data, and what it measures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.targets import Instances
from morphotex.detection.boxes import as_boxes
from morphotex.errors import ConfigError, InputError, abridge, count, suggest
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.memory import MemoryCache
from morphotex.extraction.objects import examples, learns_from_found, true_objects
from morphotex.io.annotations.entries import UNNAMED
from morphotex.io.tables.cells import match_names
from morphotex.model.model import Model
from morphotex.model.predictors.instances import ObjectPredictor, images_of
from morphotex.study.result import Exhibit, Result
from morphotex.study.task import InnerScore, Part, Task
from morphotex.tasks.instances.presentation import ObjectPresentation
from morphotex.tasks.instances.scores import ObjectScores, classifier_tallies, object_tallies, outcome_table
from morphotex.tasks.instances.stages import suited_stages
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
                f"Nothing marks the objects of '{dataset.root}'. Give masks that number them with --masks, "
                "such "
                "as '../masks/{stem}.png', or boxes or points with --regions. With none, use `morphotex "
                "segment`."
            )
        if dataset.covariate_columns:
            raise ConfigError("task=instances learns from the images alone. Leave out --columns.")
        dataset = dataset.with_samples(s for s in dataset.samples if s.mask or not s.unlocated)
        classes = {name for sample in dataset.samples for name, _ in sample.boxes} - {UNNAMED}
        if model:
            return _as_in_training(dataset, classes, model)
        if self.positive and not match_names([self.positive], classes):
            raise InputError(
                f"No object has the class '{self.positive}', which --positive names. "
                f"{suggest(self.positive, classes)}"
            )
        return dataset

    def outcomes(self, predictor: ObjectPredictor, part: Part) -> pd.DataFrame:
        samples = (images_of(part.inputs[[place]]) for place in range(len(part.inputs)))
        calls = _calls_on_true_objects(predictor, images_of(part.inputs))
        return outcome_table(_tallies(predictor, images, calls) for images in samples)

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


def _as_in_training(dataset: Dataset, classes: set[str], model: Model) -> Dataset:
    """Spell the classes as a model does, and show a detector no masks."""
    names: list[str] = model.predictor.names  # type: ignore[attr-defined]
    known = dict.fromkeys(classes, UNNAMED) if names == [UNNAMED] else match_names(classes, names)
    if unknown := sorted(classes - known.keys()):
        raise InputError(
            f"'{dataset.root}' has the class '{unknown[0]}', which the model does not know. Rename it with "
            f"data.classes, or leave it out with data.omit; the model's classes are {abridge(names, 20)}."
        )
    samples = [replace(s, boxes=tuple((known.get(n, n), box) for n, box in s.boxes)) for s in dataset.samples]
    if model.recipe.chain("detector"):
        if not any(top < bottom for sample in samples for _, (top, _, bottom, _) in sample.boxes):
            raise InputError("The model was trained on boxes. Give the test data's with --regions.")
        samples = [replace(sample, mask=None, mask_digest="", other_masks=()) for sample in samples]
    return dataset.with_samples(samples)


def _calls_on_true_objects(predictor: ObjectPredictor, images: LazyImages) -> dict[int, Counter[str]]:
    """Return the classifier's tallies for each image, where the true objects have outlines or boxes."""
    if len(predictor.names) < 2 or learns_from_found(images):
        return {}
    features, classes, rows = examples(images).of(images)
    calls = predictor.classify(features, needed=1)[0]
    return {row: classifier_tallies(calls[rows == row], classes[rows == row]) for row in images.rows}


def _tallies(predictor: ObjectPredictor, images: LazyImages, calls: dict[int, Counter[str]]) -> Counter[str]:
    """Return the tallies of one sample's images together."""
    total = Counter[str]()
    means = {"mean": sum(predictor.mean_counts_.values())}
    means |= {f"mean.{name}": mean for name, mean in predictor.mean_counts_.items() if name != UNNAMED}
    for row, image in zip(images.rows, images, strict=True):
        sample, (found, called, _) = images.dataset.samples[row], predictor.examine(image)
        truth, ignored = true_objects(image, sample), as_boxes(sample.ignored)
        for tallies in (
            object_tallies(found, called, *truth, ignored, image.pixels.shape),
            calls.get(row),
            means,
        ):
            total.update(tallies)
    return total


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
        {
            "class": name,
            "true": int(scores.tally("true", name).sum()),
            "found": int(scores.tally("found", name).sum()),
        }
        | {"count_error": error.value, "low": error.low, "high": error.high, "error_of_mean": error.chance}
        | {"exact_counts": metrics[f"exact_counts.{name}"].value}
        for name in scores.classes
        if (error := metrics.get(f"count_error.{name}"))
    ]
    caption = (
        "The count error is the sum of the held-out samples' errors over the sum of their true counts. "
        "Beside "
        "it stand the error of always giving the training mean, and the share of samples counted exactly."
    )
    return Exhibit("counts", "Counts by class", pd.DataFrame(rows), caption, headline=True) if rows else None
