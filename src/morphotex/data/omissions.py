"""Leave samples out, and say so."""

from collections import Counter
from collections.abc import Collection

from morphotex.data.dataset import Dataset, Finding
from morphotex.errors import InputError, abridge

#: Losing more of a class than this could bias the score, so the run stops instead.
MOST_LOST = 0.05


def count(number: int, noun: str) -> str:
    """Return ``1 image`` or ``2 images``."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def leave_out(dataset: Dataset, ids: Collection[str], kind: str, why: str) -> Dataset:
    """Drop the samples ``ids`` with a finding, in which ``why`` follows "Left out 3 images"."""
    if not ids:
        return dataset
    dropped = set(ids)
    kept = dataset.subset(row for row, sample in enumerate(dataset.samples) if sample.id not in dropped)
    files = tuple(sorted(dropped))
    lost = count(len(files), "row" if dataset.table else "image")
    return kept.noting(Finding(kind, f"Left out {lost} {why}: {abridge(files)}.", files))


def refuse_heavy_loss(dataset: Dataset, ids: Collection[str], why: str, advice: str) -> None:
    """Stop if the samples ``ids`` are more than `MOST_LOST` of a class."""
    dropped, sizes = set(ids), Counter(sample.label for sample in dataset.samples)
    lost = Counter(sample.label for sample in dataset.samples if sample.id in dropped)
    for label, number in sorted(lost.items()):
        if number > MOST_LOST * sizes[label]:
            files = (
                sample.id for sample in dataset.samples if sample.id in dropped and sample.label == label
            )
            whole = f"the {sizes[label]} images" + (f" of class '{label}'" if label else "")
            raise InputError(f"{number} of {whole} {why}: {abridge(files)}. {advice}")
