"""Fit recipes on rows of one data set, and get the outcomes of other rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from morphotex.config.recipe import IMAGE_GROUPS, Recipe
from morphotex.data.dataset import Dataset
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.memory import MemoryCache
from morphotex.model.cases import reading_options
from morphotex.model.model import Model
from morphotex.model.predictors.base import Predictor
from morphotex.study.task import InnerScore, Part, Task, build_task

_SPLIT_BYTES = 2**26


@dataclass(frozen=True)
class Trainer:
    """Joins the steps of every task: `Dataset` to features, features to `Model`, model to outcomes."""

    task: Task
    dataset: Dataset
    extractor: Extractor

    @classmethod
    def of(cls, extractor: Extractor, dataset: Dataset, recipe: Recipe) -> Self:
        return cls(build_task(recipe, extractor.catalog), dataset, extractor)

    def predictor(self, recipe: Recipe) -> Predictor:
        return self.task.predictor(recipe, self.extractor.catalog)

    def part(self, recipe: Recipe, rows: np.ndarray) -> Part:
        inputs = self.task.predictor.inputs(self.extractor, self.dataset, recipe)
        return Part(inputs[rows], self.dataset.target[rows], self.dataset.groups[rows])

    def fit(self, recipe: Recipe, rows: np.ndarray) -> Model:
        """Return the model learned from ``rows`` alone."""
        dataset, part = self.dataset, self.part(recipe, rows)
        predictor = self.predictor(recipe).fit(*part)
        if len(rows) < len(dataset):
            predictor.expect(dataset.target)
        else:
            predictor.learn_novelty(*part)
        given = {
            "mask": dataset.has_masks and recipe.chain("descriptor") and not recipe.chain("segment"),
            "region": dataset.images.samples[0].region,
        }
        needs, columns = tuple(filter(given.get, given)), dataset.table.columns if dataset.table else ()
        return Model(
            *(predictor.recipe, predictor, dataset.decoding, needs, columns, self.extractor.catalog),
            covariates=dataset.covariate_columns,
            reading=reading_options(dataset.options),
        )

    def outcomes(self, model: Model, rows: np.ndarray) -> pd.DataFrame:
        """Return the task's outcomes, indexed by ``rows``."""
        return self.task.outcomes(model.predictor, self.part(model.recipe, rows)).set_axis(rows)

    def inner_scorer(self, train: np.ndarray, test: np.ndarray) -> Callable[[Recipe], InnerScore]:
        """Return the function with which a search scores recipes on one inner split."""
        memory, latest = MemoryCache(_SPLIT_BYTES), dict[str, tuple[Part, Part]]()

        def score(recipe: Recipe) -> InnerScore:
            if (key := recipe.key(*IMAGE_GROUPS)) not in latest:
                latest.clear()
                latest[key] = self.part(recipe, train), self.part(recipe, test)
            return self.task.inner_score(self.predictor(recipe), *latest[key], memory)

        return score

    def fitted_scorer(self, train: np.ndarray, test: np.ndarray) -> Callable[[Recipe], InnerScore]:
        """Return a function that scores the whole model there."""
        return lambda recipe: self.task.fitted_score(
            self.predictor(recipe), self.part(recipe, train), self.part(recipe, test)
        )

    def scores_a_draft(self, recipe: Recipe) -> bool:
        return self.task.scores_a_draft(recipe, self.extractor.catalog)
