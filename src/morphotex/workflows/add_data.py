"""Bring data into a workspace's ``data/``, under DVC, and list what is there."""

import re
from pathlib import Path

from filelock import FileLock

from morphotex.data.versions import project as dvc
from morphotex.data.versions.origin import DataOrigin, is_system_file
from morphotex.data.versions.snapshot import dvc_root, snapshot
from morphotex.errors import InputError, WorkspaceError, abridge
from morphotex.io.folders import resolved, walk
from morphotex.scratch import scratch_folder
from morphotex.workflows.workspace import Location, Workspace
from morphotex.writing import disk_advice

_PORTABLE_NAME = re.compile(r'[^\x00-\x1f/\\:*?"<>|.][^\x00-\x1f/\\:*?"<>|]{0,99}(?<![. ])(?<!\.dvc)')


def add_data(
    source: Location,
    *,
    name: str | None = None,
    revision: str | None = None,
    subfolder: str | None = None,
    replace: bool = False,
    workspace: Location | None = None,
) -> dvc.Tracked:
    """Copy a folder, table, archive or git source to ``data/NAME`` and version it; or do nothing at all.

    Given ``data/NAME`` itself, it records that as it is now. With ``replace``, other data of the same name
    gives way, provided that DVC's cache holds every file of it.
    """
    place = Workspace(workspace)
    project = dvc_root(place.root)
    if project is None:
        raise InputError(f"'{place.root}' has no DVC project to keep data in. Run `morphotex init .` first.")
    origin = DataOrigin(str(source), revision, subfolder)
    target = place.root / "data" / _name(origin, name)
    local = None if origin.is_git else resolved(origin.path / (subfolder or ""))
    try:
        place.state.mkdir(exist_ok=True)
        with FileLock(place.state / "data.lock"):
            if local == target and target.exists():
                dvc.track(project, target, {})
            elif local and target.is_relative_to(local):
                raise InputError(f"'{source}' holds the workspace. Give the folder that holds only the data.")
            else:
                _bring_in(origin, target, project, replace)
    except OSError as error:
        advice = disk_advice(error) or "Check the rights and the free space."
        raise WorkspaceError(f"'{origin}' was not added: {error}. {advice}") from error
    return dvc.tracked(project, target)[0]


def list_data(workspace: Location | None = None) -> list[dvc.Tracked]:
    """Return the data that DVC versions in a workspace, and whether each still is as it was recorded."""
    project = dvc_root(Workspace(workspace).root)
    return dvc.tracked(project) if project else []


def _name(origin: DataOrigin, stated: str | None) -> str:
    name = origin.name if stated is None else stated
    if not _PORTABLE_NAME.fullmatch(name):
        raise InputError(f"'{name}' cannot name a data set. Give --name a plain folder name, such as photos.")
    # A table is read by its suffix.
    suffix = origin.path.suffix if origin.is_single_file else ""
    return name.removesuffix(suffix) + suffix


def _bring_in(origin: DataOrigin, target: Path, project: Path, replace: bool) -> None:
    target.parent.mkdir(exist_ok=True)
    with scratch_folder(target.parent) as scratch:
        new, old = scratch / "new", scratch / "old"
        commit = origin.copy_to(new)
        record = {"source": str(origin), "commit": commit} if commit else {}
        if target.exists() and snapshot(target).version == snapshot(new).version:
            dvc.track(project, target, record)
            return
        if target.exists():
            _require_replaceable(target, project, replace)
            target.rename(old)
        try:
            new.rename(target)
            dvc.track(project, target, record)
        except BaseException:
            if target.exists():
                target.rename(new)
            if old.exists():
                old.rename(target)
            raise


def _require_replaceable(target: Path, project: Path, replace: bool) -> None:
    shown = f"data/{target.name}"
    if not replace:
        raise InputError(f"'{shown}' exists, with other content. Choose another --name, or add --replace.")
    files = [target / name for name in walk(target, is_system_file)] if target.is_dir() else [target]
    if unsaved := dvc.uncached(project, files):
        raise InputError(
            f"Replacing '{shown}' would lose files of which DVC has no copy: "
            f"{abridge(file.name for file in unsaved)}. "
            f"Move them away, or record them first: morphotex data add '{shown}'"
        )
