"""The embedded samples, made on demand with the same bytes on every machine.

A sample is a module of this package, named in `NAMES`, with:

``NOTICE``
    A sentence or two on what the data is. It is the sample's README and a finding of every run on it.
``files()``
    Yields (relative POSIX path, bytes). `morphotex.data.samples.drawing` has the means to keep them stable.
``ENTRY`` (optional)
    The file that is the data set, when that is not the whole folder.
"""

import hashlib
import shutil
from importlib import import_module
from pathlib import Path
from types import ModuleType

from filelock import FileLock

from morphotex.errors import ConfigError, WorkspaceError, suggest
from morphotex.writing import NO_RIGHTS, atomic_write, is_writable, writing_to

NAMES = ("cells", "fibrosis", "fields", "lesions", "nodules", "table", "textures")
_README, _HEADING = "README.txt", b"An embedded sample of Morphotex.\n"


def _module(name: str) -> ModuleType:
    if name not in NAMES:
        raise ConfigError(f"There is no embedded sample '{name}'. {suggest(name, NAMES)}")
    return import_module(f"{__name__}.{name}")


def notice(path: Path) -> str | None:
    """Say what a sample is, and what its scores do not show, wherever it was copied; None for other data."""
    try:
        with ((path if path.is_dir() else path.parent) / _README).open("rb") as file:
            return (
                file.readline(1000).decode(errors="replace").strip()
                if file.read(len(_HEADING)) == _HEADING
                else None
            )
    except OSError:
        return None


def write_sample(name: str, folder: Path) -> None:
    """Write a sample's files as the new folder ``folder``."""
    module = _module(name)
    with atomic_write(folder) as stage:
        for relative, data in ((_README, _HEADING + f"{module.NOTICE}\n".encode()), *module.files()):
            (stage / relative).parent.mkdir(parents=True, exist_ok=True)
            (stage / relative).write_bytes(data)


def sample_path(name: str, samples_dir: Path) -> Path:
    """Return where a sample is under ``samples_dir``; make it if it is missing or another release made it."""
    module = _module(name)
    folder, stamp = samples_dir / name, samples_dir / f"{name}.stamp"
    maker = hashlib.sha256(_HEADING + Path(str(module.__file__)).read_bytes()).digest()
    if is_writable(samples_dir):
        with writing_to(folder), FileLock(samples_dir / f"{name}.lock"):
            # Only a folder that has our stamp is ours to replace.
            if folder.exists() and stamp.exists() and stamp.read_bytes() != maker:
                shutil.rmtree(folder)
            if not folder.exists():
                write_sample(name, folder)
                stamp.write_bytes(maker)
    elif not folder.exists():
        raise WorkspaceError(f"The sample cannot be written to '{folder}', which is read-only. {NO_RIGHTS}")
    return folder / getattr(module, "ENTRY", "")
