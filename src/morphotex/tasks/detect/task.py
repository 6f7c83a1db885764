"""What detection asks of its data, what it measures, and how a report shows it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset
from morphotex.data.regions.samples import as_detection_samples
from morphotex.data.targets import Boxes
from morphotex.detection.boxes import as_boxes
from morphotex.detection.drawing import draw_boxes
from morphotex.detection.scoring import counted
from morphotex.errors import ImageError, count
from morphotex.extraction.lazy_images import FilteredImages
from morphotex.model.model import Model
from morphotex.model.predictors.detector import BoxPredictor, frames
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.task import Part, Presentation, Task
from morphotex.tasks.detect.scores import BoxScores, box_outcome


class BoxPresentation(Presentation):
    picture_key = "True boxes are blue. Found boxes are orange, with their scores."

    def output(self) -> str:
        return "Boxes, each with a score."

    def worst(self) -> list[int]:
        outcomes = self.result.outcomes
        errors = outcomes["objects"] - outcomes["found"] + outcomes["false_alarms"]
        return errors[errors > 0].sort_values(ascending=False, kind="stable").index.tolist()

    def caption(self, outcome: pd.Series) -> str:
        alarms = count(outcome["false_alarms"], "false alarm")
        return f"{outcome['found']} of {outcome['objects']} found, {alarms}"

    def picture(self, row: int) -> np.ndarray:
        outcome = self.result.outcomes.loc[[row]]
        scores, reported = BoxScores(outcome), np.s_[: (outcome["found"] + outcome["false_alarms"]).item()]
        return draw_boxes(
            super().picture(row), scores.boxes[0][reported], scores.scores[0][reported], scores.truths[0]
        )


@dataclass
class Detection(Task):
    """It finds the boxes of the ``positive`` class, or else all as one kind."""

    stage_groups = ("preprocess", "detector")
    target, predictor, scores, presentation = Boxes, BoxPredictor, BoxScores, BoxPresentation

    def arrange(self, dataset: Dataset, model: Model | None = None) -> Dataset:
        return as_detection_samples(dataset, self.positive)

    def outcomes(self, predictor: BoxPredictor, part: Part) -> pd.DataFrame:
        outcomes = []
        for frame, image, named, row in zip(
            frames(part.inputs), FilteredImages(part.inputs), part.target.y, part.inputs.rows, strict=True
        ):
            try:
                boxes, scores = predictor.candidates(replace(frame, image=image))
            except ImageError:  # The detector cannot scan it, so its objects count as missed.
                boxes, scores = as_boxes([]), np.empty(0)
            truth = as_boxes([box for _, box in named])
            kept = counted(boxes, truth, as_boxes(part.inputs.dataset.samples[row].ignored))
            outcomes.append(box_outcome(boxes[kept], scores[kept], truth, predictor.detector_.threshold))
        return pd.DataFrame(outcomes)

    def review(self, result: Result) -> list[Exhibit]:
        caption = "The share of held-out objects found, as the threshold falls and false alarms rise."
        plot = Plot("false alarms per image", "sensitivity", "low", "high")
        table = BoxScores(result.outcomes).free_response()
        return [Exhibit("froc", "Sensitivity against false alarms", table, caption, plot)]
