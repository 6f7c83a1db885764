"""Make a folder a workspace with git, DVC and a config of its own."""

import shutil
from pathlib import Path

from morphotex.data.store import create_project
from morphotex.errors import InputError, WorkspaceError
from morphotex.model.catalog import Catalog
from morphotex.workflows.workspace import Location

_IGNORED = {
    ".gitignore": ("/mlflow.db", "/mlruns/", "/.morphotex/", "__pycache__/"),
    # Opening a folder in a file browser must not change the data's version.
    ".dvcignore": (".DS_Store", "._*", "__MACOSX/", "Thumbs.db", "desktop.ini"),
}


def init_workspace(folder: Location = ".") -> list[str]:
    """Add what ``folder`` lacks of a workspace, and return what that was. No file is replaced."""
    root = Path(folder).expanduser().resolve()
    if root.exists() and not root.is_dir():
        raise InputError(f"'{folder}' is a file. Give a folder, new or existing.")
    before = set(root.iterdir()) if root.exists() else None
    try:
        root.mkdir(parents=True, exist_ok=True)
        if not (root / ".dvc").exists():
            create_project(root)
        if not (root / "conf").exists():
            _copy_config(root / "conf")
        for name, patterns in _IGNORED.items():
            _add_lines(root / name, patterns)
    except (OSError, WorkspaceError) as error:
        for made in [root] if before is None else set(root.iterdir()) - before:
            if made.is_file():
                made.unlink()
            shutil.rmtree(made, ignore_errors=True)
        raise WorkspaceError(f"'{folder}' could not be made a workspace: {error}") from error
    return sorted(path.name for path in set(root.iterdir()) - (before or set()))


def _copy_config(conf: Path) -> None:
    for name, file in Catalog().files.items():
        copy = conf / f"{name}.yaml"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def _add_lines(file: Path, lines: tuple[str, ...]) -> None:
    text = file.read_bytes() if file.exists() else b""
    if new := [line.encode() for line in lines if line.encode() not in text.splitlines()]:
        with file.open("ab") as opened:
            opened.write(b"\n" * (text[-1:] not in b"\n") + b"\n".join(new) + b"\n")
