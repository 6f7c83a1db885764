"""Detection: a box round each object."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset, Sample
from morphotex.data.omissions import count
from morphotex.data.regions import as_detection_samples
from morphotex.detection.boxes import as_boxes, clipped, sides
from morphotex.detection.drawing import draw_boxes
from morphotex.errors import ImageError
from morphotex.model.detection import DetectorHead
from morphotex.model.features import FeatureStore
from morphotex.model.model import Model
from morphotex.model.recipe import Recipe
from morphotex.model.scene import Scene
from morphotex.model.scenes import Scenes
from morphotex.study.box_scores import BoxScores, box_outcome
from morphotex.study.intervals import Estimate
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.tasks.base import Task, WeightedScore

#: Fewer groups with no object than this are dealt out freely, so that they do not limit the folds.
_ENOUGH_GROUPS = 10


@dataclass
class Detection(Task):
    """Scored by average precision. It finds the boxes of the ``positive`` class, or else all as one kind."""

    groups = ("preprocess", "detector")
    picture_key = "True boxes are blue. Found boxes are orange, with their scores."

    def arrange(self, dataset: Dataset) -> Dataset:
        return as_detection_samples(dataset, self.positive)

    def strata(self, dataset: Dataset) -> np.ndarray:
        boxed = np.array([bool(sample.boxes) for sample in dataset.samples])
        with_objects, without = (len(set(dataset.groups[kind])) for kind in (boxed, ~boxed))
        if without < min(_ENOUGH_GROUPS, with_objects):
            return super().strata(dataset)
        return np.where(boxed, "with objects", "without objects")

    def warm(self, store: FeatureStore, recipe: Recipe) -> None:
        Scenes.prepare(store, recipe)

    def fit(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> Model:
        scenes, samples = Scenes(store, recipe, rows), [store.dataset.samples[row] for row in rows]
        detector = store.catalog.build("detector", recipe.chain("detector")[0], random_state=recipe.seed)
        detector.fit(scenes, [_shown(*pair) for pair in zip(scenes.frames, samples, strict=True)])
        names = {name for sample in samples for name, _ in sample.boxes}
        head = DetectorHead(detector, names.pop() if len(names) == 1 else "object")
        return Model(recipe, head, store.dataset.decoding, catalog=store.catalog)

    def outcomes(self, store: FeatureStore, model: Model, rows: np.ndarray) -> pd.DataFrame:
        head, scenes = cast(DetectorHead, model.head), Scenes(store, model.recipe, rows)
        outcomes = []
        for position, row in enumerate(rows):
            scene = replace(scenes.frames[position], image=scenes[position])
            try:
                boxes, scores = head.candidates(scene)
            except ImageError:  # The detector cannot scan it, so its objects count as missed.
                boxes, scores = as_boxes([]), np.empty(0)
            outcomes.append(
                box_outcome(boxes, scores, _truth(store.dataset.samples[row]), head.detector.threshold)
            )
        return pd.DataFrame(outcomes)

    def scorer(self, outcomes: pd.DataFrame) -> WeightedScore:
        return BoxScores(outcomes).average_precision

    def metrics(self, outcomes: pd.DataFrame) -> dict[str, Estimate]:
        return BoxScores(outcomes).metrics()

    def worst(self, result: Result) -> list[int]:
        outcomes = result.outcomes
        errors = outcomes["objects"] - outcomes["found"] + outcomes["false_alarms"]
        return errors[errors > 0].sort_values(ascending=False, kind="stable").index.tolist()

    def account(self, outcome: pd.Series) -> str:
        alarms = count(outcome["false_alarms"], "false alarm")
        return f"{outcome['found']} of {outcome['objects']} found, {alarms}"

    def picture(self, store: FeatureStore, result: Result, row: int) -> np.ndarray:
        outcome = result.outcomes.loc[[row]]
        held_out, reported = BoxScores(outcome), np.s_[: (outcome["found"] + outcome["false_alarms"]).item()]
        image = super().picture(store, result, row)
        return draw_boxes(
            image, held_out.boxes[0][reported], held_out.scores[0][reported], held_out.truths[0]
        )

    def review(self, store: FeatureStore, result: Result) -> Result:
        caption = "The share of held-out objects found, as the threshold falls and false alarms rise."
        plot = Plot("false alarms per image", "sensitivity", "low", "high")
        table = BoxScores(result.outcomes).free_response()
        return result.adding(Exhibit("froc", "Sensitivity against false alarms", table, caption, plot))


def _truth(sample: Sample) -> np.ndarray:
    return as_boxes([box for _, box in sample.boxes])


def _shown(frame: Scene, sample: Sample) -> np.ndarray:
    """Return a sample's boxes in its preprocessed image, less those that were mostly cropped away."""
    boxes = frame.boxes_from_source(_truth(sample))
    inside = clipped(boxes, frame.image.shape)
    return inside[2 * sides(inside).prod(axis=1) >= sides(boxes).prod(axis=1)]
