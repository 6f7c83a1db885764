"""The hash that DVC gives a file or a folder, worked out without touching DVC's cache."""

import hashlib
import json
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from morphotex.errors import InputError
from morphotex.executors.local import batches, thread_map
from morphotex.io.folders import resolved, walk
from morphotex.io.own_outputs import own_outputs

#: DVC never looks at the first three. The rest are a workspace's own, and change with every run.
_NEVER_DATA = frozenset({".git", ".hg", ".dvc", "mlruns", ".pseudonyms"})
#: These have namesakes beside them: temporary folders, and SQLite's journal.
_OWN_BEGINNINGS = (".morphotex", "mlflow.db")
_BATCH = 64


@dataclass(frozen=True)
class Snapshot:
    """A file or folder as it is now."""

    version: str
    #: MD5 by relative POSIX path; "" for a file that cannot be opened.
    files: Mapping[str, str]


def file_digest(path: Path) -> str:
    """Return a file's MD5, or "" if it cannot be opened."""
    try:
        with path.open("rb", buffering=0) as file:
            return hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False)).hexdigest()
    except OSError:
        return ""


def folder_version(files: Mapping[str, str]) -> str:
    """Return DVC's hash of a folder, from the MD5 of each file."""
    entries = [{"md5": digest, "relpath": name} for name, digest in sorted(files.items())]
    return hashlib.md5(json.dumps(entries).encode(), usedforsecurity=False).hexdigest() + ".dir"


def snapshot(path: Path, workers: int | None = None) -> Snapshot:
    """Hash a file, or every file of a folder that DVC would track."""
    if not path.is_dir():
        digest = file_digest(path) if path.is_file() else ""
        if not digest:
            raise InputError(f"'{path}' cannot be opened. Check that it is a file that you may read.")
        return Snapshot(digest, {path.name: digest})
    names = walk(path, _ignored_by_dvc(path.resolve()))
    digests = thread_map(
        lambda batch: [file_digest(path / name) for name in batch], batches(names, _BATCH), workers
    )
    files = dict(zip(names, (digest for batch in digests for digest in batch), strict=True))
    return Snapshot(folder_version(files), files)


def without_outputs(state: Snapshot, root: Path, keeping: Container[str] = ()) -> Snapshot:
    """Leave out of a folder what Morphotex wrote there, which is neither data nor part of its version."""
    outputs = (
        {name for name in own_outputs(root, state.files) if name not in keeping} if root.is_dir() else ()
    )
    files = {name: digest for name, digest in state.files.items() if name not in outputs}
    return Snapshot(folder_version(files), files) if outputs else state


def dvc_root(path: Path) -> Path | None:
    """Return the DVC project that holds ``path``, if any does."""
    whole = resolved(path)
    return next((folder for folder in (whole, *whole.parents) if (folder / ".dvc").is_dir()), None)


def is_never_data(relative: str, _is_folder: bool = False) -> bool:
    """Tell the files and folders of version control and of a workspace."""
    name = relative.rpartition("/")[2]
    return name in _NEVER_DATA or name.startswith(_OWN_BEGINNINGS)


def _ignored_by_dvc(root: Path) -> Callable[[str, bool], bool]:
    project = dvc_root(root)
    # The embedded samples lie under .morphotex, and must have one version in every workspace.
    if project is None or any(map(is_never_data, root.relative_to(project).parts)):
        return is_never_data

    from dvc.fs import localfs
    from dvc.ignore import DvcIgnoreFilter

    rules = DvcIgnoreFilter(localfs, str(project))
    if any(
        rules.is_ignored_dir(str(folder)) for folder in (root, *root.parents) if project in folder.parents
    ):
        return is_never_data

    def ignored(relative: str, is_folder: bool) -> bool:
        judge = rules.is_ignored_dir if is_folder else rules.is_ignored_file
        return is_never_data(relative, is_folder) or judge(str(root / relative))

    return ignored
