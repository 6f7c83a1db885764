"""The head of a classification model: front, classifier and the rule that turns probabilities to a label."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from morphotex.learners.base import Classifier, Holdout, fit_told
from morphotex.model.calibration import ENOUGH_ROWS, calibrated, held_out_probabilities, temperature
from morphotex.model.features import Described, FeatureStore
from morphotex.model.front import Front, build_classifier
from morphotex.model.head import Head
from morphotex.model.imaging import Imaging, describe
from morphotex.model.prediction import Prediction, doubted
from morphotex.model.recipe import Recipe
from morphotex.model.segmentation import scene_doubt
from morphotex.model.source import Source


class _Observed(list[np.ndarray]):
    """An image's descriptor outputs, and any reason to distrust the mask that they were measured in."""

    def __init__(self, outputs: Iterable[np.ndarray], doubt: str | None) -> None:
        super().__init__(outputs)
        self.doubt = doubt


class ClassifierHead(Head):
    """Gives each class's probability and a label.

    The label is the most probable class. With a wanted ``sensitivity`` it is ``positive`` whenever that
    class's probability reaches ``threshold_``, and otherwise the most probable of the others. A classifier
    that is not ``calibrated`` by itself has its probabilities tempered by ``temperature_``.
    """

    def __init__(self, positive: str | None = None, sensitivity: float | None = None) -> None:
        self.positive = positive
        self.sensitivity = sensitivity

    def learn(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> Self:
        """Fit every learned stage on ``rows`` alone."""
        self.classes_: list[str] = np.unique(store.dataset.labels[rows]).tolist()
        self.front_, data, self.removed_ = Front.learn(store, recipe, rows, rows[:0])
        labels = np.array(self.classes_)[data.y]
        self.classifier_ = fit_told(
            build_classifier(store, recipe), data.X, labels, data.groups, data.columns
        )
        self._calibrate(store, recipe, rows, data)
        return self

    def probabilities(self, described: Sequence[Described]) -> np.ndarray:
        """Return the (samples, classes) probabilities."""
        return self.probabilities_of(self.front_.transform(described))

    def probabilities_of(self, X: np.ndarray) -> np.ndarray:
        """Return the probabilities for what the front gave."""
        return calibrated(self.classifier_.predict_proba(X).astype(np.float64), self.temperature_)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the label of each row of probabilities."""
        ranks = probabilities.copy()
        if self.threshold_ is not None:
            positive = self.classes_.index(str(self.positive))
            ranks[:, positive] = np.where(probabilities[:, positive] >= self.threshold_, np.inf, -np.inf)
        return np.array(self.classes_)[ranks.argmax(axis=1)]

    def observe(self, imaging: Imaging, source: Source) -> list[np.ndarray]:
        scene = imaging.scene(source)
        return _Observed((describe(each, scene) for each in imaging.descriptors), scene_doubt(imaging, scene))

    def answer(self, observed: Sequence[Any]) -> list[Prediction]:
        outputs = zip(self.front_.learned_, zip(*observed, strict=True), strict=True)
        described: list[Any] = [output if learned else np.array(output) for learned, output in outputs]
        X = self.front_.transform(described)
        probabilities = self.probabilities_of(X)
        labels = self.decide(probabilities).tolist()
        details: list[dict[str, Any]] = [{} for _ in observed]
        if hasattr(self.classifier_, "deciding_rules"):
            reasons = map(self._reason, self.classifier_.deciding_rules(X), labels, probabilities)
            details = [{"rule": reason} for reason in reasons]
        doubts = [getattr(outputs, "doubt", None) for outputs in observed]
        if hasattr(self.classifier_, "abstentions"):
            doubts = [
                doubt or why for doubt, why in zip(doubts, self.classifier_.abstentions(X), strict=True)
            ]
        by_class = (dict(zip(self.classes_, row, strict=True)) for row in probabilities.tolist())
        return [
            doubted(Prediction(predicted=label, probabilities=shares, details=detail), doubt)
            for label, shares, detail, doubt in zip(labels, by_class, details, doubts, strict=True)
        ]

    def rules(self) -> list[str]:
        return self.classifier_.rules() if hasattr(self.classifier_, "rules") else []

    def summary(self) -> dict[str, float]:
        numbers = self.classifier_.summary() if isinstance(self.classifier_, Classifier) else {}
        return numbers | ({} if self.threshold_ is None else {"threshold": self.threshold_})

    def _calibrate(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray, data: Holdout) -> None:
        """Set the temperature and the threshold on rows that are held out in turn."""
        self.temperature_, self.threshold_ = 1.0, None
        is_calibrated = getattr(self.classifier_, "calibrated", False)
        if is_calibrated and self.sensitivity is None:
            return
        # A threshold is a far quantile, so it needs every row, and models nearly as good as the final one.
        effort = (3, ENOUGH_ROWS) if self.sensitivity is None else (5, np.inf)
        probabilities, truth = held_out_probabilities(store, recipe, rows, data, *effort)
        if not is_calibrated:
            balanced = getattr(self.classifier_, "balanced", False)
            self.temperature_ = temperature(probabilities, truth, balanced=balanced)
        if self.sensitivity is not None:
            positive = self.classes_.index(str(self.positive))
            cases = calibrated(probabilities, self.temperature_)[truth == positive, positive]
            self.threshold_ = (
                float(np.quantile(cases, 1 - self.sensitivity, method="lower")) if len(cases) else 0.0
            )

    def _reason(self, rule: str, label: str, probabilities: np.ndarray) -> str:
        """Return the deciding rule, unless the threshold has overruled it."""
        if label == self.classes_[probabilities.argmax()]:
            return rule
        side = "reaches" if label == self.positive else "is below"
        cause = f"The probability of {self.positive} {side} the threshold {self.threshold_:.3g}"
        return f"{cause}, which overrules: {rule}"
