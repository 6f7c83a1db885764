"""Labels that held-out predictions contradict."""

from collections.abc import Iterator

import numpy as np

from morphotex.data.findings import Finding
from morphotex.errors import count
from morphotex.study.result import Exhibit, Result
from morphotex.tasks.classify.scores import ClassScores

_MOST_LABELS = 20
_LEAST_ODDS = 4


def doubtful_labels(result: Result) -> Iterator[Finding | Exhibit]:
    """List the samples that fit another class as well as its own members do (Northcutt et al. 2021)."""
    if not result.score.beats_chance:
        return
    scores = ClassScores(result.outcomes)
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
