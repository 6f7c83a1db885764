"""The nucleus rules of Sarvaiya and Barot (2014). The paper gives no thresholds; these are uncalibrated."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from morphotex.columns import Columns
from morphotex.errors import ConfigError
from morphotex.learners.base import Classifier
from morphotex.parameters import Count, NonNegative, Share, check_parameters

MEASUREMENTS = (
    "count",
    "area_variation",
    "circularity_sd",
    "least_solidity",
    "least_circularity",
    "most_axis_ratio",
    "most_in_a_cell",
)
VERDICTS = NORMAL, SUSPICIOUS, NOT_ASSESSABLE = "normal", "suspicious", "not assessable"

#: Each rule's name, its measurement, the side on which it fires, and the parameter that holds its limit.
_RULES = (
    ("size", "area_variation", ">", "max_area_variation"),
    ("shape", "circularity_sd", ">", "max_circularity_sd"),
    ("distortion", "least_solidity", "<", "min_solidity"),
    ("distortion", "least_circularity", "<", "min_circularity"),
    ("distortion", "most_axis_ratio", ">", "max_axis_ratio"),
    ("multinucleation", "most_in_a_cell", ">", "max_nuclei"),
)


class Verdict(NamedTuple):
    """One of `VERDICTS`, and why: the rules that fired, with their measurements."""

    verdict: str
    reason: str


@dataclass(eq=False, repr=False)
class NucleusRules(Classifier):
    """An image is suspicious if its nuclei vary in size or shape, are distorted, or crowd one cell.

    It reads the features of `morphotex.descriptors.Nuclei`. `verdicts` needs no labels and no `fit`. With
    labels, `fit` learns only how often each class gets each verdict. A verdict is not a diagnosis.
    """

    raw_features = True
    keeps_rows = False

    max_area_variation: NonNegative = 0.35
    max_circularity_sd: NonNegative = 0.10
    min_solidity: Share = 0.85
    min_circularity: Share = 0.60
    max_axis_ratio: Annotated[float, Field(ge=1)] = 2.0
    max_nuclei: Count = 2

    def verdicts(self, X: ArrayLike) -> list[Verdict]:
        """Judge each row of features."""
        check_parameters(self)
        rows = np.atleast_2d(np.asarray(X, dtype=float))
        rows = rows[:, self.positions_] if hasattr(self, "positions_") else rows
        if rows.shape[1] != len(MEASUREMENTS):
            raise ConfigError("The nucleus rules read the measurements of nuclei. Add descriptor=nuclei.")
        return [self._judge(dict(zip(MEASUREMENTS, row, strict=True))) for row in rows]

    def rules(self) -> list[str]:
        """Return the rules, and the class that each verdict stands for."""
        limits = [
            f"{rule}: {name} {side} {getattr(self, limit):g} -> {SUSPICIOUS}"
            for rule, name, side, limit in _RULES
        ]
        meanings = zip(VERDICTS[:2], self.classes_[self.table_.argmax(axis=1)], strict=False)
        return limits + [f"{verdict} -> class {label}" for verdict, label in meanings]

    def deciding_rules(self, X: ArrayLike) -> list[str]:
        """Return each row's verdict with its reason."""
        return [f"{verdict}: {reason}" for verdict, reason in self.verdicts(X)]

    def abstentions(self, X: ArrayLike) -> list[str | None]:
        """Say, for each row, why its class is a mere guess; ``None`` where it is not."""
        return [
            f"Not assessable: {reason}." if verdict == NOT_ASSESSABLE else None
            for verdict, reason in self.verdicts(X)
        ]

    def _judge(self, measured: dict[str, float]) -> Verdict:
        if not measured["count"] > 0:
            return Verdict(NOT_ASSESSABLE, "no nucleus lies clear of the border")
        fired = []
        for rule, name, side, parameter in _RULES:
            value, limit = measured[name], getattr(self, parameter)
            if value > limit if side == ">" else value < limit:
                fired.append(f"{rule} ({name} {value:.3g} {side} {limit:g})")
        if fired:
            return Verdict(SUSPICIOUS, "; ".join(fired))
        unassessed = "; size and shape need three nuclei" if np.isnan(measured["area_variation"]) else ""
        return Verdict(NORMAL, f"no rule fired{unassessed}")

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        names = [column.name for column in columns]
        wanted = [f"nuclei.{name}" for name in MEASUREMENTS]
        unnamed = names == [f"x{index}" for index in range(len(names))]
        found = [names.index(name) for name in wanted if name in names]
        self.positions_ = np.array(range(len(names)) if unnamed else found, dtype=int)
        counts = np.ones((len(VERDICTS), len(self.classes_)))
        np.add.at(counts, (self._codes(X), y), 1)
        # Classes weigh equally, as they do in balanced accuracy.
        likelihoods = counts / counts.sum(axis=0)
        likelihoods[VERDICTS.index(NOT_ASSESSABLE)] = 1
        self.table_ = likelihoods / likelihoods.sum(axis=1, keepdims=True)

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        return self.table_[self._codes(X)]

    def _codes(self, X: np.ndarray) -> np.ndarray:
        return np.array([VERDICTS.index(verdict) for verdict, _ in self.verdicts(X)])
