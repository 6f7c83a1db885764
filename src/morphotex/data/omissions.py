"""Leave samples out, and say so."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding, Kind
from morphotex.errors import InputError, abridge, count

#: Losing more of a class than this could bias the score, so the run stops instead.
MOST_LOST = 0.05


def leave_out(dataset: Dataset, ids: Collection[str], kind: Kind, why: str) -> Dataset:
    """Drop the samples ``ids`` with a finding, in which ``why`` follows "Left out 3 images"."""
    if not ids:
        return dataset
    dropped = set(ids)
    kept = dataset.subset(row for row, sample in enumerate(dataset.samples) if sample.id not in dropped)
    files = tuple(sorted(dropped))
    lost = count(len(files), _unit(dataset))
    return kept.noting(Finding(kind, f"Left out {lost} {why}: {abridge(files)}.", files))


def leave_out_failed(dataset: Dataset, causes: Mapping[int, str], kind: Kind = "unreadable") -> Dataset:
    """Drop the samples at the rows of ``causes``, with a finding for each distinct cause."""
    files: dict[str, list[str]] = {}
    for row, cause in sorted(causes.items()):
        files.setdefault(cause, []).append(dataset.samples[row].id)
    dataset = dataset.subset(row for row in range(len(dataset)) if row not in causes)
    for cause, (first, *others) in files.items():
        more = f" and {len(others)} more were" if others else " was"
        dataset = dataset.noting(
            Finding(kind, f"'{first}'{more} left out. {cause}", (first, *others), cause=cause)
        )
    return dataset


def require_few_failed(listed: Dataset, kept: Dataset) -> None:
    """Stop if too much of a class of ``listed`` was left out by `leave_out_failed`."""
    if failures := [finding for finding in kept.findings if finding.cause]:
        lost = [file for finding in failures for file in finding.files]
        refuse_heavy_loss(
            listed, lost, "cannot be used", max(failures, key=lambda each: len(each.files)).cause
        )


def refuse_heavy_loss(dataset: Dataset, ids: Collection[str], why: str, advice: str) -> None:
    """Stop if the samples ``ids`` are more than `MOST_LOST` of a class."""
    dropped, classes, members = set(ids), dataset.classes, defaultdict(list)
    for sample in dataset.samples:
        members[sample.label if classes else ""].append(sample.id)
    for label, names in sorted(members.items()):
        if len(lost := [name for name in names if name in dropped]) > MOST_LOST * len(names):
            whole = f"the {len(names)} {_unit(dataset)}s" + (f" of class '{label}'" if label else "")
            raise InputError(f"{len(lost)} of {whole} {why}: {abridge(lost)}. {advice}")


def _unit(dataset: Dataset) -> str:
    return "row" if dataset.table else "case" if dataset.has_cases else "image"
