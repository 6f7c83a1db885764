"""How a model that was trained on clean images stands up to noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Annotated, Any, get_args

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe, Stage
from morphotex.data.dataset import Dataset
from morphotex.errors import ConfigError, InputError
from morphotex.extraction.extractor import UnusableImagesError
from morphotex.filters import Grey
from morphotex.filters.noise import NoiseKind
from morphotex.model.model import Model
from morphotex.study.evaluation import CrossValidation
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.trainer import Trainer
from morphotex.study.variants import variant_scores

Levels = Annotated[Sequence[Annotated[float, Field(gt=0, le=1)]], Field(max_length=20)]

_WORDS = {
    "salt_pepper": ("Salt-and-pepper noise", "the share of pixels turned black or white"),
    "gaussian": ("Gaussian noise", "its standard deviation, as a share of the grey scale"),
    "speckle": ("Speckle", "its standard deviation, as a share of each pixel's value"),
}


@dataclass
class NoiseStudy(CrossValidation):
    """Cross-validation in which each fold's model also answers for noisy copies of its held-out images.

    The run's own score and model stay those of the clean images. Each kind of noise lists its levels, as
    `morphotex.filters.noise.add_noise` defines them.
    """

    salt_pepper: Levels = (0.05, 0.1, 0.2, 0.3, 0.4)
    gaussian: Levels = (0.02, 0.05, 0.1)
    speckle: Levels = (0.05, 0.1, 0.2)

    reads_images = True

    def split(self, dataset: Dataset, seed: int) -> tuple[Dataset, np.ndarray]:
        if dataset.table:
            raise ConfigError(
                f"evaluation=noise needs images, but '{dataset.root}' is a table. Leave it out."
            )
        if not any(self._conditions()):
            raise ConfigError("evaluation=noise has no level. Give one, such as evaluation.gaussian=[0.05].")
        return super().split(dataset, seed)

    def inspect(self, trainer: Trainer, model: Model, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        held_out, outcomes = replace(trainer, dataset=trainer.dataset.subset(test)), {}
        for kind, level in self._conditions():
            noisy = replace(model, recipe=with_noise(model.recipe, trainer.extractor.catalog, kind, level))
            try:
                outcomes[kind, level] = held_out.outcomes(noisy, np.arange(len(test))).set_axis(test)
            except UnusableImagesError as error:
                raise InputError(
                    f"At evaluation.{kind}={level:g} the recipe fails on {error} Use lower levels."
                ) from error
        return {"noise": outcomes}

    def review(self, trainer: Trainer, result: Result) -> Result:
        clean = {"level": 0.0} | variant_scores(trainer.task, result, (), "loss")
        rows: dict[str, list[dict[str, float]]] = {}
        for kind, level in self._conditions():
            folds = [fold.notes["noise"][kind, level] for fold in result.folds]
            rows.setdefault(kind, [clean]).append(
                {"level": level} | variant_scores(trainer.task, result, folds, "loss")
            )
        return result.adding(*(_exhibit(kind, table, result.main_metric) for kind, table in rows.items()))

    def _conditions(self) -> Iterator[tuple[str, float]]:
        return ((kind, level) for kind in get_args(NoiseKind) for level in sorted(set(getattr(self, kind))))


def with_noise(recipe: Recipe, catalog: Catalog, kind: str, level: float) -> Recipe:
    """Put noise after the steps that only resize, crop or drop colour, and before the first that filters."""

    def only_frames(stage: Stage) -> bool:
        step: Any = catalog.stage_class("preprocess", stage.name)
        return step.geometric or issubclass(step, Grey)

    chain = recipe.chain("preprocess")
    framing = tuple(takewhile(only_frames, chain))
    noise = Stage(name="noise", params={"kind": kind, "level": level})
    return recipe.with_chain("preprocess", (*framing, noise, *chain[len(framing) :]))


def _exhibit(kind: str, rows: list[dict[str, float]], metric: str) -> Exhibit:
    title, meaning = _WORDS[kind]
    caption = (
        f"Trained on clean images and tested on noisy copies of the held-out ones. The level is {meaning}. "
        "The loss is against the same images without noise; all intervals are 95%."
    )
    return Exhibit(f"noise_{kind}", title, pd.DataFrame(rows), caption, Plot("level", metric, "low", "high"))
