"""Score the held-out samples of a study under another condition, such as noise or less training data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from morphotex.study.intervals import paired_differences
from morphotex.study.result import Result, named_outcomes
from morphotex.study.task import Task


def variant_scores(task: Task, result: Result, folds: Sequence[pd.DataFrame], gap: str) -> dict[str, float]:
    """Return a table row: the main metric of each fold's other outcomes, or with none of the study's own.

    ``gap`` names the columns that hold how much better the study's score is, with its paired 95% interval.
    """
    outcomes = result.outcomes
    if folds:
        outcomes = named_outcomes(result.dataset, result.fold_of, pd.concat(folds).sort_index())
    score = task.scores(outcomes).main()
    gaps = score.sign * paired_differences(
        task.scores(result.outcomes).weighted, task.scores(outcomes).weighted, outcomes["group"]
    )
    least, most = np.quantile(gaps, [0.025, 0.975]) if len(gaps) else (np.nan, np.nan)
    return {
        result.main_metric: score.value,
        "low": score.low,
        "high": score.high,
        gap: score.sign * (result.score.value - score.value),
        f"{gap}_low": least,
        f"{gap}_high": most,
        "n": score.n,
        "chance": score.chance,
    }
