"""What classification asks of its data, and what it measures."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, cast

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.config.recipe import IMAGE_GROUPS
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.scales import evident_order
from morphotex.data.tables.readers import classes_called
from morphotex.data.targets import Classes
from morphotex.errors import ConfigError, InputError, suggest
from morphotex.extraction.memory import MemoryCache
from morphotex.learners.base import holdout_scores
from morphotex.model.feature_pipeline import FeaturePipeline
from morphotex.model.model import Model
from morphotex.model.predictors.classifier import ClassPredictor
from morphotex.model.prevalence import Prevalence, class_shares
from morphotex.study.metric import Metric
from morphotex.study.result import Exhibit, Result
from morphotex.study.task import Part
from morphotex.tasks.classify.agreement import cohen_kappa
from morphotex.tasks.classify.labels import doubtful_labels
from morphotex.tasks.classify.presentation import ClassPresentation
from morphotex.tasks.classify.scores import ClassScores
from morphotex.tasks.features import FeatureTask, refuse_measurements, spelled_as

MOST_CLASSES = 200
_FEWEST_GRADES = 4


@dataclass
class Classification(FeatureTask):
    """``sensitivity`` sets the operating point for the ``positive`` class."""

    sensitivity: Annotated[float, Field(gt=0, le=1)] | None = None
    #: The class shares at which probabilities are stated; by default those of the training data.
    prevalence: Prevalence = None

    stage_groups = (*IMAGE_GROUPS, "pool", "clean", "select", "classifier")
    loss = "the probability of the true class falls"
    neutral = ("importance", "prevalence")
    target, predictor, scores, presentation = Classes, ClassPredictor, ClassScores, ClassPresentation

    def arrange(self, dataset: Dataset, model: Model | None = None) -> Dataset:
        dataset = super().arrange(dataset, model)
        if model:
            return spelled_as(model.predictor.classes_, dataset)
        refuse_measurements(dataset)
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
        if len(classes) >= _FEWEST_GRADES and evident_order(classes):
            message = (
                "The classes are numbered, but their order is not used. If it means something, add "
                "task=grade; if they are amounts, task=regress."
            )
            return dataset.noting(Finding("note", message))
        return dataset

    def outcomes(self, predictor: ClassPredictor, part: Part) -> pd.DataFrame:
        probabilities = predictor.scores(part.inputs)
        stated = predictor.stated(probabilities)
        columns = {f"p_{name}": stated[:, k] for k, name in enumerate(predictor.classes_)}
        return pd.DataFrame({"label": part.target.y, "predicted": predictor.decide(probabilities)} | columns)

    def spell_calls(self, dataset: Dataset, model: Model | None = None) -> dict[str, str]:
        classes = model.predictor.classes_ if model else list(dataset.classes)
        return classes_called(dataset, classes, dataset.options.omit)

    def called(self, predictor: Any, outcomes: pd.DataFrame, calls: np.ndarray) -> pd.DataFrame:
        # A class that was left out of the study is still a call, and a wrong one.
        classes = dict.fromkeys([*ClassScores(outcomes).classes, *np.unique(calls)])
        return outcomes.assign(predicted=calls, **{f"p_{name}": 1.0 * (calls == name) for name in classes})

    def agreement(self, outcomes: pd.DataFrame, called: pd.DataFrame) -> dict[str, Metric]:
        first, second = (each["predicted"].to_numpy(str) for each in (outcomes, called))
        return {"kappa": cohen_kappa(first, second, outcomes["group"])}

    def pooled(self, predictor: ClassPredictor, outcomes: pd.DataFrame) -> pd.DataFrame:
        groups = outcomes.groupby("group")
        means = groups[[f"p_{name}" for name in predictor.classes_]].mean()
        predicted = predictor.decide(predictor.unstated(means.to_numpy()))
        return means.assign(label=groups["label"].first(), predicted=predicted).reset_index()

    def inner_score(
        self, predictor: ClassPredictor, train: Part, test: Part, memory: MemoryCache
    ) -> np.ndarray:
        """Trials share the stages in front of the classifier, and skip calibration, which changes no rank."""
        pipeline = FeaturePipeline(predictor.recipe, predictor.catalog)
        truth = memory.remember("truth", lambda: np.searchsorted(train.target.classes(), test.target.y))
        holdout = memory.remember(pipeline.key(), lambda: pipeline.fit(*train, test.inputs))
        scores, sizes = holdout_scores(pipeline.estimator(), holdout), np.bincount(truth)
        weights = len(truth) / (sizes[truth] * np.count_nonzero(sizes))
        return np.where(np.isnan(scores).any(axis=1), np.nan, weights * (scores.argmax(axis=1) == truth))

    def review(self, result: Result) -> list[Finding | Exhibit]:
        return [
            *super().review(result),
            *(_training_notes(result) if result.is_study else ()),
            *doubtful_labels(result),
        ]


def _training_notes(result: Result) -> Iterator[Finding | Exhibit]:
    predictor = cast(ClassPredictor, result.model.predictor)
    if rules := predictor.rules():
        yield Exhibit("rules", "Rules", pd.DataFrame({"rule": rules}), "Of the final model.")
    if removed := tuple(result.dataset.samples[row].id for row in predictor.removed_):
        message = (
            f"The final model was fitted without {len(removed)} samples that lie among another class. "
            "They were still scored. Check their labels."
        )
        yield Finding("outlier", message, removed)
