"""What a study found: everything that a run records and a report shows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.sample import Sample
from morphotex.folds import holds_out_sites
from morphotex.model.model import Model
from morphotex.study.metric import Metric


@dataclass(frozen=True)
class Trial:
    """One recipe that a search tried. ``cause`` says why it failed."""

    number: int
    params: dict[str, Any]
    state: Literal["complete", "pruned", "failed"]
    score: float | None = None
    cause: str | None = None


@dataclass(frozen=True)
class Plot:
    """How to draw an exhibit's table: which of its columns go where. Bars lay ``x`` down the side."""

    x: str
    y: str
    low: str | None = None
    high: str | None = None
    series: str | None = None
    kind: Literal["lines", "points", "bars"] = "lines"
    panel: str | None = None


@dataclass(frozen=True)
class Exhibit:
    """A further table of a run, such as scores under noise. It is saved as ``<name>.csv`` and reported.

    A small one that is a ``headline`` result is also printed, and is part of the run's JSON.
    """

    name: str
    title: str
    table: pd.DataFrame
    caption: str = ""
    plot: Plot | None = None
    headline: bool = False


@dataclass(frozen=True)
class Fold:
    """One outer fold: the recipe that its own search chose, and how it did on the rows held out.

    ``notes`` holds what the task and the evaluation measured there, by name.
    """

    recipe: Recipe
    outcomes: pd.DataFrame
    trials: tuple[Trial, ...]
    predict_seconds: float
    notes: dict[str, Any]


@dataclass(frozen=True)
class Result:
    """A recipe's honest score on a data set, and the model fitted on all of it.

    Attributes
    ----------
    recipe : Recipe
        As given, with its search space; ``model.recipe`` holds what the last search chose.
    fold_of : ndarray
        Each sample's outer fold; -1 for one that is only trained on.
    split : str
        A hash of every sample's id, label, group and fold.
    outcomes : DataFrame
        A row for each held-out sample, indexed by its row in ``dataset``: ``sample``, ``group``, ``fold``
        and the task's own columns.
    metrics : dict
        The main metric first. A name with a dot, such as ``sensitivity.benign``, belongs to one class.
    trials : tuple of Trial
        Those of the last search, on all the data. Their scores are not results.
    """

    recipe: Recipe
    dataset: Dataset
    fold_of: np.ndarray
    split: str
    outcomes: pd.DataFrame
    metrics: dict[str, Metric]
    model: Model
    folds: tuple[Fold, ...] = ()
    trials: tuple[Trial, ...] = ()
    findings: tuple[Finding, ...] = ()
    exhibits: tuple[Exhibit, ...] = ()
    costs: dict[str, float] = field(default_factory=dict)

    @property
    def main_metric(self) -> str:
        return next(iter(self.metrics))

    @property
    def score(self) -> Metric:
        return self.metrics[self.main_metric]

    @property
    def is_study(self) -> bool:
        """Whether the model was trained on this data, and not only tested."""
        return bool(self.fold_of.any())

    @cached_property
    def holds_out_sites(self) -> bool:
        return holds_out_sites(self.dataset.sites, self.fold_of)

    @cached_property
    def deciding(self) -> dict[int, list[tuple[int, float]]]:
        """By row, the numbers of the images that decided each held-out case, with their effects."""
        return {row: found for fold in self.folds for row, found in fold.notes.get("deciding", {}).items()}

    def shown(self, row: int) -> Sample:
        """Return a held-out sample, or of a case the image that mattered most, or else its first."""
        sample, number = self.dataset.samples[row], self.deciding[row][0][0] if row in self.deciding else 0
        return sample.members[number] if sample.members else sample

    def adding(self, *additions: Finding | Exhibit | None) -> Self:
        """Return the result with more findings and exhibits."""
        return replace(
            self,
            findings=self.findings + tuple(item for item in additions if isinstance(item, Finding)),
            exhibits=self.exhibits + tuple(item for item in additions if isinstance(item, Exhibit)),
        )


def named_outcomes(dataset: Dataset, fold_of: np.ndarray, outcomes: pd.DataFrame) -> pd.DataFrame:
    """Put each sample's id, group and fold in front of outcomes that are indexed by row."""
    names = pd.DataFrame({"sample": dataset.ids, "group": dataset.groups, "fold": fold_of})
    return pd.concat([names.loc[outcomes.index], outcomes], axis=1)
