"""Make a folder a workspace with git, DVC and a folder for its own config."""

import shutil
from pathlib import Path

from morphotex.data.versions.project import create_project
from morphotex.errors import InputError, WorkspaceError
from morphotex.workflows.workspace import Location
from morphotex.writing import disk_advice

_IGNORED = {
    ".gitignore": ("/mlflow.db", "/mlruns/", "/.morphotex/", "__pycache__/"),
    # Opening a folder in a file browser must not change the data's version.
    ".dvcignore": (".DS_Store", "._*", "__MACOSX/", "Thumbs.db", "desktop.ini"),
}
_CONF_README = """A file GROUP/NAME.yaml here adds an option, or replaces the built-in one of that name.
`morphotex options classifier=svm` prints a built-in file to start from.
"""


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
            (root / "conf").mkdir()
            (root / "conf" / "README.md").write_text(_CONF_README, encoding="utf-8")
        for name, patterns in _IGNORED.items():
            _add_lines(root / name, patterns)
    except (OSError, WorkspaceError) as error:
        for made in [root] if before is None else set(root.iterdir()) - before:
            if made.is_file():
                made.unlink()
            shutil.rmtree(made, ignore_errors=True)
        cause = f"{error}. {advice}" if (advice := disk_advice(error)) else error
        raise WorkspaceError(f"'{folder}' could not be made a workspace: {cause}") from error
    return sorted(path.name for path in set(root.iterdir()) - (before or set()))


def _add_lines(file: Path, lines: tuple[str, ...]) -> None:
    text = file.read_bytes() if file.exists() else b""
    if new := [line.encode() for line in lines if line.encode() not in text.splitlines()]:
        with file.open("ab") as opened:
            opened.write(b"\n" * (text[-1:] not in b"\n") + b"\n".join(new) + b"\n")
