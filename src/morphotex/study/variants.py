"""Score the held-out samples of a study under another condition, such as noise or less training data."""

from collections.abc import Sequence

import pandas as pd

from morphotex.study.difference import Difference
from morphotex.study.metric import Metric, Scores
from morphotex.study.result import Result, named_outcomes
from morphotex.study.task import Task


def variant_scores(task: Task, result: Result, folds: Sequence[pd.DataFrame], gap: str) -> dict[str, float]:
    """Return a table row: the main metric of each fold's other outcomes, or with none of the study's own.

    ``gap`` names the columns that hold how much better the study's score is, with its paired 95% interval.
    """
    other = _scores(task, result, folds)
    score = other.main()
    return (
        {result.main_metric: score.value, "low": score.low, "high": score.high}
        | _gain(gap, score, Difference.of(_scores(task, result, ()), other))
        | {"n": score.n, "chance": score.chance}
    )


def further_scores(task: Task, result: Result, folds: Sequence[pd.DataFrame], gap: str) -> dict[str, float]:
    """Return more of that row: the same for each metric that the task has `also_compared`."""
    own, other, row = _scores(task, result, ()), _scores(task, result, folds), dict[str, float]()
    metrics = other.metrics() if folds and own.also_compared else result.metrics
    for name in own.also_compared:
        score = metrics[name]
        row |= {name: score.value, f"{name}_low": score.low, f"{name}_high": score.high}
        row |= _gain(f"{name}_{gap}", score, Difference.of(own, other, name))
    return row


def _scores(task: Task, result: Result, folds: Sequence[pd.DataFrame]) -> Scores:
    if not folds:
        return task.scores(result.outcomes)
    return task.scores(named_outcomes(result.dataset, result.fold_of, pd.concat(folds).sort_index()))


def _gain(name: str, score: Metric, difference: Difference) -> dict[str, float]:
    found = difference.summary()
    low, high = sorted(score.sign * found[end] for end in ("low", "high"))
    return {
        name: score.sign * found["value"],
        f"{name}_low": low,
        f"{name}_high": high,
        f"{name}_p": found["p"],
    }
