"""Leave out the files that cannot be used, or stop when they are too many."""

from collections.abc import Mapping

from morphotex.data.dataset import Dataset, Finding
from morphotex.data.omissions import refuse_heavy_loss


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


def require_few_lost(listed: Dataset, kept: Dataset) -> None:
    """Stop if too much of a class of ``listed`` was left out because its files cannot be used."""
    if blamed := [finding for finding in kept.findings if finding.kind in ("unreadable", "unusable")]:
        lost = [file for finding in blamed for file in finding.files]
        cause = max(blamed, key=lambda finding: len(finding.files)).message.rpartition(" left out. ")[2]
        refuse_heavy_loss(listed, lost, "cannot be used", cause)


def _and_more(count: int) -> str:
    return " was" if count == 1 else f" and {count - 1} more were"
