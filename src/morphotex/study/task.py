"""What the one evaluation loop, and the report, ask of a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.targets import Target
from morphotex.errors import ConfigError
from morphotex.extraction.memory import MemoryCache
from morphotex.model.model import Model
from morphotex.model.predictors.base import Predictor
from morphotex.study.metric import Metric, Scores
from morphotex.study.result import Exhibit, Result

if TYPE_CHECKING:
    from morphotex.plotting import Drawing

#: A score, or better an array that has it as its mean and holds each sample's part in it.
InnerScore = float | np.ndarray


class Part(NamedTuple):
    """Some samples, as `Predictor.fit` takes them."""

    inputs: Any
    target: Target
    groups: np.ndarray


class Scored(NamedTuple):
    """A run as a figure takes it. ``samples`` is its `sample_table`; ``is_study`` is as in `Result`."""

    name: str
    task: "Task"
    outcomes: pd.DataFrame
    metrics: dict[str, Metric]
    samples: pd.DataFrame
    is_study: bool


class Presentation:
    """How a report shows one task's held-out outcomes."""

    #: What the colours of `picture` mean.
    picture_key = ""
    #: What the bootstrap adds to the groups, for the methods paragraph.
    pseudo_group = "a pseudo-group in each class, scored as wrong for the lower end and right for the upper"
    #: The methods paragraph's sentence for a config group, where the usual one would be wrong.
    sentences: ClassVar[dict[str, str]] = {}

    def __init__(self, result: Result) -> None:
        self.result = result

    def output(self) -> str:
        """Say what the model gives, for a paper's checklist."""
        raise NotImplementedError

    def method(self) -> str:
        """Say how scores become answers, if the methods paragraph should."""
        return ""

    def class_size(self, label: str) -> int:
        """Return how many held-out samples, or objects, a class has."""
        return int((self.result.outcomes["label"] == label).sum())

    def worst(self) -> list[int]:
        """Return the rows of the samples that went wrong, the worst first."""
        raise NotImplementedError

    def caption(self, outcome: pd.Series) -> str:
        """Say in a few words how one sample went."""
        raise NotImplementedError

    def picture(self, row: int) -> np.ndarray:
        """Return an image that shows how one sample went."""
        return self.result.shown(row).image.pixels(self.result.dataset.decoding)

    def plots(self) -> "list[Drawing]":
        return []

    @classmethod
    def curves(cls, runs: Sequence[Scored], positive: str | None = None) -> "list[Drawing]":
        """Return the plots, each with its table, that lay runs with the same classes over one another."""
        return []


@dataclass
class Task:
    """A kind of job. Splits, search, intervals, tracking and the gate are shared by all."""

    #: The class that matters most, from ``--positive``.
    positive: str | None = None

    #: The config groups whose stages it uses.
    stage_groups: ClassVar[tuple[str, ...]]
    #: Its parameters that change no decision, so that a model which differs only in them is a retraining.
    neutral: ClassVar[tuple[str, ...]] = ()
    target: ClassVar[type[Target]]
    predictor: ClassVar[type[Predictor]]
    scores: ClassVar[type[Scores]]
    presentation: ClassVar[type[Presentation]]

    def suit(self, recipe: Recipe, dataset: Dataset, stated: Sequence[str], catalog: Catalog) -> Recipe:
        """Choose the stages that this data calls for. ``stated`` are the groups that the user named."""
        return recipe

    def arrange(self, dataset: Dataset, model: Model | None = None) -> Dataset:
        """Return the samples as this task sees them, to train or to test ``model``; or refuse the data."""
        return dataset

    def outcomes(self, predictor: Any, part: Part) -> pd.DataFrame:
        """Return a row for each sample: all that scoring needs, in columns that Parquet can hold."""
        raise NotImplementedError

    def spell_calls(self, dataset: Dataset, model: Model | None = None) -> dict[str, str]:
        """Return the label that each of the readers' calls means; or refuse a call that means none."""
        raise ConfigError("--reader is for a task that gives each sample a class, a grade or a number.")

    def called(self, predictor: Any, outcomes: pd.DataFrame, calls: np.ndarray) -> pd.DataFrame:
        """Return the outcomes with a reader's ``calls``, none of them empty, as the answers."""
        raise NotImplementedError

    def agreement(self, outcomes: pd.DataFrame, called: pd.DataFrame) -> dict[str, Metric]:
        """Return how well the answers of the model's outcomes and a reader's agree, whatever the truth."""
        raise NotImplementedError

    def pooled(self, predictor: Any, outcomes: pd.DataFrame) -> pd.DataFrame | None:
        """Return an outcome for each ``group`` of samples with one label, if one answer can serve them."""
        return None

    def inner_score(self, predictor: Any, train: Part, test: Part, memory: MemoryCache) -> InnerScore:
        """Return the main metric of a search's trial. ``memory`` is shared by the trials of one split."""
        return self.fitted_score(predictor, train, test)

    def fitted_score(self, predictor: Any, train: Part, test: Part) -> InnerScore:
        """Return the same for the whole model."""
        return self.scores(self.outcomes(predictor.fit(*train), test)).value()

    def scores_a_draft(self, recipe: Recipe, catalog: Catalog) -> bool:
        """Say whether `inner_score` leaves out part of the model, so that a winner must be confirmed."""
        return False

    def inspect(self, predictor: Any, test: Part) -> dict[str, Any]:
        """Measure more in one outer fold; `review` finds it in ``Fold.notes``."""
        return {}

    def review(self, result: Result) -> Sequence[Finding | Exhibit | None]:
        """Return this task's findings and exhibits, of a study or of a saved model's test."""
        return ()


def build_task(recipe: Recipe, catalog: Catalog) -> Task:
    task: Task = catalog.build("task", recipe.task)
    return task
