"""Numbers and grades as classes, for the checks that look for what gives a class away."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from morphotex.audit.sites import within_score
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.targets import Ranges
from morphotex.study.result import Result

_HALVES = np.array(["lower labels", "higher labels"])


def halved(dataset: Dataset) -> Dataset:
    """Return samples on a scale with its lower and upper half as their classes; others as they are."""
    if not dataset.target.ordered:
        return dataset
    return _relabelled(dataset, _HALVES[1 * _above(dataset.target.numbers(), 0.5)])


def divided(dataset: Dataset) -> list[Dataset]:
    """Return the ways to sort samples into classes. A mark may go with half of a scale, or only its end."""
    if not dataset.target.ordered:
        return [dataset]
    return [halved(dataset), _relabelled(dataset, dataset.strata)]


def halved_result(result: Result) -> Result:
    """Do as `halved` for a result. A model draws answers towards the mean, so their ranks give their half."""
    if not result.dataset.target.ordered:
        return result
    dataset, rows = halved(result.dataset), result.outcomes.index
    labels, answers = (
        dataset.labels[rows],
        result.dataset.target.places(result.outcomes["predicted"].to_numpy()),
    )
    predicted = _HALVES[1 * _above(answers, np.mean(labels == _HALVES[0]))]
    score = within_score(labels == predicted, labels, np.zeros(len(rows)), dataset.groups[rows])
    outcomes = result.outcomes.assign(label=labels, predicted=predicted)
    return replace(result, dataset=dataset, outcomes=outcomes, metrics={"balanced_accuracy": score})


def explained(findings: Iterable[Finding], dataset: Dataset) -> Iterator[Finding]:
    """Say what the classes of these findings are, if the labels lie on a scale."""
    for finding in findings:
        opening = "With ranges of the label as classes: " if dataset.target.ordered else ""
        yield replace(finding, message=opening + finding.message)


def _above(values: np.ndarray, share: float) -> np.ndarray:
    """Cut between two different values, so that as nearly as can be this share lies below."""
    if not len(values):
        return values > 0
    distinct, counts = np.unique(values, return_counts=True)
    return (
        values > distinct[np.abs(counts.cumsum() / len(values) - share)[: max(len(counts) - 1, 1)].argmin()]
    )


def _relabelled(dataset: Dataset, labels: np.ndarray) -> Dataset:
    samples = (
        replace(s, label=label, members=tuple(replace(member, label=label) for member in s.members))
        for s, label in zip(dataset.samples, labels.tolist(), strict=True)
    )
    return replace(dataset, samples=tuple(samples), target_type=Ranges)
