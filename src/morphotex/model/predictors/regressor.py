"""A regressor behind its feature pipeline, which answers with a number or a grade and an interval."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.targets import Grades, Target
from morphotex.errors import ConfigError, InputError
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.features import Features
from morphotex.folds import inner_splits
from morphotex.learners.base import HeldOut, Holdout, fit_with_metadata
from morphotex.learners.disclosure import keeps_rows
from morphotex.learners.regressor import Regressor, holdout_numbers
from morphotex.model.conformal import error_range
from morphotex.model.feature_pipeline import FeaturePipeline
from morphotex.model.prediction import Prediction
from morphotex.model.predictors.features import UNLIKE, FeaturePredictor

_INNER_FOLDS = 5
#: The ends of an interval are placed well enough by this many errors.
_ENOUGH_ROWS = 500
#: Numbers that differ by less than this share of their interval's width amount to the same.
_SAME = 0.25


class NumberPredictor(FeaturePredictor):
    """Gives a number, and an interval that holds the true one with the probability ``coverage_``.

    Attributes
    ----------
    centre_ : float
        The mean of the training numbers.
    errors_ : tuple of float
        What is added to a score for the ends of its interval.
    floor_ : float or None
        0 if no training number is negative; then no answer is.
    """

    for_columns = "regressor", "rbf_network"

    def prepare(self, extractor: Extractor, dataset: Dataset) -> None:
        estimator = FeaturePipeline(self.recipe, self.catalog).estimator()
        if hasattr(estimator, "predict_proba") or not hasattr(estimator, "predict"):
            raise ConfigError(f"regressor={self.recipe.chain('regressor')[0].name} must predict numbers.")
        super().prepare(extractor, dataset)

    def holdout(self, inputs: Features, target: Target, groups: np.ndarray, test: Features | None) -> Holdout:
        """Fit ``pipeline_``, and return the regressor's input."""
        self.pipeline_ = FeaturePipeline(self.recipe, self.catalog)
        return replace(self.pipeline_.fit(inputs, target, groups, test), y=target.numbers())

    def fit_estimator(self, inputs: Features, target: Target, groups: np.ndarray) -> HeldOut:
        if len(set(groups)) < 2:
            raise InputError(
                "A training part has only one independent sample or group, so the errors of new ones "
                "cannot be estimated. Add samples from other patients or sources."
            )
        data = self.holdout(inputs, target, groups, None)
        self.centre_, self.floor_ = float(data.y.mean()), 0.0 if data.y.min() >= 0 else None
        estimator = self.pipeline_.estimator()
        self.regressor_ = fit_with_metadata(estimator, data.X, data.y, data.groups, data.columns)
        held_out = self.regressor_.held_out() if isinstance(self.regressor_, Regressor) else None
        # A selector has seen the labels, so rows that it was fitted on would look too easy.
        if held_out and not self.recipe.stage("select"):
            return held_out
        scores, rows = map(np.concatenate, zip(*self._inner_folds(inputs, target, groups, data), strict=True))
        return scores, rows

    def _inner_folds(
        self, inputs: Features, target: Target, groups: np.ndarray, data: Holdout
    ) -> Iterator[HeldOut]:
        answered, other = 0, type(self)(self.recipe, self.catalog)
        for train, test in inner_splits(np.zeros(len(groups)), groups, _INNER_FOLDS, self.recipe.seed):
            if self.recipe.stage("select"):
                part = other.holdout(inputs[train], target[train], groups[train], inputs[test])
            else:
                part = Holdout(data.X[train], data.y[train], data.groups[train], data.columns, data.X[test])
            yield holdout_numbers(self.pipeline_.estimator(), part), test
            if (answered := answered + len(test)) >= _ENOUGH_ROWS:
                return

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return np.ravel(self.regressor_.predict(X)).astype(np.float64)

    def calibrate(self, scores: np.ndarray, truth: Target, target: Target, groups: np.ndarray) -> None:
        self.coverage_ = float(self.recipe.task.params.get("coverage", 0.9))
        self.errors_ = error_range(truth.numbers() - scores, groups, self.coverage_)

    def fused(self, weights: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.centre_ + weights[0] * (first - self.centre_) + weights[1] * (second - self.centre_)

    def losses(self, scores: np.ndarray, truth: Target) -> np.ndarray:
        squares = np.square(truth.numbers() - scores)
        variance = squares.mean() + np.finfo(float).tiny
        return (squares / variance + np.log(variance)) / 2

    def merits(self, scores: np.ndarray, truth: Target) -> np.ndarray:
        return -np.abs(truth.numbers() - scores)

    def support(self, scores: np.ndarray) -> np.ndarray:
        return scores if scores[0] >= self.centre_ else -scores

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Return three rows: the answers, and the low and high ends of their intervals."""
        numbers = scores + np.array([0, *self.errors_])[:, None]
        return numbers if self.floor_ is None else np.maximum(numbers, self.floor_)

    def named(self, decided: np.ndarray) -> np.ndarray:
        """Return what `decide` gave as labels are written."""
        return decided

    def answers(self, X: np.ndarray, scores: np.ndarray) -> list[Prediction]:
        interval = f"{100 * self.coverage_:g}% prediction interval"
        return [
            Prediction(
                predicted=predicted,
                details={"low": low, "high": high, "coverage": self.coverage_},
                remark=f"{interval} {self.spelled(low)} to {self.spelled(high)}",
            )
            for predicted, low, high in self.named(self.decide(scores)).T.tolist()
        ]

    def spelled(self, label: Any) -> str:
        """Write a number with the decimals that the width of its interval deserves."""
        width = self.errors_[1] - self.errors_[0] or 1
        return f"{label:.{max(0, 2 - int(np.floor(np.log10(width))))}f}"

    def agree(self, first: Prediction, second: Prediction) -> bool:
        gap = abs(cast(float, first.predicted) - cast(float, second.predicted))
        return gap <= _SAME * (self.errors_[1] - self.errors_[0])

    def learn_novelty(self, inputs: Features, target: Target, groups: np.ndarray) -> None:
        self.learn_familiar(inputs, np.zeros(len(groups), np.intp), groups, _one_class)

    def doubts(self, observed: Sequence[Any], answers: Sequence[Prediction]) -> list[str | None]:
        if self.novelty_ is None:
            return super().doubts(observed, answers)
        return [f"{UNLIKE}." if flag else None for flag in self.unfamiliar(observed, _one_class(observed))]

    def keeps_rows(self) -> bool:
        return keeps_rows(self.regressor_)

    def summary(self) -> dict[str, float]:
        numbers = self.regressor_.summary() if isinstance(self.regressor_, Regressor) else {}
        return numbers | super().summary() | {"interval_width": self.errors_[1] - self.errors_[0]}


class GradePredictor(NumberPredictor):
    """Regresses on the places of ``grades_``, and cuts the scores at ``cuts_``.

    The cuts give held-out training samples each grade as often as it occurs. Rounding would seldom give the
    lowest and highest, because a regressor draws its answers towards the mean.
    """

    def calibrate(self, scores: np.ndarray, truth: Target, target: Target, groups: np.ndarray) -> None:
        super().calibrate(scores, truth, target, groups)
        self.grades_ = list(cast(Grades, target).grades)
        counts = np.bincount(target.numbers().astype(int), minlength=len(self.grades_))
        below = counts.cumsum()[:-1] / counts.sum()
        self.cuts_ = np.select([below == 0, below == 1], [-np.inf, np.inf], np.quantile(scores, below))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        places, (low, high) = np.searchsorted(self.cuts_, scores), self.errors_
        ends = np.minimum(np.ceil(scores + low), places), np.maximum(np.floor(scores + high), places)
        return np.clip([places, *ends], 0, len(self.grades_) - 1).astype(int)

    def named(self, decided: np.ndarray) -> np.ndarray:
        return np.array(self.grades_)[decided]

    def spelled(self, label: Any) -> str:
        return str(label)

    def agree(self, first: Prediction, second: Prediction) -> bool:
        return first.predicted == second.predicted


def _one_class(samples: Any) -> np.ndarray:
    return np.ones((len(samples), 1))
