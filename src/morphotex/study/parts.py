"""What the parts of a sample add: its columns, its images, all but its size, and each image of a case."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from morphotex.data.findings import Finding
from morphotex.model.cases import MOST_DECIDING
from morphotex.model.model import Model
from morphotex.model.predictors.base import SIZE
from morphotex.plotting import words
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.task import Task
from morphotex.study.trainer import Trainer
from morphotex.study.variants import further_scores, variant_scores


def inspect_parts(
    trainer: Trainer, model: Model, rows: np.ndarray, train: np.ndarray | None = None
) -> dict[str, Any]:
    """Return notes on held-out ``rows``. Only a model just fitted on ``train`` has its parts alone."""
    part, predictor = trainer.part(model.recipe, rows), model.predictor
    alone, parts = (
        {},
        {} if train is None else predictor.alone(trainer.part(model.recipe, train), part.inputs),
    )
    for name, (own, inputs) in parts.items():
        own.expect(trainer.dataset.target)
        alone[name] = trainer.task.outcomes(own, part._replace(inputs=inputs)).set_axis(rows)
    deciding = (found[:MOST_DECIDING] for found in predictor.influences(part.inputs))
    return {"alone": alone, "deciding": dict(zip(rows.tolist(), deciding, strict=False))}


def part_exhibits(task: Task, result: Result) -> list[Exhibit | Finding | None]:
    return [_inputs(task, result), *_size_alone(task, result), _deciding_images(result)]


def _compared(task: Task, result: Result, whole: str, names: Sequence[str]) -> pd.DataFrame:
    variants = {whole: list[pd.DataFrame]()} | {
        f"{name} alone": [fold.notes["alone"][name] for fold in result.folds] for name in names
    }
    return pd.DataFrame(
        {"inputs": name}
        | variant_scores(task, result, folds, "gain")
        | further_scores(task, result, folds, "gain")
        for name, folds in variants.items()
    )


def _size_alone(task: Task, result: Result) -> Iterator[Exhibit | Finding]:
    if SIZE not in result.folds[0].notes["alone"]:
        return
    table = _compared(task, result, "the model", [SIZE])
    caption = (
        "Many radiomic features follow the object's size. On the same folds, a model of nothing but that "
        "shows what the rest adds: the gain. All intervals are 95%, and those of the gains are paired."
    )
    plot = Plot("inputs", result.main_metric, "low", "high", kind="bars")
    yield Exhibit("size", "The model beside size alone", table, caption, plot, headline=True)
    own, size = table.to_dict("records")
    if result.score.beats_chance and not any(size[name] > 0 for name in size if name.endswith("gain_low")):
        metrics = (name for name in result.metrics if name in own)
        scores = (f"{words(name)} {size[name]:.3g} against {own[name]:.3g}" for name in metrics)
        yield Finding(
            "size_alone",
            f"The object's size alone does about as well as the model: {'; '.join(scores)}. Its shape and "
            "texture are not shown to add anything.",
        )


def _inputs(task: Task, result: Result) -> Exhibit | None:
    if not (names := [name for name in result.folds[0].notes["alone"] if name != SIZE]):
        return None
    table = _compared(task, result, " and ".join(names), names)
    caption = (
        "On the same folds. The gain is what using both adds to each alone, so that of the columns alone "
        "says whether the images add anything. All intervals are 95%, and those of the gains are paired."
    )
    plot = Plot("inputs", result.main_metric, "low", "high", kind="bars")
    return Exhibit("inputs", "Images, columns and both", table, caption, plot, headline=True)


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
