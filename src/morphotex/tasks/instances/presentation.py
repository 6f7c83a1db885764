"""How a report shows found objects and their counts."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from morphotex.detection.objects import Objects, paired
from morphotex.extraction.objects import true_objects
from morphotex.extraction.open_image import OpenImage
from morphotex.io.annotations.entries import UNNAMED
from morphotex.plotting import COLOURS, GREY, Drawing, short
from morphotex.segmentation.overlay import object_overlay
from morphotex.segmentation.polygons import GREEN, ORANGE, Outline, box_outlines, outlines
from morphotex.study.task import Presentation
from morphotex.tasks.instances.scores import ObjectScores

_RED, _YELLOW = (255, 0, 0), (255, 255, 0)
_PANELS_ACROSS, _MOST_PANELS = 3, 12


class ObjectPresentation(Presentation):
    picture_key = (
        "Green: found. Yellow: found, with the wrong class. Orange: found where there is none, or outlined "
        "too differently. Red: missed. A case is shown by its first image."
    )
    pseudo_group = "a pseudo-group, whose objects are all wrong for the one end and all right for the other"
    sentences: ClassVar[dict[str, str]] = {
        "descriptor": "Each object was described by {}, and by its size, neighbours and surroundings.",
        "pool": "The counts of a case's images were joined by {}.",
    }

    def output(self) -> str:
        return "Each object's outline or box and its class, and the count and share of each class."

    def method(self) -> str:
        return (
            "A found object was paired with a true one by an intersection over union of 0.5, or by a marked "
            "point that lay on it."
        )

    def class_size(self, label: str) -> int:
        return int(ObjectScores(self.result.outcomes).tally("true", label).sum())

    def worst(self) -> list[int]:
        outcomes = self.result.outcomes
        errors = outcomes["true"] + outcomes["found"] - 2 * outcomes["right"]
        return errors[errors > 0].sort_values(ascending=False, kind="stable").index.tolist()

    def caption(self, outcome: pd.Series) -> str:
        true, found, pairs, right = (int(outcome[name]) for name in ("true", "found", "paired", "right"))
        wrong = f", {pairs - right} of the wrong class" if right < pairs else ""
        return f"{pairs} of {true} found{wrong}; {found - pairs} false"

    def picture(self, row: int) -> np.ndarray:
        result, sample = self.result, self.result.shown(row)
        fold = next(fold for fold in result.folds if row in fold.outcomes.index)
        pipeline = replace(result.model, recipe=fold.recipe, decoding=result.dataset.decoding).pipeline
        image = OpenImage(sample.image, pipeline)
        found, calls, _ = fold.notes.get("predictor", result.model.predictor).examine(image)
        true, classes = true_objects(image, sample)
        pairs, colours = paired(found, true), dict[int, tuple[int, int, int]]()
        for place, name in zip(pairs.found.tolist(), classes[pairs.true], strict=True):
            colours[place] = GREEN if name in (calls[place], UNNAMED) else _YELLOW
        hit = set(pairs.true.tolist())
        missed = [each._replace(colour=_RED) for n, each in enumerate(_outlines(true)) if n not in hit]
        shown = [each._replace(colour=colours.get(n, ORANGE)) for n, each in enumerate(_outlines(found))]
        return object_overlay(image.pixels, missed + shown)

    def plots(self) -> list[Drawing]:
        scores = ObjectScores(self.result.outcomes)
        labels = ["", *scores.classes][:_MOST_PANELS] if len(scores.classes) > 1 else [""]
        across = 2 if len(labels) == 4 else min(len(labels), _PANELS_ACROSS)
        size = (2.4 * across + 0.5, 2.4 * -(-len(labels) // across) + 0.3)
        caption = "A point for each held-out sample. On the line, the count is exact."
        return [Drawing("count_plot", "Counts", caption, size, partial(_draw_counts, scores, labels, across))]


def _outlines(objects: Objects) -> list[Outline]:
    if objects.labels is not None:
        return outlines(objects.labels.clip(min=0))
    return box_outlines(objects.boxes + np.array([-2, -2, 2, 2]) * objects.are_points)


def _draw_counts(scores: ObjectScores, labels: list[str], across: int, figure: Figure) -> None:
    figure.set_layout_engine("constrained")
    for place, label in enumerate(labels, start=1):
        axes = figure.add_subplot(-(-len(labels) // across), across, place)
        true, found = scores.tally("true", label), scores.tally("found", label)
        axes.plot(*[[0, max(true.max(), found.max(), 1)]] * 2, color=GREY, linewidth=1)
        axes.plot(true, found, "o", markersize=3.5, alpha=0.5, color=COLOURS[0])
        axes.set(title=short(label, 30) or "All objects", xlabel="true", ylabel="found")
        axes.locator_params(nbins=4, integer=True)
