"""Holte's (1993) OneR: the best set of rules on a single feature."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.utils import Tags

from morphotex.columns import Columns
from morphotex.jit import kernel
from morphotex.learners.binning import MISSING, Sorted, category_counts, midpoints, sort_features
from morphotex.learners.conditions import bins_condition
from morphotex.learners.rules import Rule, RuleClassifier, class_weights
from morphotex.parameters import Count


@dataclass(eq=False, repr=False)
class OneRClassifier(RuleClassifier):
    """Give each value or interval of a feature its majority class, and keep the feature that errs least.

    "Missing" is a value like any other. A value equal to a cut goes in the upper interval.

    Parameters
    ----------
    min_bucket : int
        The rows of its majority class that an interval needs before the next may begin.
    balanced : bool
        Every class counts the same, whatever its size.
    """

    closed_below = True
    keeps_rows = False

    min_bucket: Count = 6
    balanced: bool = True

    def _find_rules(self, X: np.ndarray, y: np.ndarray, columns: Columns) -> Iterator[Rule]:
        ranked, nominal = sort_features(X), category_counts(columns) > 0
        answers = one_feature_answers(
            ranked, nominal, y, np.ones(len(y), dtype=bool), self.min_bucket, self.balanced
        )
        right = (answers == y) @ self.class_weights_[y]
        self.feature_ = feature = int(right.round(6).argmax())
        present = ranked.present[feature]
        values, labels = ranked.values[feature, :present], answers[feature, ranked.order[feature]]
        changes = np.flatnonzero(np.diff(values if nominal[feature] else labels[:present])) + 1
        cuts = midpoints(values[changes - 1], values[changes])
        for interval, place in enumerate([0, *changes] if present else []):
            code = int(values[place]) if nominal[feature] else interval
            yield Rule((bins_condition(feature, code, code, cuts, nominal[feature]),), int(labels[place]))
        if present < len(y):
            yield Rule((bins_condition(feature, MISSING, MISSING, cuts, False),), int(labels[-1]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


def one_feature_answers(
    ranked: Sorted, nominal: np.ndarray, y: np.ndarray, training: np.ndarray, min_bucket: int, balanced: bool
) -> np.ndarray:
    """Return the (features, rows) classes that OneR gives when fitted on each feature's ``training`` rows."""
    sizes = np.bincount(y[training])
    weights = class_weights(y[training], balanced)
    answers = np.empty(ranked.order.shape, dtype=np.int32)
    # A class smaller than the bucket could otherwise never close an interval.
    buckets = np.minimum(min_bucket, sizes)
    usual = int((sizes * weights).round(6).argmax())
    _answer(*ranked, nominal, np.where(training, y, -1), weights, buckets, usual, answers)
    return answers


@kernel
def _majority(counts: np.ndarray, weights: np.ndarray, usual: int) -> int:
    best, most = usual, 0.0
    for label in range(len(counts)):
        if counts[label] * weights[label] > most + 1e-9:
            best, most = label, counts[label] * weights[label]
    return best


@kernel
def _answer(
    order: np.ndarray,
    values: np.ndarray,
    present: np.ndarray,
    nominal: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    buckets: np.ndarray,
    usual: int,
    answers: np.ndarray,
) -> None:
    """Sweep each feature upwards. Rows whose label is -1 get an answer but have no say."""
    rows = order.shape[1]
    interval, tied = np.zeros(len(weights), np.int64), np.zeros(len(weights), np.int64)
    for feature in range(len(order)):
        interval[:] = 0
        answered, place, last_value, majority = 0, 0, 0.0, -1
        while place < rows:
            start, value = place, values[feature, place]
            tied[:] = 0
            while place < rows and values[feature, place] == value:
                if labels[order[feature, place]] >= 0:
                    tied[labels[order[feature, place]]] += 1
                place += 1
            own = _majority(tied, weights, -1)
            if nominal[feature] or start >= present[feature]:
                for other in range(start, place):
                    answers[feature, order[feature, other]] = own if own >= 0 else usual
            elif own >= 0:
                if majority >= 0 and own != majority and interval[majority] >= buckets[majority]:
                    while answered < start and values[feature, answered] < last_value / 2 + value / 2:
                        answers[feature, order[feature, answered]] = majority
                        answered += 1
                    interval[:] = 0
                for label in range(len(tied)):
                    interval[label] += tied[label]
                majority, last_value = _majority(interval, weights, usual), value
        for other in range(answered, 0 if nominal[feature] else present[feature]):
            answers[feature, order[feature, other]] = majority if majority >= 0 else usual
