"""Held-out scores that differ between sites or other subgroups."""

from collections.abc import Iterator

import pandas as pd

from morphotex.data.findings import Finding
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.task import Task

_MOST_COLUMNS, _MOST_VALUES, _LEAST_SAMPLES = 6, 20, 5


def subgroup_scores(task: Task, result: Result) -> Iterator[Finding | Exhibit]:
    """Score each value of the label table's further columns, and point out any that lags clearly."""
    extras = pd.DataFrame([result.dataset.samples[row].extras for row in result.outcomes.index]).fillna("")
    most = min(_MOST_VALUES, len(extras) / _LEAST_SAMPLES)
    columns = [name for name in extras if 2 <= extras[name].nunique() <= most][:_MOST_COLUMNS]
    rows = []
    for name in columns:
        for value, part in result.outcomes.groupby(extras[name].to_numpy()):
            score, subgroup = (
                task.scores(part).metrics()[result.main_metric],
                f"{name} = {value or '(empty)'}",
            )
            rows.append(
                {"subgroup": subgroup}
                | {key: getattr(score, key) for key in ("value", "low", "high", "n", "chance")}
            )
            if score.falls_short_of(result.score.worst):
                message = f"Where {subgroup}, {result.main_metric} is only {score}, on {score.n} samples."
                yield Finding("weak_subgroup", message)
    if rows:
        caption = f"Held-out {result.main_metric}, over the classes that each subgroup holds."
        plot = Plot("subgroup", "value", "low", "high", kind="bars")
        yield Exhibit("subgroups", "Scores by subgroup", pd.DataFrame(rows), caption, plot)
