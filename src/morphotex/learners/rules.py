"""What the rule models share: counting, ordering, voting and printing."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import and_
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from morphotex.columns import Columns
from morphotex.learners.balance import row_weights
from morphotex.learners.base import Classifier
from morphotex.learners.conditions import Condition, conditions_met, describe, row_set

_CELLS_AT_ONCE = 2_000_000


def class_weights(y: np.ndarray, balanced: bool) -> np.ndarray:
    """Return the weight of one row of each class."""
    return row_weights(y, balanced)[np.unique(y, return_index=True)[1]]


class Rule(NamedTuple):
    """Conditions that must all hold, and the class that they point to."""

    conditions: tuple[Condition, ...]
    label: int


class RuleClassifier(Classifier):
    """A classifier that is a list of rules. A subclass finds them; they are counted and ordered here.

    A rule's *support* is the share of its class that it matches, and its *confidence* the share of the rows
    that it matches that are of its class. Each rule votes with the smoothed class shares of those rows.
    A row that no rule matches gets the class shares of the training rows like it, or else the prior.

    Attributes
    ----------
    conditions_ : ndarray of shape (conditions, 3)
        The feature and the two bounds of each distinct condition.
    members_ : ndarray of shape (rules, most conditions)
        Each rule's conditions, padded with -1.
    labels_, counts_ : ndarray of shape (rules,) and (rules, classes)
        Each rule's class, and the training rows of each class that it matches.
    """

    raw_features = True
    #: A value equal to a bound belongs to the interval above it.
    closed_below: ClassVar[bool] = False
    balanced: bool

    def _find_rules(self, X: np.ndarray, y: np.ndarray, columns: Columns) -> Iterable[Rule]:
        raise NotImplementedError

    def _redundant(self, rules: list[Rule], confidences: np.ndarray) -> set[int]:
        """Return the rules that add nothing to the others."""
        return set()

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        self.class_sizes_, self.class_weights_ = np.bincount(y), class_weights(y, self.balanced)
        rules = sorted(set(self._find_rules(X, y, columns)))
        conditions = sorted({condition for rule in rules for condition in rule.conditions})
        self.conditions_ = np.array(conditions, dtype=np.float64).reshape(-1, 3)
        self.wording_ = [
            describe(bounds, columns[feature], closed_below=self.closed_below)
            for feature, *bounds in conditions
        ]
        met = conditions_met(X, self.conditions_, closed_below=self.closed_below)
        meeting = dict(zip(conditions, map(row_set, met.T), strict=True))
        classes = [row_set(y == label) for label in range(len(self.class_sizes_))]
        counts, covered = [], 0
        for rule in rules:
            matched = reduce(and_, map(meeting.__getitem__, rule.conditions))
            counts.append([(matched & members).bit_count() for members in classes])
            covered |= matched
        self.counts_ = np.array(counts, dtype=np.int32).reshape(-1, len(classes))
        self.labels_ = np.array([rule.label for rule in rules], dtype=np.int32)
        order = self._order(rules)
        self.counts_, self.labels_ = self.counts_[order], self.labels_[order]
        self.unmatched_ = np.array([(members & ~covered).bit_count() for members in classes])
        numbers = {condition: number for number, condition in enumerate(conditions)}
        longest = max((len(rule.conditions) for rule in rules), default=1)
        self.members_ = np.full((len(order), longest), -1, dtype=np.int32)
        for members, index in zip(self.members_, order, strict=True):
            members[: len(rules[index].conditions)] = [numbers[part] for part in rules[index].conditions]

    def _weighted_counts(self) -> np.ndarray:
        return self.counts_ * self.class_weights_

    def _confidences(self) -> np.ndarray:
        weighted = self._weighted_counts()
        return weighted[np.arange(len(weighted)), self.labels_] / weighted.sum(axis=1)

    def _order(self, rules: list[Rule]) -> list[int]:
        """Rank by confidence, then support, then brevity, as in CBA (Liu, Hsu and Ma, 1998)."""
        confidences = self._confidences().round(12)
        supports = self.counts_[np.arange(len(rules)), self.labels_] / self.class_sizes_[self.labels_]
        order = np.lexsort((np.array([len(rule.conditions) for rule in rules]), -supports, -confidences))
        redundant = self._redundant(rules, confidences)
        return [index for index in order.tolist() if index not in redundant]

    def _applicable(self, shares_met: np.ndarray) -> np.ndarray:
        """Return which rules have a say on each row, given the share of their conditions that it meets."""
        return shares_met == 1

    def _vote(self, applicable: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """Return (rows, classes) scores, which are all 0 for a row that no rule has a say on."""
        return applicable @ votes

    def _verdicts(self, X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the share of each rule's conditions that is met, and the probabilities, in batches."""
        uses = np.zeros((len(self.conditions_) + 1, len(self.members_)), dtype=np.float32)
        uses[self.members_, np.arange(len(self.members_))[:, None]] = 1
        lengths = uses[:-1].sum(axis=0)
        votes = self._weighted_counts() + 1
        votes /= votes.sum(axis=1, keepdims=True)
        prior = self.class_sizes_ * self.class_weights_
        default = (self.unmatched_ * self.class_weights_ + prior / prior.mean()).round(9)
        step = max(1, _CELLS_AT_ONCE // max(uses.shape))
        for start in range(0, len(X), step):
            met = conditions_met(X[start : start + step], self.conditions_, closed_below=self.closed_below)
            shares_met = met.astype(np.float32) @ uses[:-1] / lengths
            scores = self._vote(self._applicable(shares_met), votes)
            scores[~scores.any(axis=1)] = default
            yield shares_met, scores / scores.sum(axis=1, keepdims=True)

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        return np.vstack([probabilities for _, probabilities in self._verdicts(X)])

    def rules(self, class_names: Sequence[str] | None = None) -> list[str]:
        """Return the rules in words, the most confident first, with plain counts of the training rows."""
        check_is_fitted(self)
        names = self.classes_ if class_names is None else class_names
        lines = []
        for members, label, counts in zip(self.members_, self.labels_, self.counts_, strict=True):
            premise = " AND ".join(self.wording_[member] for member in members if member >= 0)
            right, size, matched = counts[label], self.class_sizes_[label], counts.sum()
            lines.append(
                f"IF {premise} THEN {names[label]} (support {right / size:.0%}, {right} of {size}; "
                f"confidence {right / matched:.0%}, {right} of {matched})"
            )
        return lines

    def deciding_rules(self, X: ArrayLike, class_names: Sequence[str] | None = None) -> list[str]:
        """Return, for each row, the first rule that applies to it and names the predicted class."""
        lines = self.rules(class_names)
        deciding = []
        for shares_met, probabilities in self._verdicts(
            validate_data(self, X, reset=False, **self._input_rules())
        ):
            applicable = self._applicable(shares_met)
            agreeing = applicable & (self.labels_ == probabilities.argmax(axis=1)[:, None])
            for shares, applies, agrees in zip(shares_met, applicable, agreeing, strict=True):
                if not applies.any():
                    deciding.append("No rule matches, so it gets the default class.")
                    continue
                rule = (agrees if agrees.any() else applies).argmax()
                deciding.append(
                    lines[rule] if shares[rule] == 1 else f"No rule matches; the nearest is {lines[rule]}"
                )
        return deciding

    def summary(self) -> dict[str, float]:
        return {
            "rules": len(self.labels_),
            "unmatched_share": float(self.unmatched_.sum() / self.class_sizes_.sum()),
        }
