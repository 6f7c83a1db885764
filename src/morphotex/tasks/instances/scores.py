"""The outcome of the chain on one image, and the metrics of many.

An outcome is a set of tallies, which add up over the images of a case. ``<tally>.<class>`` is one class's.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from morphotex.detection.boxes import mostly_inside
from morphotex.detection.objects import Objects, Pairs, paired
from morphotex.io.annotations.entries import UNNAMED
from morphotex.study.intervals import Extremes, estimates, mean_bounds
from morphotex.study.metric import Metric, Scores

Tallies = dict[str, float]

#: The ending of a tally that was taken with the objects moved by half the image.
_MOVED = "_by_chance"
#: Each of these is twice a tally over the sum of two others.
_HARMONIC_MEANS = {
    "f1": ("right", "found", "true"),
    "panoptic_quality": ("overlap", "found", "true"),
    "detection_f1": ("paired", "found", "true"),
    "sensitivity": ("right", "true", "true"),
    "precision": ("right", "found", "found"),
    "classifier_f1": ("called_right", "called", "given"),
}
_BY_CLASS = ("f1", "classifier_f1", "count_error", "exact_counts")


def object_tallies(
    found: Objects,
    calls: np.ndarray,
    true: Objects,
    classes: np.ndarray,
    ignored: np.ndarray,
    shape: tuple[int, ...],
) -> Tallies:
    """Tally the objects found in an image, and their ``calls``, against the true ones and their ``classes``.

    A found object that is paired with one of unknown class is right, and counts for no class.
    """
    pairs = paired(found, true)
    counted = pairs.counted & ~mostly_inside(found.boxes, ignored)
    counted[pairs.found] = True
    counted_as = calls.copy()
    counted_as[pairs.found[classes[pairs.true] == UNNAMED]] = UNNAMED
    return (
        _tally("true", classes)
        | _tally("found", counted_as[counted])
        | _hits(pairs, calls, classes, "")
        | _hits(paired(found.shifted(shape), true), calls, classes, _MOVED)
    )


def classifier_tallies(calls: np.ndarray, classes: np.ndarray) -> Tallies:
    """Tally a classifier's ``calls`` on true objects."""
    return (
        _tally("given", classes) | _tally("called", calls) | _tally("called_right", calls[calls == classes])
    )


def outcome_table(samples: Iterable[Iterable[Tallies]]) -> pd.DataFrame:
    """Return a row for each sample, from the tallies of its images. Those of all classes come first."""
    rows = []
    for images in samples:
        rows.append(total := Counter[str]())
        for tallies in images:
            total.update(tallies)
    table = pd.DataFrame(map(dict, rows))
    return table[sorted(table, key=lambda column: column.partition(".")[2])].fillna(0)


def _hits(pairs: Pairs, calls: np.ndarray, classes: np.ndarray, ending: str) -> Tallies:
    calls, classes = calls[pairs.found], classes[pairs.true]
    hits = _tally(f"right{ending}", classes[(calls == classes) | (classes == UNNAMED)])
    overlap = {} if pairs.ious is None else {f"overlap{ending}": float(pairs.ious.sum())}
    return {f"paired{ending}": len(calls)} | hits | overlap


def _tally(name: str, classes: np.ndarray) -> Tallies:
    return {name: len(classes), **Counter(f"{name}.{label}" for label in classes if label != UNNAMED)}


class ObjectScores(Scores):
    """Scored by the F1 of all objects. One is right if it is paired with a true one, and has its class."""

    also_compared = ("count_error",)

    @property
    def classes(self) -> list[str]:
        """The classes of which any object is true or was found."""
        named = (column.partition(".") for column in self.outcomes)
        return sorted(
            {c for tally, _, c in named if c and tally in ("true", "found") and self.tally(tally, c).any()}
        )

    def tally(self, name: str, label: str = "") -> np.ndarray:
        """Return each sample's tally, of one class or of all."""
        column = f"{name}.{label}" if label else name
        if column not in self.outcomes:
            return np.zeros(len(self.outcomes))
        return np.nan_to_num(self.outcomes[column].to_numpy(float))

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        return self.measure("f1", weights)

    def measure(self, name: str, weights: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._bounds(name, weights, np.zeros((len(weights), 1)))[0]

    def metrics(self) -> dict[str, Metric]:
        classes = self.classes if self.tally("true").any() and len(self.classes) > 1 else []
        lacking = {
            "panoptic_quality": "overlap" not in self.outcomes,
            "detection_f1": not classes,
            "classifier_f1": not self.tally("given").any(),
        }
        names = [name for name in (*_HARMONIC_MEANS, "count_error", "exact_counts") if not lacking.get(name)]
        return self._estimates(
            names + [f"{name}.{c}" for c in classes for name in _BY_CLASS if name in names]
        )

    def main(self) -> Metric:
        return self._estimates(["f1"])["f1"]

    def _estimates(self, names: list[str]) -> dict[str, Metric]:
        def extremes(weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
            return {name: self._bounds(name, weights, pseudo) for name in names}

        with np.errstate(divide="ignore", invalid="ignore"):
            chance = {name: self._chance(name) for name in names}
        groups = self.outcomes["group"].to_numpy()
        return estimates(extremes, np.zeros(len(groups)), groups, chance, ["count_error"])

    def _bounds(self, name: str, weights: np.ndarray, pseudo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        metric, _, label = name.partition(".")
        true, found = self.tally("true", label), self.tally("found", label)
        if metric == "exact_counts":
            return mean_bounds(true == found, weights, pseudo)
        if metric == "count_error":
            part, whole = np.abs(found - true), true
        else:
            part, first, second = (self.tally(each, label) for each in _HARMONIC_MEANS[metric])
            whole = (first + second) / 2
        # The pseudo-group's samples hold the usual number of objects.
        extra = pseudo[:, 0] * whole.sum() / max(np.count_nonzero(whole), 1)
        part, whole = weights @ part, weights @ whole + extra
        whole = np.where(whole > 0, whole, np.nan)
        return part / whole, (part + extra) / whole

    def _chance(self, name: str) -> float:
        """For a count, always give the training mean; for a class, guess; for the rest, move the objects."""
        metric, _, label = name.partition(".")
        true, mean = self.tally("true", label), self.tally("mean", label)
        if metric == "exact_counts":
            return float(np.mean(true == mean.round()))
        if metric == "count_error":
            return float(np.abs(mean - true).sum() / (true.sum() or np.nan))
        if metric == "classifier_f1":
            shares = {c: self.tally("given", c).sum() / self.tally("given").sum() for c in self.classes}
            return float(shares[label] if label else max(shares.values(), default=np.nan))
        part, *wholes = _HARMONIC_MEANS[metric]
        return float(
            2 * self.tally(part + _MOVED, label).sum() / sum(self.tally(w, label).sum() for w in wholes)
        )
