"""Leave out the files that cannot be used, or stop when they are too many."""

from collections import Counter
from collections.abc import Mapping

from morphotex.data.dataset import Dataset, Finding
from morphotex.data.omissions import MOST_LOST
from morphotex.errors import InputError


def leave_out(dataset: Dataset, causes: Mapping[int, str], kind: str = "unreadable") -> Dataset:
    """Drop the samples at the rows of ``causes``, with a finding for each distinct cause."""
    files: dict[str, list[str]] = {}
    for row, cause in sorted(causes.items()):
        files.setdefault(cause, []).append(dataset.samples[row].id)
    findings = [
        Finding(kind, f"'{names[0]}'{_and_more(len(names))} left out. {cause}", tuple(names))
        for cause, names in files.items()
    ]
    return dataset.subset(row for row in range(len(dataset)) if row not in causes).noting(*findings)


def require_few_lost(
    listed: Dataset, kept: Dataset, kinds: tuple[str, ...] = ("unreadable", "unusable")
) -> None:
    """Stop if more than `MOST_LOST` of a class of ``listed`` was left out as one of ``kinds``."""
    blamed = {file: finding for finding in kept.findings if finding.kind in kinds for file in finding.files}
    sizes = Counter(sample.label for sample in listed.samples)
    lost = [sample for sample in listed.samples if sample.id in blamed]
    for label, count in Counter(sample.label for sample in lost).items():
        if count > MOST_LOST * sizes[label]:
            first = blamed[next(sample.id for sample in lost if sample.label == label)]
            whose = f"the class '{label}'" if label else "the data"
            raise InputError(
                f"{count} of the {sizes[label]} images of {whose} cannot be used, which is more than "
                f"{MOST_LOST:.0%}. Mend or remove them. {first.message}"
            )


def _and_more(count: int) -> str:
    return " was" if count == 1 else f" and {count - 1} more were"
