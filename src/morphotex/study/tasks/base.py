"""What the one evaluation loop asks of a task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset
from morphotex.model.features import FeatureStore
from morphotex.model.model import Model
from morphotex.model.recipe import Recipe
from morphotex.study.intervals import Estimate
from morphotex.study.result import Result

#: A score for each row of (draws, samples) weights; NaN where it is undefined.
WeightedScore = Callable[[np.ndarray], np.ndarray]


@dataclass
class Task:
    """A kind of job. Splits, search, intervals, tracking and the gate are shared by all."""

    #: The class that matters most, from ``--positive``.
    positive: str | None = None

    #: The config groups whose stages it uses.
    groups: ClassVar[tuple[str, ...]]
    #: Whether every sample must have a class.
    labelled: ClassVar[bool] = False
    #: What the colours of `picture` mean.
    picture_key: ClassVar[str] = ""

    def arrange(self, dataset: Dataset) -> Dataset:
        """Return the samples as this task sees them, or refuse data that does not suit it."""
        raise NotImplementedError

    def strata(self, dataset: Dataset) -> np.ndarray:
        """Return what folds are balanced by. Each value must occur in every training part."""
        return np.zeros(len(dataset), dtype=int)

    def warm(self, store: FeatureStore, recipe: Recipe) -> None:
        """Do the recipe's per-image work, raising `UnusableImagesError` for samples that it cannot use."""
        raise NotImplementedError

    def reads_images(self, recipe: Recipe) -> bool:
        """Say whether a fold needs pixels, and not only what `warm` computed."""
        return True

    def fit(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> Model:
        """Return the model learned from ``rows`` alone."""
        raise NotImplementedError

    def outcomes(self, store: FeatureStore, model: Model, rows: np.ndarray) -> pd.DataFrame:
        """Return a row for each of ``rows``: all that scoring needs, in columns that Parquet can hold."""
        raise NotImplementedError

    def scorer(self, outcomes: pd.DataFrame) -> WeightedScore:
        """Return the main metric of these outcomes as a function of their weights. Higher is better."""
        raise NotImplementedError

    def metrics(self, outcomes: pd.DataFrame) -> dict[str, Estimate]:
        """Return every metric, the main one first. ``outcomes`` has a ``group`` column."""
        raise NotImplementedError

    def rehearsal(
        self, store: FeatureStore, train: np.ndarray, test: np.ndarray
    ) -> Callable[[Recipe], float]:
        """Return the function with which a search scores recipes on one inner split."""

        def score(recipe: Recipe) -> float:
            outcomes = self.outcomes(store, self.fit(store, recipe, train), test)
            return float(self.scorer(outcomes)(np.ones((1, len(test))))[0])

        return score

    def inspect(
        self, store: FeatureStore, model: Model, train: np.ndarray, test: np.ndarray
    ) -> dict[str, Any]:
        """Measure more in one outer fold; `review` finds it in ``Fold.notes``."""
        return {}

    def worst(self, result: Result) -> list[int]:
        """Return the rows of the held-out samples that went wrong, the worst first."""
        return []

    def account(self, outcome: pd.Series) -> str:
        """Say in a few words how one held-out sample went."""
        return ""

    def picture(self, store: FeatureStore, result: Result, row: int) -> np.ndarray:
        """Return an image that shows how one held-out sample went."""
        return store.source(row).open(store.dataset.decoding)[0]

    def review(self, store: FeatureStore, result: Result) -> Result:
        """Add this task's findings and exhibits."""
        return result
