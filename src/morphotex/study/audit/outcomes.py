"""What held-out predictions say of the data: doubtful labels, and scores that differ between sites."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from morphotex.data.dataset import Finding
from morphotex.data.omissions import count
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.tasks.base import Task
from morphotex.study.tasks.classify import class_scores

_MOST_LABELS = 20
_LEAST_ODDS = 4
_MOST_COLUMNS, _MOST_VALUES, _LEAST_SAMPLES = 6, 20, 5


def doubtful_labels(result: Result) -> Iterator[Finding | Exhibit]:
    """List the samples that another class claims as surely as it does its own (Northcutt et al. 2021)."""
    if not result.score.low > result.score.chance:
        return
    scores = class_scores(result.outcomes)
    rows, rivals = np.arange(len(scores.truth)), scores.probabilities.argmax(axis=1)
    given, rival = scores.probabilities[rows, scores.truth], scores.probabilities[rows, rivals]
    sizes = np.bincount(scores.truth, minlength=len(scores.classes))
    usual = np.bincount(scores.truth, given, len(sizes)) / np.maximum(sizes, 1)
    doubtful = np.flatnonzero((rival >= _LEAST_ODDS * given) & (rival >= np.minimum(usual[rivals], 0.9)))
    if not len(doubtful):
        return
    worst = doubtful[np.argsort(given[doubtful], kind="stable")][:_MOST_LABELS]
    table = result.outcomes.iloc[worst][["sample", "label"]].assign(
        likelier=np.array(scores.classes)[rivals[worst]], probability=rival[worst]
    )
    message = (
        f"Take a second look at {count(len(worst), 'label')}, which held-out predictions contradict. "
        "Judge by the sample itself: copying the model's answer inflates the score."
    )
    yield Finding("doubtful_label", message, tuple(table["sample"]))
    yield Exhibit(
        "doubtful_labels", "Labels worth a second look", table, "The most firmly contradicted first."
    )


def subgroup_scores(task: Task, result: Result) -> Iterator[Finding | Exhibit]:
    """Score each value of the label table's further columns, and point out any that lags clearly."""
    extras = pd.DataFrame([result.dataset.samples[row].extras for row in result.outcomes.index]).fillna("")
    most = min(_MOST_VALUES, len(extras) / _LEAST_SAMPLES)
    columns = [name for name in extras if 2 <= extras[name].nunique() <= most][:_MOST_COLUMNS]
    rows = []
    for name in columns:
        for value, part in result.outcomes.groupby(extras[name].to_numpy()):
            score, subgroup = task.metrics(part)[result.main_metric], f"{name} = {value or '(empty)'}"
            rows.append({"subgroup": subgroup} | vars(score))
            if score.high < result.score.low:
                message = f"Where {subgroup}, {result.main_metric} is only {score}, on {score.n} samples."
                yield Finding("weak_subgroup", message)
    if rows:
        caption = f"Held-out {result.main_metric}, over the classes that each subgroup holds."
        plot = Plot("subgroup", "value", "low", "high", kind="bars")
        yield Exhibit("subgroups", "Scores by subgroup", pd.DataFrame(rows), caption, plot)
