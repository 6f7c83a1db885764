"""Labels that held-out predictions contradict."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from morphotex.data.findings import Finding
from morphotex.errors import count
from morphotex.model.calibration import shifted
from morphotex.model.predictors.classifier import ClassPredictor
from morphotex.study.result import Exhibit, Result
from morphotex.tasks.classify.scores import ClassScores

_MOST_LABELS = 20
_LEAST_ODDS = 4


def at_equal_shares(result: Result, scores: ClassScores) -> np.ndarray:
    """Return held-out probabilities without the prevalence, which alone tells against any rare label."""
    prevalence = cast(ClassPredictor, result.model.predictor).prevalence_
    if prevalence is None:
        return scores.probabilities
    return shifted(scores.probabilities, -np.log(scores.shares if result.is_study else prevalence))


def doubtful_labels(result: Result) -> Iterator[Finding | Exhibit]:
    """List the samples that fit another class as well as its own members do (Northcutt et al. 2021)."""
    if not result.score.beats_chance:
        return
    scores = ClassScores(result.outcomes)
    probabilities = at_equal_shares(result, scores)
    rows, rivals = np.arange(len(scores.truth)), probabilities.argmax(axis=1)
    given, rival = probabilities[rows, scores.truth], probabilities[rows, rivals]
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
    caption = "The most firmly contradicted first. These probabilities take the classes as equally common."
    yield Exhibit("doubtful_labels", "Labels worth a second look", table, caption)
