"""Held-out scores that differ between sites or other subgroups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from morphotex.audit.ranges import explained, halved, halved_result
from morphotex.audit.sites import further_columns, sites, within_sites
from morphotex.data.findings import Finding
from morphotex.study.metric import Metric
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.task import Task

_MOST_COLUMNS, _MOST_VALUES, _LEAST_SAMPLES = 6, 20, 5


def subgroup_scores(task: Task, result: Result) -> Iterator[Finding | Exhibit]:
    """Score the model within sites and in each subgroup, and point out any that lags clearly."""
    outcomes, scores, columns = result.outcomes, dict[str, Metric](), dict[str, np.ndarray]()
    dataset = result.dataset
    found = sites(halved(dataset), result.model.recipe.seed, result.fold_of)
    for site, within, finding in within_sites(halved_result(result) if found else result, found):
        yield from explained([finding], dataset)
        if site.heading != dataset.options.site:  # That has a table of its own.
            columns[site.heading] = site.values[outcomes.index]
            if not dataset.target.ordered:  # Else it is not in the main metric.
                scores[f"within each {site.heading}"] = within
    cells = [dataset.samples[row].extras for row in outcomes.index]
    extras = pd.DataFrame(cells, columns=further_columns(dataset)).fillna("")
    most = min(_MOST_VALUES, len(extras) / _LEAST_SAMPLES)
    for name in extras:
        if 2 <= extras[name].nunique() <= most:
            columns.setdefault(name, extras[name].to_numpy())
    has_classes = task.scores(outcomes).strata > 1
    for name, values in list(columns.items())[:_MOST_COLUMNS]:
        sizes = pd.Series(values).value_counts()
        shown = sizes if len(sizes) <= most else sizes[sizes >= _LEAST_SAMPLES].head(_MOST_VALUES)
        for value in sorted(shown.index):
            own, subgroup = task.scores(outcomes[values == value]), f"{name} = {value or '(empty)'}"
            if has_classes and own.strata < 2:
                nan = np.nan
                scores[subgroup] = replace(
                    result.score, value=nan, low=nan, high=nan, chance=nan, n=sizes[value]
                )
                continue
            score = scores[subgroup] = own.main()
            metric = own.for_subgroups or result.main_metric
            score = own.metrics()[metric] if own.for_subgroups else score
            if score.falls_short_of(result.metrics[metric].worst):
                message = f"Where {subgroup}, {metric} is {score.poor} {score}, on {score.n} samples."
                yield Finding("weak_subgroup", message)
    if scores:
        keys = ("value", "low", "high", "n", "chance")
        rows = [
            {"subgroup": name} | {key: getattr(score, key) for key in keys} for name, score in scores.items()
        ]
        caption = f"Held-out {result.main_metric}, over the classes that each subgroup holds."
        caption += " It is undefined for a subgroup with one class." if has_classes else ""
        plot = Plot("subgroup", "value", "low", "high", kind="bars")
        yield Exhibit("subgroups", "Scores by subgroup", pd.DataFrame(rows), caption, plot)
