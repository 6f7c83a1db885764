"""What segmentation asks of its data, what it measures, and how a report shows it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.targets import Masks
from morphotex.errors import InputError
from morphotex.extraction.mask_checks import doubt_finding
from morphotex.extraction.memory import MemoryCache
from morphotex.extraction.open_image import OpenImage
from morphotex.masks.legend import has_nuclei
from morphotex.model.model import Model
from morphotex.model.predictors.reference_masks import best_regions, suited, trial_rows
from morphotex.model.predictors.segmenter import MaskPredictor
from morphotex.segmentation.clusters import ClusterSegmenter
from morphotex.segmentation.overlay import KEY, overlay
from morphotex.segmentation.reference import overlap
from morphotex.segmentation.trained import TrainedSegmenter
from morphotex.study.result import Result
from morphotex.study.task import Part, Presentation, Task
from morphotex.tasks.segment.scores import MaskScores, score_table


class MaskPresentation(Presentation):
    picture_key = KEY

    def output(self) -> str:
        return "A mask."

    def worst(self) -> list[int]:
        return self.result.outcomes.query("dice < 1").sort_values("dice", kind="stable").index.tolist()

    def caption(self, outcome: pd.Series) -> str:
        return f"Dice {outcome['dice']:.2f}. {outcome['doubt']}".strip()

    def picture(self, row: int) -> np.ndarray:
        result = self.result
        fold = next(fold for fold in result.folds if row in fold.outcomes.index)
        pipeline = replace(result.model, recipe=fold.recipe, decoding=result.dataset.decoding).pipeline
        image = OpenImage(result.dataset.samples[row].image, pipeline)
        found = fold.notes.get("predictor", result.model.predictor).observe(image)
        return overlay(image.pixels, found.mask, image.mask.array if image.mask else None)


@dataclass
class Segmentation(Task):
    stage_groups = ("preprocess", "segment")
    target, predictor, scores, presentation = Masks, MaskPredictor, MaskScores, MaskPresentation

    def arrange(self, dataset: Dataset, model: Model | None = None) -> Dataset:
        if not all(sample.mask for sample in dataset.samples):
            raise InputError(
                f"task=segment needs a reference mask for each image of '{dataset.root}'. Name them with "
                "--masks, such as '{stem}_mask.png'. With no masks, use `morphotex segment`."
            )
        return dataset

    def outcomes(self, predictor: MaskPredictor, part: Part) -> pd.DataFrame:
        overlaps, doubts = [], []
        for image in part.inputs:
            found: Any = predictor.observe(image)
            overlaps.append(overlap(found.mask, image.mask.array))
            doubts.append(found.message or "")
        shows_nuclei = has_nuclei(part.inputs.dataset.decoding.mask_legend)
        table = score_table(np.array(overlaps), predictor.object_regions_ is None, shows_nuclei)
        table.insert(0, "label", part.target.y)
        return table.assign(doubt=doubts)

    def inner_score(
        self, predictor: MaskPredictor, train: Part, test: Part, memory: MemoryCache
    ) -> np.ndarray:
        """Clusters are scored as they are: training networks to correct them in each trial is too slow."""
        segmenter = train.inputs.pipeline.segmenter
        if isinstance(segmenter, ClusterSegmenter) or not isinstance(segmenter, TrainedSegmenter):
            return best_regions(replace(test.inputs, recipe=suited(train.inputs)))[1]
        return self.fitted_score(predictor, train, test)

    def scores_a_draft(self, recipe: Recipe, catalog: Catalog) -> bool:
        kind = catalog.stage_class("segment", recipe.chain("segment")[0].name)
        return issubclass(kind, ClusterSegmenter) and issubclass(kind, TrainedSegmenter)

    def fitted_score(self, predictor: MaskPredictor, train: Part, test: Part) -> np.ndarray:
        few, fitted = np.searchsorted(test.inputs.rows, trial_rows(test.inputs)), predictor.fit(*train)
        part = Part(replace(test.inputs, recipe=fitted.recipe)[few], test.target[few], test.groups[few])
        return self.outcomes(fitted, part)["dice"].dropna().to_numpy()

    def inspect(self, predictor: MaskPredictor, test: Part) -> dict[str, Any]:
        return {"predictor": predictor}

    def review(self, result: Result) -> list[Finding | None]:
        outcomes = result.outcomes
        empty = tuple(outcomes["sample"][outcomes["true_share"] == 0])
        message = (
            f"{len(empty)} reference masks show nothing to find. Each scores 1 if nothing is found, else 0."
        )
        if result.is_study:  # The quickest fold is the one that compilation did not slow.
            result.costs["predict_ms"] = 1000 * min(f.predict_seconds / len(f.outcomes) for f in result.folds)
        doubts = doubt_finding(dict(zip(outcomes["sample"], outcomes["doubt"], strict=True)))
        return [doubts, Finding("empty_mask", message, empty) if empty else None, _ignored_finding(outcomes)]


def _ignored_finding(outcomes: pd.DataFrame) -> Finding | None:
    """The legend comes from a few masks; this counts in all of them."""
    if (partial := outcomes[outcomes["ignored_share"] > 0]).empty:
        return None
    message = (
        f"{len(partial)} of {len(outcomes)} reference masks mark pixels to ignore, on average "
        f"{partial['ignored_share'].mean():.1%} of the image. They are neither learned from nor scored."
    )
    return Finding("masks", message, tuple(partial["sample"]))
