"""The one way in which a command writes to a place that its user named."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from morphotex.data.versions.snapshot import file_digest, is_never_data
from morphotex.errors import InputError, WorkspaceError
from morphotex.io.own_outputs import is_own_output, marked
from morphotex.tracking.inputs import RunInputs
from morphotex.workflows.workspace import Location, Workspace
from morphotex.writing import TABLE_SUFFIXES, atomic_write, check_table_path, is_writable, write_table

if TYPE_CHECKING:
    import pandas as pd

#: An empty file with one of these suffixes was made to be filled, as by ``mktemp``.
_PLACEHOLDERS = ("", ".png", ".svg", ".pdf", ".html", ".json", *TABLE_SUFFIXES)


class Outputs:
    """Replaces a file only if Morphotex wrote it, and neither a run nor this command has it as input.

    Call `check` before the work, to refuse early. Writing checks again.
    """

    def __init__(self, workspace: Workspace, reading: Iterable[Location | None] = ()) -> None:
        self.workspace = workspace
        self._inputs: set[tuple[int, int] | None] = set()
        self.protect(reading)

    def protect(self, inputs: Iterable[Location | None]) -> None:
        """Add to the files that this command reads."""
        self._inputs.update(map(_identity, filter(None, inputs)))

    def check(self, *files: Path | None) -> None:
        """Refuse files that may not be written."""
        for file in filter(None, files):
            self._require_unread(file, self._destination(file))

    def check_table(self, file: Path) -> None:
        """Like `check`, but a run's input passes: `write_table` may find that it does not change."""
        check_table_path(file)
        self._destination(file)

    def check_place(self, path: Path) -> Path:
        """Refuse a file or folder among a workspace's own, or out of reach. Return where it really is."""
        real = Path(os.path.realpath(path))
        if self._is_reserved(real):
            raise InputError(f"'{path}' is a place where a workspace keeps its own files. Choose another.")
        if not is_writable(real.parent):
            raise WorkspaceError(
                f"Cannot write '{path}': '{real.parent}' is read-only or no folder. Choose another place."
            )
        return real

    def write(self, file: Path, content: bytes) -> None:
        with self._draft(file) as draft:
            draft.write_bytes(marked(content))

    def write_table(self, file: Path, frame: "pd.DataFrame") -> None:
        with self._draft(file) as draft:
            write_table(frame, draft, file.suffix)

    @contextmanager
    def _draft(self, file: Path) -> Iterator[Path]:
        with atomic_write(real := self._destination(file)) as draft:
            yield draft
            if real.exists():
                if not filecmp.cmp(draft, real, shallow=False):
                    self._require_unread(file, real)
                shutil.copymode(real, draft)  # A private file stays private.

    def _destination(self, file: Path) -> Path:
        real = self.check_place(file)
        if os.path.lexists(real) and (objection := self._objection(real)):
            raise _refusal(file, objection)
        return real

    def _require_unread(self, file: Path, real: Path) -> None:
        if _has_content(real) and (run_id := self._run_inputs.reader(real.name, file_digest(real))):
            raise _refusal(file, f"it is an input of run {run_id[:8]}, or a copy of one")

    def _objection(self, real: Path) -> str | None:
        if not real.is_file():
            return "it is a folder" if real.is_dir() else "it is not an ordinary file"
        if _identity(real) in self._inputs:
            return "it is an input of this command"
        if not is_writable(real):
            return "it is read-only"
        is_placeholder = not _has_content(real) and real.suffix.lower() in _PLACEHOLDERS
        return None if is_placeholder or is_own_output(real) else "it is not an output of Morphotex"

    def _is_reserved(self, real: Path) -> bool:
        root = self.workspace.root
        # DVC runs an experiment in a workspace that lies inside .dvc.
        parts = real.relative_to(root).parts if real.is_relative_to(root) else real.parts
        return (
            any(is_never_data(part.casefold()) for part in parts)
            or any(real.is_relative_to(folder) for folder in self._linked)
            # A run's files, wherever a server keeps them.
            or any(os.path.exists(up / "run.json") for up in real.parents if up.name == "artifacts")  # noqa: PTH110
        )

    @cached_property
    def _linked(self) -> list[Path]:
        """Where the workspace's own folders are, if they are links to another disk."""
        own = (self.workspace.state, self.workspace.root / "mlruns")
        return [folder.resolve() for folder in own if folder.is_symlink()]

    @cached_property
    def _run_inputs(self) -> RunInputs:
        return RunInputs(self.workspace.tracker)


def _refusal(file: Path, objection: str) -> InputError:
    return InputError(f"'{file}' would be replaced, but {objection}. Choose another name, or move it away.")


def _has_content(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


def _identity(path: Location) -> tuple[int, int] | None:
    """Return what is the same for a file under all its names."""
    with suppress(OSError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None
