"""File names for the pictures that are written of a command's inputs."""

from collections.abc import Iterable
from pathlib import Path


def picture_files(folder: Path, samples: Iterable[str], kind: str, suffix: str = ".png") -> list[Path]:
    """Give each sample ``<stem>_<kind>.png``, with a number in front when two have the same stem."""
    taken: dict[str, Path] = {}
    for sample in samples:
        name = f"{Path(sample).stem}_{kind}{suffix}"
        while name.casefold() in taken:
            name = f"{len(taken)}_{name}"
        taken[name.casefold()] = folder / name
    return list(taken.values())
