"""Classification metrics as functions of sample weights, so that one bootstrap serves them all."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from morphotex.study.intervals import mean_bounds

#: The rates of one class against the rest.
CLASS_RATES = ("sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative", "prevalence")
_SMALLEST_PROBABILITY = 1e-15

Extremes = dict[str, tuple[np.ndarray, np.ndarray]]


def weighted_confusion(
    truth: np.ndarray, predicted: np.ndarray, classes: int, weights: np.ndarray
) -> np.ndarray:
    """Return the (draws, true class, predicted class) table. A last column counts abstentions."""
    cells = truth * (classes + 1) + np.where(predicted < 0, classes, predicted)
    shape = (len(truth), classes * (classes + 1))
    membership = sparse.csr_array((np.ones(len(truth)), (np.arange(len(truth)), cells)), shape=shape)
    return (weights @ membership).reshape(len(weights), classes, classes + 1)


def confusion_metrics(
    confusion: np.ndarray, classes: Sequence[str], present: np.ndarray
) -> dict[str, np.ndarray]:
    """Return every metric that a weighted confusion table gives; a class's rates are ``<rate>.<class>``."""
    hits = np.einsum("dkk->dk", confusion[:, :, :-1])
    actual, called = confusion.sum(axis=2), confusion.sum(axis=1)[:, :-1]
    total = actual.sum(axis=1, keepdims=True)
    rejections = total - actual - called + hits
    sensitivity, specificity = hits / actual, rejections / (total - actual)
    alarms = np.maximum(called - hits, 0) / (total - actual)
    rates = (
        sensitivity,
        specificity,
        hits / called,
        rejections / (total - called),
        sensitivity / alarms,
        (1 - sensitivity) / specificity,
        actual / total,
    )
    n, right = total[:, 0], hits.sum(axis=1)
    spread = (n**2 - (called**2).sum(axis=1)) * (n**2 - (actual**2).sum(axis=1))
    return {
        "balanced_accuracy": sensitivity[:, present].mean(axis=1),
        "accuracy": right / n,
        "macro_f1": (2 * hits / (actual + called))[:, present].mean(axis=1),
        "mcc": (right * n - (actual * called).sum(axis=1)) / np.sqrt(spread),
    } | {
        f"{rate}.{name}": values[:, k]
        for rate, values in zip(CLASS_RATES, rates, strict=True)
        for k, name in enumerate(classes)
    }


def weighted_auc(cases: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return P(a case outscores a control) + P(tie) / 2 for each row of weights."""
    controls = np.flatnonzero(~cases)[np.argsort(scores[~cases], kind="stable")]
    below = np.zeros((len(weights), len(controls) + 1))
    np.cumsum(weights[:, controls], axis=1, out=below[:, 1:])
    beaten = sum(
        below[:, np.searchsorted(scores[controls], scores[cases], side)] for side in ("left", "right")
    )
    return (weights[:, cases] * beaten).sum(axis=1) / (2 * weights[:, cases].sum(axis=1) * below[:, -1])


class ClassScores:
    """The metrics of one set of predictions. Classes are numbered; a prediction of -1 is an abstention."""

    def __init__(
        self, classes: Sequence[str], truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
    ) -> None:
        self.classes, self.truth, self.predicted, self.probabilities = (
            classes,
            truth,
            predicted,
            probabilities,
        )
        self.shares = np.bincount(truth, minlength=len(classes)) / len(truth)
        self.present = np.flatnonzero(self.shares)

    def confusion(self, weights: np.ndarray) -> np.ndarray:
        return weighted_confusion(self.truth, self.predicted, len(self.classes), weights)

    def balanced_accuracy(self, weights: np.ndarray) -> np.ndarray:
        confusion = self.confusion(weights)[:, self.present]
        return (confusion[:, np.arange(len(self.present)), self.present] / confusion.sum(axis=2)).mean(axis=1)

    def bounds(self, weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
        """Return each metric with the pseudo-groups all wrong, and all right."""
        count, confusion = len(self.classes), self.confusion(weights)
        imagined = np.zeros((len(weights), count, 1))
        imagined[:, self.present, 0] = pseudo
        right = np.eye(count, count + 1)
        wrong = np.pad(1 - np.eye(count), ((0, 0), (0, 1))) / (count - 1)
        worst, best = (
            confusion_metrics(confusion + imagined * cells, self.classes, self.present)
            for cells in (wrong, right)
        )
        given = self.probabilities[np.arange(len(self.truth)), self.truth]
        losses = -np.log(np.maximum(given, _SMALLEST_PROBABILITY))
        brier = (self.probabilities**2).sum(axis=1) - 2 * given + 1
        # With two classes the customary Brier score counts one of the two equal errors.
        halved = 2 if count == 2 else 1
        return {name: (worst[name], best[name]) for name in worst} | {
            "auc": self._auc_bounds(weights, confusion.sum(axis=2), imagined[..., 0]),
            "log_loss": mean_bounds(losses, weights, pseudo, most=max(losses.max(), np.log(count))),
            "brier": mean_bounds(brier / halved, weights, pseudo, most=2 / halved),
        }

    def chance(self) -> dict[str, float]:
        """Return what a model that ignores its input scores: for accuracy and the losses, the best one."""
        shares, count = self.shares[self.present], len(self.classes)
        with np.errstate(divide="ignore", invalid="ignore"):
            guessing = np.pad(np.outer(self.shares, np.full(count, 1 / count)), ((0, 0), (0, 1)))
            guessed = confusion_metrics(guessing[None], self.classes, self.present)
        return {name: float(values[0]) for name, values in guessed.items()} | {
            "balanced_accuracy": 1 / count,
            "accuracy": shares.max(),
            "mcc": 0,
            "auc": 0.5,
            "log_loss": -(shares * np.log(shares)).sum(),
            "brier": (1 - (shares**2).sum()) / (2 if count == 2 else 1),
        }

    def sizes(self) -> dict[str, int]:
        """Return the number of samples behind each rate that does not rest on all of them."""
        cases, called = (
            np.bincount(codes[codes >= 0], minlength=len(self.classes))
            for codes in (self.truth, self.predicted)
        )
        n = len(self.truth)
        counts = {"sensitivity": cases, "specificity": n - cases, "ppv": called, "npv": n - called}
        return {
            f"{rate}.{name}": int(own[k])
            for rate, own in counts.items()
            for k, name in enumerate(self.classes)
        }

    def _auc_bounds(
        self, weights: np.ndarray, actual: np.ndarray, imagined: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Average each class against the rest; a pair with an imagined member is lost, and then won."""
        lower, upper = [], []
        for k in self.present[-1:] if len(self.classes) == 2 else self.present:
            others, imagined_others = actual.sum(axis=1) - actual[:, k], imagined.sum(axis=1) - imagined[:, k]
            real = actual[:, k] / (actual[:, k] + imagined[:, k]) * others / (others + imagined_others)
            lower.append(real * weighted_auc(self.truth == k, self.probabilities[:, k], weights))
            upper.append(lower[-1] + 1 - real)
        return np.mean(lower, axis=0), np.mean(upper, axis=0)
