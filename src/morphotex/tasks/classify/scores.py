"""Classification metrics as functions of sample weights, so that one bootstrap serves them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from morphotex.folds import group_counts
from morphotex.study.intervals import Extremes, estimates, group_sizes, mean_bounds
from morphotex.study.metric import Metric, Scores

#: The rates of one class against the rest.
CLASS_RATES = ("sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative", "prevalence")
_MAIN = "balanced_accuracy"
_SMALLEST_PROBABILITY = 1e-15
_ERRORS = ("log_loss", "brier", "lr_negative")
#: The part of its weight that a pseudo-group has for AUC's lower end, chosen by simulation. A wrong answer
#: loses some of its pairs, but a pseudo-group loses them all.
_LOST_PAIRS = 0.45
#: Of those, the part on which two models differ, also chosen by simulation.
_REORDERED_PAIRS = 0.3


def confusion_metrics(
    confusion: np.ndarray, classes: Sequence[str], present: np.ndarray
) -> dict[str, np.ndarray]:
    """Return every metric that a weighted confusion table gives; a class's rates are ``<rate>.<class>``."""
    hits = np.einsum("dkk->dk", confusion)
    actual, called = confusion.sum(axis=2), confusion.sum(axis=1)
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


class ClassScores(Scores):
    """Scored by balanced accuracy. ``truth`` and ``predicted`` number the ``classes``."""

    also_compared = of_probabilities = ("auc",)

    def __init__(self, outcomes: pd.DataFrame, positive: str | None = None) -> None:
        super().__init__(outcomes, positive)
        columns = [name for name in outcomes if name.startswith("p_")]
        self.classes = [name.removeprefix("p_") for name in columns]
        self.truth, self.predicted = (
            pd.Index(self.classes).get_indexer(outcomes[n]) for n in ("label", "predicted")
        )
        self.probabilities = outcomes[columns].to_numpy(float)
        self.shares = np.bincount(self.truth, minlength=len(columns)) / len(outcomes)
        self.present = np.flatnonzero(self.shares)
        self.strata = len(self.present)
        # Classes are not all unlucky at once: their errors add as a square root in a score over all of them.
        self._joint = min(1, np.sqrt(2 / max(self.strata, 1)))

    @property
    def groups(self) -> np.ndarray:
        return pd.factorize(self.outcomes["group"], sort=True)[0]

    @property
    def shown(self) -> list[int]:
        """The classes whose curves are drawn: the positive one, the second of two, or else all."""
        if self.positive in self.classes:
            return [self.classes.index(self.positive)]
        return [1] if len(self.classes) == 2 else self.present.tolist()

    def metrics(self) -> dict[str, Metric]:
        found = estimates(self.bounds, self.truth, self.outcomes["group"].to_numpy(), self._chance(), _ERRORS)
        found |= {name: replace(found[name], n=n) for name, n in self._sizes().items()}
        if self.positive is not None:
            found |= {rate: found[f"{rate}.{self.positive}"] for rate in ("sensitivity", "specificity")}
        return dict(sorted(found.items(), key=lambda item: "." in item[0]))

    def key_metrics(self) -> list[str]:
        if self.positive is not None:
            return [*self.also_compared, "sensitivity", "specificity"]
        # Of two classes, each one's sensitivity is the other's specificity.
        return [
            *self.also_compared,
            *(f"sensitivity.{name}" for name in self.classes if len(self.classes) == 2),
        ]

    def sole_metrics(self) -> list[str]:
        name = self.classes[self.present[0]]
        is_key = self.positive == name or len(self.classes) == 2
        return [] if self.strata > 1 or is_key else [f"sensitivity.{name}"]

    def supported(self) -> dict[str, Metric]:
        return {
            name: metric
            for name, metric in self.metrics().items()
            if self.strata > 1 or name.partition(".")[0] in ("sensitivity", "specificity")
        }

    def main(self) -> Metric:
        def bounds(weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
            confusion = self.confusion(weights)[:, self.present]
            hits, sizes = confusion[:, np.arange(self.strata), self.present], confusion.sum(axis=2)
            ends = hits / (sizes + self._joint * pseudo), (hits + pseudo) / (sizes + pseudo)
            return {_MAIN: (ends[0].mean(axis=1), ends[1].mean(axis=1))}

        return estimates(bounds, self.truth, self.outcomes["group"].to_numpy(), self._chance())[_MAIN]

    def confusion(self, weights: np.ndarray) -> np.ndarray:
        """Return the (draws, true class, predicted class) table."""
        n, count = len(self.truth), len(self.classes)
        membership = sparse.csr_array(
            (np.ones(n), (np.arange(n), self.truth * count + self.predicted)), (n, count**2)
        )
        return (weights @ membership).reshape(len(weights), count, count)

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        confusion = self.confusion(weights)[:, self.present]
        return (confusion[:, np.arange(len(self.present)), self.present] / confusion.sum(axis=2)).mean(axis=1)

    def measure(self, name: str, weights: np.ndarray) -> np.ndarray:
        if name == "auc":
            return np.mean([self._area(k, weights) for k in self._ranked], axis=0)
        if name in ("log_loss", "brier"):
            return weights @ self._losses()[name] / weights.sum(axis=1)
        return confusion_metrics(self.confusion(weights), self.classes, self.present)[self._in_full(name)]

    def grain(self, name: str | None) -> float:
        pseudo = group_sizes(group_counts(self.truth, self.groups)[1])
        worst, best = self.bounds(np.ones((1, len(self.truth))), pseudo[None])[self._in_full(name or _MAIN)]
        span = float(np.nan_to_num(abs(best - worst)[0], posinf=0))
        return span * _REORDERED_PAIRS if name == "auc" else span

    def _in_full(self, name: str) -> str:
        return f"{name}.{self.positive}" if name in CLASS_RATES else name

    def bounds(self, weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
        """Return each metric with the pseudo-groups all wrong, and all right."""
        count, confusion = len(self.classes), self.confusion(weights)
        extra = np.zeros((len(weights), count, 1))
        extra[:, self.present, 0] = pseudo
        right = np.eye(count)
        wrong = (1 - right) / (count - 1)
        worst, jointly_worst, best = (
            confusion_metrics(confusion + extra * cells, self.classes, self.present)
            for cells in (wrong, self._joint * wrong, right)
        )
        worst |= {name: values for name, values in jointly_worst.items() if "." not in name}
        losses = self._losses()
        return {name: (worst[name], best[name]) for name in worst} | {
            "auc": self._auc_bounds(weights, confusion.sum(axis=2), extra[..., 0], self._joint * _LOST_PAIRS),
            "log_loss": mean_bounds(
                losses["log_loss"], weights, pseudo, most=max(losses["log_loss"].max(), np.log(count))
            ),
            "brier": mean_bounds(losses["brier"], weights, pseudo, most=1 if count == 2 else 2),
        }

    def _losses(self) -> dict[str, np.ndarray]:
        given = self.probabilities[np.arange(len(self.truth)), self.truth]
        brier = (self.probabilities**2).sum(axis=1) - 2 * given + 1
        return {
            "log_loss": -np.log(np.maximum(given, _SMALLEST_PROBABILITY)),
            # With two classes the customary Brier score counts one of the two equal errors.
            "brier": brier / 2 if len(self.classes) == 2 else brier,
        }

    @property
    def _ranked(self) -> np.ndarray:
        """The classes over which AUC is the mean. Of two, either gives it."""
        return self.present[-1:] if len(self.classes) == 2 else self.present

    def _area(self, k: int, weights: np.ndarray) -> np.ndarray:
        return weighted_auc(self.truth == k, self.probabilities[:, k], weights)

    def _chance(self) -> dict[str, float]:
        """Return what a model that ignores its input scores: for accuracy and the losses, the best one."""
        shares, count = self.shares[self.present], len(self.classes)
        with np.errstate(divide="ignore", invalid="ignore"):
            guessing = np.outer(self.shares, np.full(count, 1 / count))
            guessed = confusion_metrics(guessing[None], self.classes, self.present)
        return {name: float(values[0]) for name, values in guessed.items()} | {
            "balanced_accuracy": 1 / count,
            "accuracy": shares.max(),
            "mcc": 0,
            "auc": 0.5,
            "log_loss": -(shares * np.log(shares)).sum(),
            "brier": (1 - (shares**2).sum()) / (2 if count == 2 else 1),
        }

    def _sizes(self) -> dict[str, int]:
        """Return the number of samples behind each rate that does not rest on all of them."""
        cases, called = (
            np.bincount(codes, minlength=len(self.classes)) for codes in (self.truth, self.predicted)
        )
        n = len(self.truth)
        counts = {"sensitivity": cases, "specificity": n - cases, "ppv": called, "npv": n - called}
        return {
            f"{rate}.{name}": int(own[k])
            for rate, own in counts.items()
            for k, name in enumerate(self.classes)
        }

    def _auc_bounds(
        self, weights: np.ndarray, actual: np.ndarray, extra: np.ndarray, lost: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Average each class against the rest; a pair with a pseudo-group is lost, and then won.

        For the lower end, pseudo-groups weigh ``lost`` times ``extra``.
        """
        lower, upper = [], []
        for k in self._ranked:
            others, extra_others = actual.sum(axis=1) - actual[:, k], extra.sum(axis=1) - extra[:, k]
            area = self._area(k, weights)
            real_below, real_above = (
                actual[:, k] / (actual[:, k] + part * extra[:, k]) * others / (others + part * extra_others)
                for part in (lost, 1)
            )
            lower.append(real_below * area)
            upper.append(1 - real_above * np.maximum(1 - area, 0))
        return np.mean(lower, axis=0), np.mean(upper, axis=0)
