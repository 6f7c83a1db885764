"""A DVC project: make one, put data in its cache, list that data, and get files back by their hashes."""

import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.scm import Git, SCMError

from morphotex.data.versions.snapshot import dvc_root, file_digest, snapshot
from morphotex.errors import InputError, WorkspaceError, abridge
from morphotex.writing import atomic_write


@dataclass(frozen=True)
class Tracked:
    """A folder or file that DVC versions. ``state`` compares it, as it is now, with ``version``.

    After ``dvc import-url --no-exec`` or ``--no-download``, DVC knows no version, number of files or size.
    """

    name: str
    path: str
    version: str | None
    files: int | None
    bytes: int | None
    state: Literal["unchanged", "changed", "missing", "unrecorded"]


@contextmanager
def _explained(root: Path) -> Iterator[None]:
    """Keep DVC's advice to its own users off our output, and turn its failures into ours."""
    logger = logging.getLogger("dvc")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    except (DvcException, SCMError) as error:
        raise WorkspaceError(f"DVC failed in '{root}': {' '.join(str(error).split())}") from error
    finally:
        logger.setLevel(level)


def create_project(root: Path) -> None:
    """Make ``root`` a DVC project that never calls out, and a git repository unless it lies in one."""
    with _explained(root):
        inside = any((folder / ".git").exists() for folder in root.parents)
        if not inside and not (root / ".git").exists():
            Git.init(str(root)).close()
        with Repo.init(str(root), subdir=not (root / ".git").exists()) as repo:
            with repo.config.edit() as config:
                config["core"].update(analytics=False, check_update=False)
            # DVC has staged its config as it was before this edit.
            repo.scm.add([repo.config.files["repo"]])


def track(root: Path, path: Path, origin: Mapping[str, str]) -> None:
    """Put ``path`` in the cache of the project at ``root``, and write its ``.dvc`` file."""
    with _explained(root), Repo(str(root)) as repo:
        for stage in repo.add(str(path)):
            stage.meta = dict(origin) or None
            stage.dump()


def tracked(root: Path, only: Path | None = None) -> list[Tracked]:
    """List what the project's ``.dvc`` files pin."""
    with _explained(root), Repo(str(root)) as repo:
        outputs = [output for output in repo.index.outs if output.stage.is_data_source]
    found = []
    for output in outputs:
        path, version = Path(output.fs_path), output.hash_info.value
        if only in (None, path) and path.is_relative_to(root):
            relative = path.relative_to(root).as_posix()
            files = output.meta.nfiles if output.hash_info.isdir or not version else 1
            found.append(
                Tracked(path.name, relative, version, files, output.meta.size, _state(path, version))
            )
    return sorted(found, key=lambda each: each.path)


def _state(path: Path, version: str | None) -> Any:
    if not path.exists():
        return "missing"
    if version is None:
        return "unrecorded"
    return "unchanged" if snapshot(path).version == version else "changed"


def uncached(root: Path, paths: Iterable[Path]) -> list[Path]:
    """Return the files of which the project's cache has no copy."""
    with _explained(root), Repo(str(root)) as repo:
        return [path for path in paths if not ((md5 := file_digest(path)) and repo.cache.local.exists(md5))]


def fetch_files(
    files: Mapping[str, str], destination: Path, *, near: Iterable[Path], intact: Path | None = None
) -> None:
    """Write a recorded data version as the new folder ``destination``, or list the files that are nowhere.

    Parameters
    ----------
    files : mapping
        MD5 by relative path. Files are found by content, so the version may be a part of what DVC tracked.
    near : paths
        The DVC projects that hold these are searched: first their caches, then their remotes.
    intact : Path, optional
        Where the data was. Files there that still match are copied from it.
    """
    # A record can come from a shared server, so its paths are not trusted.
    if strays := [name for name in files if (path := PureWindowsPath(name)).anchor or ".." in path.parts]:
        raise InputError(f"The record of the data names files outside its folder: {abridge(strays)}.")
    with atomic_write(destination) as draft, ExitStack() as open_projects:
        wanted = {name: digest for name, digest in files.items() if digest}
        for name in wanted:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
        if intact is not None:
            home = intact if intact.is_dir() else intact.parent
            for name in [name for name in wanted if file_digest(home / name) == wanted[name]]:
                shutil.copyfile(home / name, draft / name)
                del wanted[name]
        failures = []
        for root in dict.fromkeys(filter(None, map(dvc_root, near))) if wanted else ():
            open_projects.enter_context(_explained(root))
            failures += _fetch_from(open_projects.enter_context(Repo(str(root))), wanted, draft)
        if wanted:
            raise InputError(
                f"{len(wanted)} of the run's files have changed or gone, and DVC has no copy: "
                f"{abridge(wanted, 10)}. {''.join(failures)}"
                "Put them back; `morphotex data add` keeps a copy of each version."
            )


def _fetch_from(repo: Any, wanted: dict[str, str], folder: Path) -> list[str]:
    """Move what a project has from ``wanted`` into ``folder``, and say which remotes could not be asked."""
    _copy_objects(repo.cache.local, wanted, folder)
    failures = []
    for name in repo.config["remote"]:
        try:
            if wanted:
                _copy_objects(repo.cloud.get_remote_odb(name), wanted, folder)
        except Exception as error:  # Each kind of remote has failures of its own, and another may do.
            failures.append(f"The remote '{name}' failed ({type(error).__name__}); try `dvc pull`. ")
    return failures


def _copy_objects(store: Any, wanted: dict[str, str], folder: Path) -> None:
    for name, digest in list(wanted.items()):
        if digest.isalnum() and store.fs.exists(source := store.oid_to_path(digest)):
            with store.fs.open(source, "rb") as stored, (folder / name).open("wb") as file:
                shutil.copyfileobj(stored, file)
            if file_digest(folder / name) == digest:
                del wanted[name]
