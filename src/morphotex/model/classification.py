"""The head of a classification model: front, classifier and the rule that turns probabilities to a label."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from morphotex.folds import inner_splits
from morphotex.learners.base import Classifier, Holdout
from morphotex.model.features import Described, FeatureStore
from morphotex.model.front import Front, build_classifier, fit_told
from morphotex.model.head import Head
from morphotex.model.imaging import Imaging, describe
from morphotex.model.prediction import Prediction
from morphotex.model.recipe import Recipe
from morphotex.model.source import Source

_THRESHOLD_FOLDS = 5


class ClassifierHead(Head):
    """Gives each class's probability and a label.

    The label is the most probable class. With a wanted ``sensitivity`` it is ``positive`` whenever that
    class's probability reaches ``threshold_``, and otherwise the most probable of the others.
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
        self.threshold_ = None if self.sensitivity is None else self._threshold(store, recipe, rows)
        return self

    def probabilities(self, described: Sequence[Described]) -> np.ndarray:
        """Return the (samples, classes) probabilities."""
        return self.classifier_.predict_proba(self.front_.transform(described)).astype(np.float64)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the label of each row of probabilities."""
        ranks = probabilities.copy()
        if self.threshold_ is not None:
            positive = self.classes_.index(str(self.positive))
            ranks[:, positive] = np.where(probabilities[:, positive] >= self.threshold_, np.inf, -np.inf)
        return np.array(self.classes_)[ranks.argmax(axis=1)]

    def observe(self, imaging: Imaging, source: Source) -> list[np.ndarray]:
        scene = imaging.scene(source)
        return [describe(descriptor, scene) for descriptor in imaging.descriptors]

    def answer(self, observed: Sequence[Any]) -> list[Prediction]:
        outputs = zip(self.front_.learned_, zip(*observed, strict=True), strict=True)
        described: list[Any] = [output if learned else np.array(output) for learned, output in outputs]
        probabilities = self.probabilities(described)
        details: list[dict[str, Any]] = [{} for _ in observed]
        if hasattr(self.classifier_, "deciding_rules"):
            details = [
                {"rule": rule} for rule in self.classifier_.deciding_rules(self.front_.transform(described))
            ]
        return [
            Prediction(
                predicted=str(label), probabilities=dict(zip(self.classes_, row, strict=True)), details=detail
            )
            for label, row, detail in zip(
                self.decide(probabilities), probabilities.tolist(), details, strict=True
            )
        ]

    def rules(self) -> list[str]:
        return self.classifier_.rules() if hasattr(self.classifier_, "rules") else []

    def summary(self) -> dict[str, float]:
        numbers = self.classifier_.summary() if isinstance(self.classifier_, Classifier) else {}
        return numbers | ({} if self.threshold_ is None else {"threshold": self.threshold_})

    def _threshold(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> float:
        """Return the highest threshold that reaches the wanted sensitivity on rows held out in turn."""
        labels, described = store.dataset.labels[rows], store.described(recipe)
        positive, scores = self.classes_.index(str(self.positive)), [0.0]
        for train, test in inner_splits(labels, store.dataset.groups[rows], _THRESHOLD_FOLDS, recipe.seed):
            if len(cases := rows[test][labels[test] == self.positive]):
                head = ClassifierHead().learn(store, recipe, rows[train])
                scores.extend(head.probabilities([output[cases] for output in described])[:, positive])
        return float(np.quantile(scores[1:] or scores, 1 - float(self.sensitivity or 0), method="lower"))


def holdout_scores(classifier: Any, holdout: Holdout) -> np.ndarray:
    """Return class scores for the held-out rows from any classifier, by its quick way if it has one."""
    if isinstance(classifier, Classifier):
        return classifier.holdout_scores(holdout)
    fitted = fit_told(classifier, holdout.X, holdout.y, holdout.groups, holdout.columns)
    return fitted.predict_proba(holdout.X_test)
