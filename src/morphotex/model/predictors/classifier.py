"""A classifier behind its feature pipeline, and the rule that turns its probabilities into a label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.targets import Target
from morphotex.errors import ConfigError
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.features import Features
from morphotex.folds import inner_splits
from morphotex.learners.base import Abstaining, Classifier, Holdout, KernelModel, RuleModel, fit_with_metadata
from morphotex.model.calibration import calibrated, temperature
from morphotex.model.feature_pipeline import FeaturePipeline
from morphotex.model.prediction import Prediction, doubted
from morphotex.model.predictors.base import FeaturePredictor

#: A temperature is fitted well enough on this many rows of each class.
_ENOUGH_ROWS = 100


class ClassPredictor(FeaturePredictor):
    """Gives each class's probability and a label.

    The label is the most probable class. With a wanted ``task.sensitivity`` it is ``positive_`` whenever
    that class's probability reaches ``threshold_``, and otherwise the most probable of the others. A
    classifier that is not ``calibrated`` by itself has its probabilities tempered by ``temperature_``.
    """

    def prepare(self, extractor: Extractor, dataset: Dataset) -> None:
        if not hasattr(FeaturePipeline(self.recipe, self.catalog).estimator(), "predict_proba"):
            raise ConfigError(
                f"classifier={self.recipe.chain('classifier')[0].name} must have predict_proba."
            )
        super().prepare(extractor, dataset)

    def fit(self, inputs: Features, target: Target, groups: np.ndarray) -> Self:
        self.classes_, self.positive_ = target.classes(), self.recipe.task.params.get("positive")
        self.pipeline_ = FeaturePipeline(self.recipe, self.catalog)
        data = self.pipeline_.fit(inputs, target, groups)
        self.removed_ = inputs.rows[~self.pipeline_.kept]
        labels = np.array(self.classes_)[data.y]
        self.classifier_ = fit_with_metadata(
            self.pipeline_.estimator(), data.X, labels, data.groups, data.columns
        )
        self._calibrate(inputs, target, groups, data)
        return self

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """Return the (samples, classes) probabilities for what ``pipeline_`` gave."""
        return calibrated(self.classifier_.predict_proba(X).astype(np.float64), self.temperature_)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the label of each row of probabilities."""
        ranks = probabilities.copy()
        if self.threshold_ is not None:
            positive = self.classes_.index(self.positive_)
            ranks[:, positive] = np.where(probabilities[:, positive] >= self.threshold_, np.inf, -np.inf)
        return np.array(self.classes_)[ranks.argmax(axis=1)]

    def predict_encoded(self, X: np.ndarray) -> list[Prediction]:
        probabilities = self.probabilities(X)
        answers = [
            Prediction(predicted=label, probabilities=dict(zip(self.classes_, row, strict=True)))
            for label, row in zip(self.decide(probabilities).tolist(), probabilities.tolist(), strict=True)
        ]
        if isinstance(self.classifier_, RuleModel):
            answers = list(map(self._with_rule, answers, self.classifier_.deciding_rules(X)))
        if isinstance(self.classifier_, Abstaining):
            answers = list(map(doubted, answers, self.classifier_.abstentions(X)))
        return answers

    def nearest(self, outputs: Sequence[np.ndarray]) -> Iterator[tuple[int, float]]:
        """Yield a kernel model's training rows with their similarity to one sample, the nearest first."""
        if isinstance(self.classifier_, KernelModel):
            X = self.pipeline_.transform(Features.stacked([outputs], self.pipeline_.learned_))
            (alike,), support = self.classifier_.similarities(X), self.classifier_.support_
            rows = np.setdiff1d(np.arange(support.max() + 1 + len(self.removed_)), self.removed_)[support]
            yield from ((int(rows[n]), float(alike[n])) for n in np.argsort(-alike, kind="stable"))

    def rules(self) -> list[str]:
        return self.classifier_.rules() if isinstance(self.classifier_, RuleModel) else []

    def summary(self) -> dict[str, float]:
        numbers = self.classifier_.summary() if isinstance(self.classifier_, Classifier) else {}
        return numbers | ({} if self.threshold_ is None else {"threshold": self.threshold_})

    def _calibrate(self, features: Features, target: Target, groups: np.ndarray, data: Holdout) -> None:
        """Set the temperature and the threshold on training rows that are held out in turn."""
        self.temperature_, self.threshold_ = 1.0, None
        sensitivity = self.recipe.task.params.get("sensitivity")
        is_calibrated = getattr(self.classifier_, "calibrated", False)
        if is_calibrated and sensitivity is None:
            return
        # A threshold is a far quantile, so it needs every row, and models nearly as good as the final one.
        folds, enough = (3, _ENOUGH_ROWS) if sensitivity is None else (5, np.inf)
        y, pipeline = target.codes(), FeaturePipeline(self.recipe, self.catalog)
        probabilities, truth = np.empty((0, len(self.classes_))), y[:0]
        for train, test in inner_splits(y, groups, folds, self.recipe.seed):
            if self.recipe.stage("select") or self.recipe.stage("clean"):
                # These stages have seen the labels, so rows that they were fitted on would look too easy.
                part = pipeline.fit(features[train], target[train], groups[train], features[test])
            else:
                part = Holdout(data.X[train], y[train], data.groups[train], data.columns, data.X[test])
            fitted = fit_with_metadata(pipeline.estimator(), part.X, part.y, part.groups, part.columns)
            probabilities = np.vstack([probabilities, fitted.predict_proba(part.X_test)])
            truth = np.append(truth, y[test])
            if np.bincount(truth, minlength=len(self.classes_)).min() >= enough:
                break
        if not is_calibrated:
            balanced = getattr(self.classifier_, "balanced", False)
            self.temperature_ = temperature(probabilities, truth, balanced=balanced)
        if sensitivity is not None:
            positive = self.classes_.index(self.positive_)
            cases = calibrated(probabilities, self.temperature_)[truth == positive, positive]
            self.threshold_ = (
                float(np.quantile(cases, 1 - sensitivity, method="lower")) if len(cases) else 0.0
            )

    def _with_rule(self, answer: Prediction, rule: str) -> Prediction:
        """Add the deciding rule, and say so if the threshold has overruled it."""
        if answer.predicted != max(answer.probabilities, key=answer.probabilities.__getitem__):
            side = "reaches" if answer.predicted == self.positive_ else "is below"
            cause = f"The probability of {self.positive_} {side} the threshold {self.threshold_:.3g}"
            rule = f"{cause}, which overrules: {rule}"
        return replace(answer, details={"rule": rule}, remark=rule)
