"""The readers' calls, scored and compared with the model's answers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from morphotex.study.difference import Difference
from morphotex.study.metric import UNDEFINED
from morphotex.study.result import Exhibit, Result
from morphotex.study.task import Task

_COLUMNS = [
    *("reader", "metric", "n", "value", "low", "high", "chance", "model"),
    *("difference", "difference_low", "difference_high", "p"),
]
_CAPTION = (
    "On the held-out samples that each reader called. The value is the reader's score, or the reader's "
    "agreement with the model. The difference is the model's score on the same samples minus the reader's. "
    "All intervals are 95% and by group, and those of differences are paired. They hold for these readers, "
    "not for readers at large."
)


def reader_scores(task: Task, result: Result) -> Exhibit | None:
    """Return a row for each reader and metric."""
    outcomes, samples = result.outcomes, result.dataset.samples
    if not (readers := result.dataset.readers):
        return None
    scores = task.scores(outcomes, task.positive)
    names = [
        name for name in (result.main_metric, *scores.key_metrics()) if name not in scores.of_probabilities
    ]
    rows = []
    for reader in readers:
        calls = np.array([samples[row].calls[reader] for row in outcomes.index])
        own = reader_rows(task, result.model.predictor, outcomes, calls, names)
        rows += [{"reader": reader} | row for row in own]
    title = "Readers, and the model's difference from them"
    return Exhibit("readers", title, pd.DataFrame(rows, columns=_COLUMNS), _CAPTION, headline=True)


def reader_rows(
    task: Task, predictor: Any, outcomes: pd.DataFrame, calls: np.ndarray, names: list[str]
) -> Iterator[dict[str, Any]]:
    """Yield one reader's metrics ``names``, and then the agreement. ``calls`` is "" where there is none."""
    outcomes, calls = outcomes[calls != ""], calls[calls != ""]
    if not len(calls):
        yield {"metric": names[0], "n": 0}
        return
    called = task.called(predictor, outcomes, calls)
    model, reader = (task.scores(each, task.positive) for each in (outcomes, called))
    measured = reader.supported()
    for name in dict.fromkeys([*names, *reader.sole_metrics()]):
        row = {"metric": name} | vars(own := measured.get(name, UNDEFINED))
        if not np.isnan(own.value):
            gap = Difference.of(model, reader, name).summary()
            row |= {"model": model.value(name), "difference": gap["value"], "p": gap["p"]}
            row |= {f"difference_{end}": gap[end] for end in ("low", "high")}
        yield row
    for name, agreement in task.agreement(outcomes, called).items():
        yield {"metric": f"agreement_{name}"} | vars(agreement)
