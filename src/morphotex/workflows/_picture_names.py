"""File names for the pictures that are written of a command's inputs."""

from pathlib import Path


class PictureNames:
    """Gives ``<stem>_<kind>.png``, with a number in front when two inputs have the same stem."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._taken: set[str] = set()

    def new(self, sample: str) -> str:
        name = f"{Path(sample).stem}_{self.kind}.png"
        while name.casefold() in self._taken:
            name = f"{len(self._taken)}_{name}"
        self._taken.add(name.casefold())
        return name
