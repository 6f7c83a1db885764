"""What classification asks of its data, and what it measures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, cast

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.config.recipe import IMAGE_GROUPS
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.regions.samples import as_region_samples
from morphotex.data.tables.readers import classes_called
from morphotex.data.targets import Classes
from morphotex.errors import ConfigError, InputError, abridge, suggest
from morphotex.extraction.memory import MemoryCache
from morphotex.io.tables.cells import match_names
from morphotex.learners.base import holdout_scores
from morphotex.model.feature_pipeline import FeaturePipeline
from morphotex.model.model import Model
from morphotex.model.predictors.classifier import ClassPredictor
from morphotex.model.prevalence import Prevalence, class_shares
from morphotex.study.result import Exhibit, Result
from morphotex.study.task import Part, Task
from morphotex.tasks.classify.importance import Detail, importance_exhibits, permutation_losses
from morphotex.tasks.classify.labels import doubtful_labels
from morphotex.tasks.classify.presentation import ClassPresentation
from morphotex.tasks.classify.scores import ClassScores

MOST_CLASSES = 200


@dataclass
class Classification(Task):
    """``sensitivity`` sets the operating point for the ``positive`` class."""

    sensitivity: Annotated[float, Field(gt=0, le=1)] | None = None
    importance: Detail = "blocks"
    #: Where the data has masks, use them instead of an experiment's segmenter.
    prefer_masks: bool = False
    #: The class shares at which probabilities are stated; by default those of the training data.
    prevalence: Prevalence = None

    stage_groups = (*IMAGE_GROUPS, "pool", "clean", "select", "classifier")
    neutral = ("importance", "prevalence")
    target, predictor, scores, presentation = Classes, ClassPredictor, ClassScores, ClassPresentation

    def arrange(self, dataset: Dataset, model: Model | None = None) -> Dataset:
        if any(sample.boxes for sample in dataset.samples):
            dataset = as_region_samples(dataset)
        if model:
            return _with_classes_of(model, dataset)
        if len(classes := dataset.classes) > MOST_CLASSES:
            raise InputError(
                f"'{dataset.root}' has {len(classes)} classes, and the limit is {MOST_CLASSES}. "
                "Check that its folders, or its label column, name classes and not single cases."
            )
        if self.positive is not None and self.positive not in classes:
            raise InputError(
                f"--positive '{self.positive}' is not a class. {suggest(self.positive, classes)}"
            )
        if self.sensitivity is not None and self.positive is None:
            raise ConfigError("task.sensitivity needs to know which class to find. Add --positive CLASS.")
        if self.prevalence is not None:
            class_shares(Classes.of(dataset.samples), self.prevalence, self.positive)
        return dataset

    def outcomes(self, predictor: ClassPredictor, part: Part) -> pd.DataFrame:
        probabilities = predictor.scores(part.inputs)
        stated = predictor.stated(probabilities)
        columns = {f"p_{name}": stated[:, k] for k, name in enumerate(predictor.classes_)}
        return pd.DataFrame({"label": part.target.y, "predicted": predictor.decide(probabilities)} | columns)

    def spell_calls(self, dataset: Dataset, model: Model | None = None) -> dict[str, str]:
        return classes_called(dataset, model.predictor.classes_ if model else list(dataset.classes))

    def called(self, outcomes: pd.DataFrame, calls: np.ndarray) -> pd.DataFrame:
        # A class that was left out of the study is still a call, and a wrong one.
        classes = dict.fromkeys([*ClassScores(outcomes).classes, *np.unique(calls)])
        return outcomes.assign(predicted=calls, **{f"p_{name}": 1.0 * (calls == name) for name in classes})

    def inner_score(self, predictor: ClassPredictor, train: Part, test: Part, memory: MemoryCache) -> float:
        """Trials share the stages in front of the classifier, and skip calibration, which changes no rank."""
        pipeline = FeaturePipeline(predictor.recipe, predictor.catalog)
        truth = memory.remember("truth", lambda: np.searchsorted(train.target.classes(), test.target.y))
        holdout = memory.remember(pipeline.key(), lambda: pipeline.fit(*train, test.inputs))
        scores, sizes = holdout_scores(pipeline.estimator(), holdout), np.bincount(truth)
        weights = 1 / (sizes[truth] * np.count_nonzero(sizes))
        return np.nan if np.isnan(scores).any() else float(weights @ (scores.argmax(axis=1) == truth))

    def inspect(self, predictor: ClassPredictor, test: Part) -> dict[str, Any]:
        losses = permutation_losses(predictor, test, self.importance)
        return {"selected": predictor.selected_features(), "importance": losses}

    def review(self, result: Result) -> list[Finding | Exhibit]:
        return [*(_training_notes(result) if result.is_study else ()), *doubtful_labels(result)]


def _with_classes_of(model: Model, dataset: Dataset) -> Dataset:
    """Spell the classes as the model does."""
    known = match_names(dataset.classes, model.predictor.classes_)
    if unknown := [name for name in dataset.classes if name not in known]:
        raise InputError(
            f"'{dataset.root}' has the class '{unknown[0]}', which the model does not know. "
            f"Rename or remove it; the model's classes are {abridge(model.predictor.classes_, 20)}."
        )
    return dataset.with_samples(replace(s, label=known.get(s.label, s.label)) for s in dataset.samples)


def _training_notes(result: Result) -> Iterator[Finding | Exhibit]:
    predictor = cast(ClassPredictor, result.model.predictor)
    yield from importance_exhibits(result, [fold.notes["importance"] for fold in result.folds])
    final, counts = (
        predictor.selected_features(),
        Counter(n for fold in result.folds for n in fold.notes["selected"]),
    )
    counts.update(dict.fromkeys(final, 0))
    if rows := [(name, count, name in final) for name, count in counts.most_common()]:
        table = pd.DataFrame(rows, columns=["feature", "folds", "in final model"])
        caption = (
            f"In how many of the {len(result.folds)} folds each feature was chosen, from training rows alone."
        )
        yield Exhibit("selection", "Selected features", table, caption)
    if rules := predictor.rules():
        yield Exhibit("rules", "Rules", pd.DataFrame({"rule": rules}), "Of the final model.")
    if removed := tuple(result.dataset.samples[row].id for row in predictor.removed_):
        message = (
            f"The final model was fitted without {len(removed)} samples that lie among another class. "
            "They were still scored. Check their labels."
        )
        yield Finding("outlier", message, removed)
