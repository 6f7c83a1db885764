"""The score by group, where the samples of a patient or lesion share one label but were answered singly."""

from typing import Any

import pandas as pd

from morphotex.data.dataset import Dataset
from morphotex.model.model import Model
from morphotex.study.metric import table_row
from morphotex.study.result import Exhibit, Result
from morphotex.study.task import Task
from morphotex.study.trainer import Trainer


def inspect_groups(trainer: Trainer, model: Model, outcomes: pd.DataFrame) -> dict[str, Any]:
    """Return notes on one fold's outcomes. Its own model decides, as the final one has seen these groups."""
    if not _has_labelled_groups(dataset := trainer.dataset):
        return {}
    grouped = outcomes.assign(group=dataset.groups[outcomes.index])
    return {"by_group": trainer.task.pooled(model.predictor, grouped)}


def group_scores(task: Task, result: Result) -> Exhibit | None:
    """Return the score by sample beside that by group."""
    if result.folds[0].notes.get("by_group") is None:
        return None
    pooled = pd.concat([fold.notes["by_group"] for fold in result.folds]).sort_values("group")
    if len(pooled) == len(result.outcomes):
        return None
    scores = task.scores(pooled, task.positive)
    names = [result.main_metric, *scores.key_metrics()]
    rows = [
        {"by": "sample"} | table_row(result.outcomes, result.metrics, names),
        {"by": "group"} | table_row(pooled, scores.supported(), names),
    ]
    caption = (
        "Each group has one label, so it can be given one answer: the model's own rule, applied to the mean "
        "of its held-out probabilities or numbers. The run's headline score is that by sample."
    )
    return Exhibit("by_group", "Scores by sample and by group", pd.DataFrame(rows), caption, headline=True)


def _has_labelled_groups(dataset: Dataset) -> bool:
    if dataset.has_cases or not dataset.target.labelled:
        return False
    labelled = {(sample.group, sample.label) for sample in dataset.samples}
    return len(dict(labelled)) == len(labelled) < len(dataset)
