"""What the parts of a sample add: its columns and its images, and each image of a case."""

from typing import Any

import numpy as np
import pandas as pd

from morphotex.model.cases import MOST_DECIDING
from morphotex.model.model import Model
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.task import Task
from morphotex.study.trainer import Trainer
from morphotex.study.variants import further_scores, variant_scores


def inspect_parts(trainer: Trainer, model: Model, rows: np.ndarray, *, fitted: bool = True) -> dict[str, Any]:
    """Return notes on held-out ``rows``. Only a model that was just ``fitted`` still has its parts alone."""
    part, predictor = trainer.part(model.recipe, rows), model.predictor
    alone = {}
    for name, (own, inputs) in (predictor.alone(part.inputs) if fitted else {}).items():
        own.expect(trainer.dataset.target)
        alone[name] = trainer.task.outcomes(own, part._replace(inputs=inputs)).set_axis(rows)
    deciding = (found[:MOST_DECIDING] for found in predictor.influences(part.inputs))
    return {"alone": alone, "deciding": dict(zip(rows.tolist(), deciding, strict=False))}


def part_exhibits(task: Task, result: Result) -> list[Exhibit | None]:
    return [_inputs(task, result), _deciding_images(result)]


def _inputs(task: Task, result: Result) -> Exhibit | None:
    if not (names := list(result.folds[0].notes["alone"])):
        return None
    variants = {" and ".join(names): list[pd.DataFrame]()} | {
        f"{name} alone": [fold.notes["alone"][name] for fold in result.folds] for name in names
    }
    rows = [
        {"inputs": name}
        | variant_scores(task, result, folds, "gain")
        | further_scores(task, result, folds, "gain")
        for name, folds in variants.items()
    ]
    caption = (
        "On the same folds. The gain is what using both adds to each alone, so that of the columns alone "
        "says whether the images add anything. All intervals are 95%, and those of the gains are paired."
    )
    plot = Plot("inputs", result.main_metric, "low", "high", kind="bars")
    return Exhibit("inputs", "Images, columns and both", pd.DataFrame(rows), caption, plot, headline=True)


def _deciding_images(result: Result) -> Exhibit | None:
    samples, outcomes = result.dataset.samples, result.outcomes
    rows = [
        (samples[row].id, samples[row].label, outcomes["predicted"][row], len(members), members[n].id, effect)
        for row, found in sorted(result.deciding.items())
        for members in [samples[row].members]
        for n, effect in found
        if len(members) > 1
    ]
    if not rows:
        return None
    caption = (
        f"Up to {MOST_DECIDING} images of each held-out case that has several, with how far the evidence for "
        "its answer falls without that image: in log odds for a class, and in its own units for a number."
    )
    table = pd.DataFrame(rows, columns=["case", "label", "predicted", "images", "image", "effect"])
    return Exhibit("deciding_images", "Which images decided", table, caption)
