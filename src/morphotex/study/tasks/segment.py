"""Segmentation: a mask for each image, scored against a reference mask."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset, Finding
from morphotex.data.masks import has_nuclei
from morphotex.errors import ConfigError, InputError
from morphotex.model.features import FeatureStore
from morphotex.model.imaging import Imaging, PinnedModel
from morphotex.model.model import Model
from morphotex.model.recipe import Recipe
from morphotex.model.segmentation import SegmenterHead
from morphotex.model.source import Source
from morphotex.segmentation.clusters import ClusterSegmenter
from morphotex.segmentation.overlay import KEY, overlay
from morphotex.segmentation.reference import CELL, NUCLEUS, Regions, dice, overlap, suited_settings, survey
from morphotex.segmentation.trained import TrainedSegmenter
from morphotex.study.intervals import Estimate
from morphotex.study.result import Result
from morphotex.study.tasks.base import Task, WeightedScore
from morphotex.study.tasks.segment_doubts import doubt_finding
from morphotex.study.tasks.segment_scores import score_table, segmentation_metrics
from morphotex.study.tasks.segment_trials import Trials, pair

#: A trial is scored on at most this many images of each inner fold, and on fewer if they are large.
_TRIAL_IMAGES, _TRIAL_PIXELS = 32, 2**21
#: A trained segmenter learns from at most this many images.
_LEARNED_IMAGES = 1000


@dataclass
class Segmentation(Task):
    """Scored by the mean Dice coefficient of the nucleus or, in masks of one kind of object, of that."""

    groups = ("preprocess", "segment")
    picture_key = KEY

    def __post_init__(self) -> None:
        self._trials = Trials()
        self._surveys: dict[str, np.ndarray] = {}

    def arrange(self, dataset: Dataset) -> Dataset:
        if dataset.table or not all(sample.mask for sample in dataset.samples):
            raise InputError(
                f"task=segment needs a reference mask for each image of '{dataset.root}'. Name them with "
                "--masks, such as '{stem}_mask.png'. With no masks, use `morphotex segment`."
            )
        return dataset

    def warm(self, store: FeatureStore, recipe: Recipe) -> None:
        segmenter = store.imaging(recipe).segmenter
        if segmenter is None or isinstance(segmenter, PinnedModel):
            raise ConfigError(
                "task=segment needs a segmenter to train, such as segment=kmeans. "
                "To score a saved one, use `morphotex evaluate`."
            )
        if not self._surveyed(store, recipe)[:, 0].any():
            raise InputError(
                f"Every mask of '{store.dataset.root}' is empty. Check --masks and their colours."
            )

    def fit(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> Model:
        recipe, shares = self._suited(store, recipe, rows), self._surveyed(store, recipe)[rows, 0]
        imaging, shows_nuclei = store.imaging(recipe), has_nuclei(store.dataset.decoding.mask_legend)
        if isinstance(imaging.segmenter, TrainedSegmenter):
            trained, found = _trained(store, imaging, rows), NUCLEUS if shows_nuclei else CELL
        else:
            overlaps = self._trials.overlaps(store, recipe, self._few(store, recipe, rows))
            trained, found = None, _best_regions(overlaps, shows_nuclei)[0]
        regions = None if shows_nuclei and found == NUCLEUS else list(found)
        usual = [float(shares[shares > 0].min()), float(shares.max())] if shares.any() else None
        head = SegmenterHead(trained, regions, usual)
        return Model(recipe, head, store.dataset.decoding, catalog=store.catalog)

    def outcomes(self, store: FeatureStore, model: Model, rows: np.ndarray) -> pd.DataFrame:
        head, imaging = cast(SegmenterHead, model.head), store.imaging(model.recipe)
        overlaps, doubts = [], []
        for source in map(store.source, rows):
            prediction = head.observe(imaging, source)
            reference = source.open(store.dataset.decoding)[1]
            assert prediction.mask is not None
            assert reference is not None
            overlaps.append(overlap(prediction.mask, reference))
            doubts.append(prediction.message or "")
        table = score_table(np.array(overlaps), head.nuclear, has_nuclei(store.dataset.decoding.mask_legend))
        table.insert(0, "label", store.dataset.labels[rows])
        return table.assign(doubt=doubts)

    def scorer(self, outcomes: pd.DataFrame) -> WeightedScore:
        values = outcomes["dice"].to_numpy(float)
        return lambda weights: weights @ values / weights.sum(axis=1)

    def metrics(self, outcomes: pd.DataFrame) -> dict[str, Estimate]:
        return segmentation_metrics(outcomes)

    def rehearsal(
        self, store: FeatureStore, train: np.ndarray, test: np.ndarray
    ) -> Callable[[Recipe], float]:
        """Clusters are scored as they are: training networks to correct them in each trial is too slow."""
        shows_nuclei = has_nuclei(store.dataset.decoding.mask_legend)

        def score(recipe: Recipe) -> float:
            segmenter, rows = store.imaging(recipe).segmenter, self._few(store, recipe, test)
            if isinstance(segmenter, TrainedSegmenter) and not isinstance(segmenter, ClusterSegmenter):
                return Task.rehearsal(self, store, train, rows)(recipe)
            overlaps = self._trials.overlaps(store, self._suited(store, recipe, train), rows)
            return _best_regions(overlaps, shows_nuclei)[1]

        return score

    def inspect(
        self, store: FeatureStore, model: Model, train: np.ndarray, test: np.ndarray
    ) -> dict[str, Any]:
        return {"head": model.head}

    def worst(self, result: Result) -> list[int]:
        return result.outcomes.query("dice < 1").sort_values("dice", kind="stable").index.tolist()

    def account(self, outcome: pd.Series) -> str:
        return f"Dice {outcome['dice']:.2f}. {outcome['doubt']}".strip()

    def picture(self, store: FeatureStore, result: Result, row: int) -> np.ndarray:
        fold = next(fold for fold in result.folds if row in fold.outcomes.index)
        head = fold.notes.get("head", result.model.head)
        image, reference = store.source(row).open(store.dataset.decoding)
        return overlay(image, head.observe(store.imaging(fold.recipe), store.source(row)).mask, reference)

    def review(self, store: FeatureStore, result: Result) -> Result:
        outcomes = result.outcomes
        empty = outcomes["sample"][outcomes["true_share"] == 0]
        message = (
            f"{len(empty)} reference masks show nothing to find. Each scores 1 if nothing is found, else 0."
        )
        # The quickest fold is the one that compilation did not slow.
        seconds = min(fold.predict_seconds / len(fold.outcomes) for fold in result.folds)
        return replace(result, costs=result.costs | {"predict_ms": 1000 * seconds}).adding(
            doubt_finding(dict(zip(outcomes["sample"], outcomes["doubt"], strict=True))),
            Finding("empty_mask", message, tuple(empty)) if len(empty) else None,
        )

    def _surveyed(self, store: FeatureStore, recipe: Recipe) -> np.ndarray:
        """Return the `survey` of every reference mask."""
        key = recipe.key("preprocess")
        if key not in self._surveys:
            imaging, surveys = store.imaging(recipe.only(["preprocess"])), np.empty((len(store.dataset), 4))
            for row, _, values in store.each(
                "Reading masks", [imaging.setting("survey")], partial(_survey, imaging)
            ):
                surveys[row] = values
            self._surveys[key] = surveys
        return self._surveys[key]

    def _suited(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> Recipe:
        """Fill in the parameters that were left open, such as the polarity, from the masks of ``rows``."""
        (stage,) = recipe.chain("segment")
        suited = suited_settings(self._surveyed(store, recipe)[rows])
        open_ = {name: value for name, value in suited.items() if stage.params.get(name, 0) in (None, "auto")}
        return recipe.with_chain("segment", [stage.given(**open_)])

    def _few(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> np.ndarray:
        """Choose by content, so that every search that may use an image does, and shares the work on it."""
        rows = _by_content(store, rows)[:_TRIAL_IMAGES]
        pixels = np.minimum(self._surveyed(store, recipe)[rows, 3], 512) ** 2
        return rows[np.cumsum(pixels) <= _TRIAL_PIXELS]


def _by_content(store: FeatureStore, rows: np.ndarray) -> np.ndarray:
    return np.array(sorted(rows, key=lambda row: store.dataset.samples[row].digest))


def _best_regions(overlaps: np.ndarray, shows_nuclei: bool) -> tuple[Regions, float]:
    """Return which of a segmenter's regions stand for the references' nuclei or objects, and their Dice."""
    options = [NUCLEUS] if overlaps[:, NUCLEUS].any() else []
    options += [] if options and shows_nuclei else [CELL]
    scores = [float(dice(overlaps, found, NUCLEUS if shows_nuclei else CELL).mean()) for found in options]
    return options[int(np.argmax(scores))], max(scores)


def _trained(store: FeatureStore, imaging: Imaging, rows: np.ndarray) -> TrainedSegmenter:
    rows, count = _by_content(store, rows)[:_LEARNED_IMAGES], min(len(store.dataset), _LEARNED_IMAGES)
    work, setting = partial(_examples, imaging, count), imaging.setting("examples", count)
    examples = {row: array for row, _, array in store.each("Sampling pixels", [setting], work, list(rows))}
    return cast(TrainedSegmenter, imaging.segmenter).learn(np.concatenate([examples[row] for row in rows]))


def _survey(imaging: Imaging, source: Source, wanted: list[int]) -> list[np.ndarray]:
    return [survey(*pair(imaging, source))]


def _examples(imaging: Imaging, count: int, source: Source, wanted: list[int]) -> list[np.ndarray]:
    return [cast(TrainedSegmenter, imaging.segmenter).examples(*pair(imaging, source), count)]
