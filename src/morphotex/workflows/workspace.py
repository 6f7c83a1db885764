"""The folder that holds a user's runs, models, cache and own config."""

import os
import subprocess
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from morphotex.model.cache import Cache
from morphotex.model.catalog import Catalog

if TYPE_CHECKING:
    from morphotex.tracking.registry import Registry
    from morphotex.tracking.store import Store

Location = str | os.PathLike[str]


class Workspace:
    """By default the current folder. Nothing is created, and MLflow is not imported, until it is needed."""

    def __init__(self, root: Location | None = None) -> None:
        self.root = Path(root or ".").resolve()
        self.state = self.root / ".morphotex"
        self.samples = self.state / "samples"
        self.catalog = Catalog(self.root)
        self.cache = Cache(self.state / "cache")

    @cached_property
    def store(self) -> "Store":
        from morphotex.tracking.store import Store

        return Store(self.root, self.state)

    @cached_property
    def registry(self) -> "Registry":
        from morphotex.tracking.registry import Registry

        return Registry(self.store)

    def commit(self) -> str | None:
        """Return the git commit, marked if tracked files have changed; ``None`` outside a repository."""
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            return (
                subprocess.run(command, cwd=self.root, capture_output=True, text=True).stdout.strip() or None
            )
        except OSError:
            return None
