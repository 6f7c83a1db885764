"""The runs of a comparison, each with its metric and a name that tells it from the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from morphotex.config.catalog import Catalog
from morphotex.errors import InputError, suggest
from morphotex.study.contrast import contrasts, differing_settings, spelled
from morphotex.study.metric import Metric
from morphotex.study.record import Record
from morphotex.study.same_samples import Answered, Match, same_samples
from morphotex.study.task import Scored, Task, build_task
from morphotex.tracking.runs import Run, doubt_kinds


@dataclass(frozen=True, eq=False)
class Entrant:
    """A run with the ``settings`` in which the runs differ. ``name`` is for a legend."""

    run: Run
    catalog: Catalog
    metric: str
    positive: str | None
    label: str
    name: str
    settings: dict[str, Any]

    @property
    def record(self) -> Record:
        return self.run.record

    @property
    def score(self) -> Metric:
        return self.record.metrics[self.metric]

    @property
    def differs(self) -> str:
        return spelled(self.settings)

    @cached_property
    def task(self) -> Task:
        return build_task(self.record.settings.recipe, self.catalog)

    @cached_property
    def answered(self) -> Answered:
        return Answered(self.record, self.run.folds())

    def scored(self) -> Scored:
        is_study = self.record.kind != "evaluate"
        return Scored(
            self.name, self.task, self.run.outcomes, self.record.metrics, self.answered.folds, is_study
        )

    def match(self, other: "Entrant", *, by_name: bool) -> Match:
        if self.metric != other.metric:
            return Match(note=f"One is scored by {self.metric}, and the other by {other.metric}.")
        return same_samples(self.answered, other.answered, by_name=by_name)


def entrants(
    runs: Sequence[Run], catalog: Catalog, metric: str | None, positive: str | None, *, every: bool
) -> list[Entrant]:
    """Return the runs that have the metric, which one must have, or ``every`` one."""
    classes = {name for run in runs for name in run.record.classes}
    if positive is not None and positive not in classes:
        raise InputError(f"--positive '{positive}' is not a class. {suggest(positive, classes)}")
    trained_with = (run.record.settings.recipe.task.params.get("positive") for run in runs)
    positive = positive or next(filter(None, trained_with), None)
    metrics = {run.run_id: _metric(run.record, metric, positive) for run in runs}
    kept = [run for run in runs if metrics[run.run_id] in run.record.metrics]
    if not kept or (every and len(kept) < len(runs)):
        raise _no_such_metric(next(run for run in runs if run not in kept), str(metric))
    records, labels = [run.record for run in kept], Counter(map(_label, kept))
    found = []
    for run, settings, contrast in zip(kept, differing_settings(records), contrasts(records), strict=True):
        # A model's tests and repeats go by its name too.
        label = _label(run) + (f" ({run.run_id[:8]})" if labels[_label(run)] > 1 else "")
        name = " ".join(filter(None, [label, "(do not rely)" if doubt_kinds(run.record) else "", contrast]))
        found.append(Entrant(run, catalog, metrics[run.run_id], positive, label, name, settings))
    return found


def _label(run: Run) -> str:
    return f"{run.record.name}/{run.version}" if run.version else run.record.name


def _metric(record: Record, metric: str | None, positive: str | None) -> str:
    """Return the metric's name in this run. A rate that names no class is the positive one's."""
    if metric is None:
        return record.main_metric
    name, dot, label = metric.partition(".")
    metric = name.lower() + dot + label
    is_rate = record.classes and f"{metric}.{positive}" in record.metrics
    return f"{metric}.{positive}" if is_rate else metric


def _no_such_metric(run: Run, metric: str) -> InputError:
    names = run.record.metrics
    if of_classes := [name for name in names if name.startswith(f"{metric}.")]:
        return InputError(f"--metric {metric} needs a class. Add --positive CLASS, or use {of_classes[0]}.")
    choices = names if "." in metric else run.record.overall
    return InputError(f"{_label(run)} has no metric '{metric}'. {suggest(metric, choices)}")
