"""The folder that holds a user's runs, models, cache and own config."""

import os
import shutil
import subprocess
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from morphotex.config.catalog import Catalog
from morphotex.errors import ConfigError
from morphotex.extraction.cache import DEFAULT_LIMIT, Cache
from morphotex.scratch import scratch_folder, tidy

if TYPE_CHECKING:
    from morphotex.tracking.registry import Registry
    from morphotex.tracking.tracker import Tracker

Location = str | os.PathLike[str]
_SCRATCH = {"features": "cache", "unfinished runs": "journals", "downloads": "downloads"}


def _cache_limit() -> int:
    text = os.environ.get("MORPHOTEX_CACHE_GB")
    try:
        return int(float(text) * 10**9) if text else DEFAULT_LIMIT
    except (ValueError, OverflowError):
        raise ConfigError(f"MORPHOTEX_CACHE_GB cannot be '{text}'. Give a number, such as 20.") from None


class Workspace:
    """Nothing is created, and MLflow is not imported, until it is needed."""

    def __init__(self, root: Location | None) -> None:
        """The public verbs and the command line give ``None`` for the current folder."""
        self.root = Path(root or ".").resolve()
        self.state = self.root / ".morphotex"
        self.samples = self.state / "samples"
        self.catalog = Catalog(self.root)
        self.journals = self.state / "journals"
        self.cache = Cache(self.state / "cache", _cache_limit())
        tidy(self.state)

    @property
    def has_runs(self) -> bool:
        """Whether there may be runs to find; this is known without importing MLflow."""
        return bool(os.environ.get("MLFLOW_TRACKING_URI")) or (self.root / "mlflow.db").exists()

    @cached_property
    def tracker(self) -> "Tracker":
        from morphotex.tracking.tracker import Tracker

        return Tracker(self.root, self.state)

    @cached_property
    def registry(self) -> "Registry":
        from morphotex.tracking.registry import Registry

        return Registry(self.tracker)

    def scratch(self) -> AbstractContextManager[Path]:
        """Give a temporary folder. It lies in the workspace, as it may hold patients' data."""
        return scratch_folder(self.state)

    def scratch_sizes(self) -> dict[str, int]:
        """Return the bytes of each kind of thing that is kept only to save time."""
        folders = {name: self.state / folder for name, folder in _SCRATCH.items()}
        return {
            name: sum(f.stat().st_size for f in at.rglob("*") if f.is_file()) for name, at in folders.items()
        }

    def clear_scratch(self) -> None:
        for folder in _SCRATCH.values():
            shutil.rmtree(self.state / folder, ignore_errors=True)

    def commit(self) -> str | None:
        """Return the git commit, marked if tracked files have changed; ``None`` outside a repository."""
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            return (
                subprocess.run(command, cwd=self.root, capture_output=True, text=True).stdout.strip() or None
            )
        except OSError:
            return None
