"""A classifier behind its feature pipeline, and the rule that turns its probabilities into a label."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.targets import Target
from morphotex.errors import ConfigError
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.features import Features
from morphotex.folds import inner_splits
from morphotex.learners.balance import row_weights
from morphotex.learners.base import (
    Abstaining,
    Classifier,
    HeldOut,
    Holdout,
    KernelModel,
    RuleModel,
    fit_with_metadata,
)
from morphotex.learners.disclosure import keeps_rows
from morphotex.model.calibration import calibrated, fit_correction, log_odds, product, shifted, temperature
from morphotex.model.feature_pipeline import FeaturePipeline
from morphotex.model.prediction import Prediction, doubted
from morphotex.model.predictors.features import UNLIKE, FeaturePredictor, Observed
from morphotex.model.prevalence import UNADJUSTED, class_shares

#: A temperature is fitted well enough on this many rows of each class.
_ENOUGH_ROWS = 100


class ClassPredictor(FeaturePredictor):
    """Gives each class's probability and a label.

    Its scores are the classifier's probabilities, tempered by ``temperature_`` unless it is ``calibrated``.
    They decide the label: the most probable class, or with a wanted ``task.sensitivity``, ``positive_``
    whenever its probability reaches ``threshold_``. Answers give them as `stated`: corrected by ``slope_``
    and ``biases_``, at the class shares ``prevalence_``. If that is ``None`` they are not adjusted.
    """

    for_columns = "classifier", "rbf_network"

    def prepare(self, extractor: Extractor, dataset: Dataset) -> None:
        if not hasattr(FeaturePipeline(self.recipe, self.catalog).estimator(), "predict_proba"):
            raise ConfigError(
                f"classifier={self.recipe.chain('classifier')[0].name} must have predict_proba."
            )
        super().prepare(extractor, dataset)

    def fit_estimator(self, inputs: Features, target: Target, groups: np.ndarray) -> HeldOut:
        self.classes_, self.positive_ = target.classes(), self.recipe.task.params.get("positive")
        self.pipeline_ = FeaturePipeline(self.recipe, self.catalog)
        data = self.pipeline_.fit(inputs, target, groups)
        self.removed_ = inputs.rows[~self.pipeline_.kept]
        labels = np.array(self.classes_)[data.y]
        self.classifier_ = fit_with_metadata(
            self.pipeline_.estimator(), data.X, labels, data.groups, data.columns
        )
        return self._fit_temperature(inputs, target, groups, data)

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return calibrated(self.classifier_.predict_proba(X).astype(np.float64), self.temperature_)

    def calibrate(self, scores: np.ndarray, truth: Target, target: Target, groups: np.ndarray) -> None:
        y, self.threshold_ = np.searchsorted(self.classes_, truth.y), None
        if (sensitivity := self.recipe.task.params.get("sensitivity")) is not None:
            positive = self.classes_.index(self.positive_)
            cases = scores[y == positive, positive]
            self.threshold_ = (
                float(np.quantile(cases, 1 - sensitivity, method="lower")) if len(cases) else 0.0
            )
        self.slope_, self.biases_ = fit_correction(scores, y, class_shares(target))
        wanted = self.recipe.task.params.get("prevalence")
        self.prevalence_ = None if wanted == UNADJUSTED else class_shares(target, wanted, self.positive_)

    def fused(self, weights: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return product((first, second), weights)

    def losses(self, scores: np.ndarray, truth: Target) -> np.ndarray:
        y = np.searchsorted(self.classes_, truth.y)
        return -np.log(scores[np.arange(len(y)), y] + 1e-12) * row_weights(y)

    def support(self, scores: np.ndarray) -> np.ndarray:
        return log_odds(scores, self.classes_.index(self.decide(scores[:1])[0]))

    def expect(self, population: Target) -> None:
        # A fold that is tested on more cases was trained on fewer. Its own shares would lower a pooled AUC.
        if self.prevalence_ is not None and population.classes() == self.classes_:
            self.prevalence_ = class_shares(population)

    def learn_novelty(self, inputs: Features, target: Target, groups: np.ndarray) -> None:
        self.learn_familiar(inputs, target.codes(), groups, lambda scores: self._evened(self.stated(scores)))

    def doubts(self, observed: Sequence[Any], answers: Sequence[Prediction]) -> list[str | None]:
        if self.novelty_ is None:
            return super().doubts(observed, answers)
        evened = self._evened(np.array([list(answer.probabilities.values()) for answer in answers]))
        flags, likeliest = self.unfamiliar(observed, evened), np.array(self.classes_)[evened.argmax(axis=1)]
        return [f"{UNLIKE} of {name}." if flag else None for flag, name in zip(flags, likeliest, strict=True)]

    def merits(self, scores: np.ndarray, truth: Target) -> np.ndarray:
        return scores[np.arange(len(scores)), np.searchsorted(self.classes_, truth.y)]

    def stated(self, probabilities: np.ndarray) -> np.ndarray:
        """Return scores as probabilities at the model's prevalence."""
        if self.prevalence_ is None:
            return probabilities
        return shifted(probabilities, self.biases_ + np.log(self.prevalence_), self.slope_)

    def unstated(self, stated: np.ndarray) -> np.ndarray:
        """Return the scores that are `stated` so."""
        if self.prevalence_ is None:
            return stated
        return shifted(stated, -(self.biases_ + np.log(self.prevalence_)) / self.slope_, 1 / self.slope_)

    def thresholds(self) -> np.ndarray:
        """Return each class's threshold. The label's `stated` probability is the highest multiple of one."""
        return self.stated(np.full((1, len(self.classes_)), 1 / len(self.classes_)))[0]

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the label of each row of scores."""
        ranks = probabilities.copy()
        if self.threshold_ is not None:
            positive = self.classes_.index(self.positive_)
            ranks[:, positive] = np.where(probabilities[:, positive] >= self.threshold_, np.inf, -np.inf)
        return np.array(self.classes_)[ranks.argmax(axis=1)]

    def answers(self, X: np.ndarray, scores: np.ndarray) -> list[Prediction]:
        # Beside columns, a rule on the images does not decide.
        is_rules = isinstance(self.classifier_, RuleModel) and self.covariate_model_ is None
        rules = self.classifier_.deciding_rules(X) if is_rules else [None] * len(X)
        labels = self.decide(scores).tolist()
        answers = list(map(self._answer, labels, scores, self.stated(scores).tolist(), rules))
        if isinstance(self.classifier_, Abstaining):
            answers = list(map(doubted, answers, self.classifier_.abstentions(X)))
        return answers

    def nearest(self, observed: Observed) -> Iterator[tuple[int, float]]:
        """Yield a kernel model's training rows with their similarity to one sample, the nearest first."""
        if isinstance(self.classifier_, KernelModel):
            X = self.pipeline_.transform(self.features([observed]))
            (alike,), support = self.classifier_.similarities(X), self.classifier_.support_
            rows = np.setdiff1d(np.arange(support.max() + 1 + len(self.removed_)), self.removed_)[support]
            yield from ((int(rows[n]), float(alike[n])) for n in np.argsort(-alike, kind="stable"))

    def rules(self) -> list[str]:
        return self.classifier_.rules() if isinstance(self.classifier_, RuleModel) else []

    def keeps_rows(self) -> bool:
        return keeps_rows(self.classifier_)

    def summary(self) -> dict[str, float]:
        numbers = self.classifier_.summary() if isinstance(self.classifier_, Classifier) else {}
        numbers |= super().summary()
        if self.threshold_ is None:
            return numbers
        return numbers | {"threshold": self._stated_threshold(np.ones(len(self.classes_)))}

    def _evened(self, stated: np.ndarray) -> np.ndarray:
        """Take the prevalence out of `stated` probabilities, or a rare class would always be in doubt."""
        ratios = stated / self.thresholds()
        return ratios / ratios.sum(axis=1, keepdims=True)

    def _fit_temperature(
        self, features: Features, target: Target, groups: np.ndarray, data: Holdout
    ) -> HeldOut:
        """Set the temperature on training rows that are held out in turn, and return their scores."""
        self.temperature_, has_threshold = 1.0, self.recipe.task.params.get("sensitivity") is not None
        held_out = self.classifier_.held_out() if isinstance(self.classifier_, Classifier) else None
        if held_out is not None and not has_threshold:
            return held_out[0], np.flatnonzero(self.pipeline_.kept)[held_out[1]]
        # A threshold is a far quantile, so it needs every row, and models much like the final one.
        folds, enough = (5, np.inf) if has_threshold else (3, _ENOUGH_ROWS)
        probabilities, rows = self._inner_folds(features, target, groups, data, folds, enough)
        if not getattr(self.classifier_, "calibrated", False):
            balanced = getattr(self.classifier_, "balanced", False)
            self.temperature_ = temperature(probabilities, target.codes()[rows], balanced=balanced)
        return calibrated(probabilities, self.temperature_), rows

    def _inner_folds(
        self, features: Features, target: Target, groups: np.ndarray, data: Holdout, folds: int, enough: float
    ) -> HeldOut:
        """Hold out folds until ``enough`` rows of each class have been answered."""
        y, pipeline = target.codes(), FeaturePipeline(self.recipe, self.catalog)
        probabilities, rows = np.empty((0, len(self.classes_))), np.arange(0)
        for train, test in inner_splits(y, groups, folds, self.recipe.seed):
            if self.recipe.stage("select") or self.recipe.stage("clean"):
                # These stages have seen the labels, so rows that they were fitted on would look too easy.
                part = pipeline.fit(features[train], target[train], groups[train], features[test])
            else:
                part = Holdout(data.X[train], y[train], data.groups[train], data.columns, data.X[test])
            fitted = fit_with_metadata(pipeline.estimator(), part.X, part.y, part.groups, part.columns)
            probabilities = np.vstack([probabilities, fitted.predict_proba(part.X_test)])
            rows = np.append(rows, test)
            if np.bincount(y[rows], minlength=len(self.classes_)).min() >= enough:
                break
        return probabilities, rows

    def _stated_threshold(self, probabilities: np.ndarray) -> float:
        """Return ``threshold_`` as `stated`, when the other classes stand as in these scores."""
        assert self.threshold_ is not None
        positive = np.array(self.classes_) == self.positive_
        others = np.where(positive, 0, probabilities + 1e-300)
        border = np.where(positive, self.threshold_, (1 - self.threshold_) * others / others.sum())
        return self.stated(border[None])[0, positive].item()

    def _answer(self, label: str, deciding: np.ndarray, stated: list[float], rule: str | None) -> Prediction:
        """Name the threshold if the label is not the most probable class, or not that of its rule."""
        shown = dict(zip(self.classes_, stated, strict=True))
        likeliest, overruled = (
            max(shown, key=shown.__getitem__),
            label != self.classes_[int(deciding.argmax())],
        )
        outranked, threshold, cause = shown[label] < shown[likeliest], None, None
        if overruled or (outranked and self.threshold_ is not None and self.positive_ in (label, likeliest)):
            threshold, side = (
                self._stated_threshold(deciding),
                "reaches" if label == self.positive_ else "is below",
            )
            cause = f"The probability of {self.positive_} {side} the threshold {threshold:.3g}"
        elif outranked:
            threshold = self.thresholds()[self.classes_.index(label)].item()
            side = "reaches the" if len(shown) == 2 else "is the highest in proportion to its"
            cause = f"The probability of {label} {side} threshold {threshold:.3g}"
        details: dict[str, Any] = {"threshold": threshold, "decision": cause}
        if rule is not None:
            details["rule"] = f"{cause}, which overrules: {rule}" if overruled else rule
        remark = "; ".join(filter(None, [None if overruled and rule else cause, details.get("rule")]))
        return Prediction(predicted=label, probabilities=shown, details=details, remark=remark)
