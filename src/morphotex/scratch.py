"""Temporary folders that do not outlast their process for long, even when it is killed.

Each has a file beside it that its process keeps locked. The system drops the lock when the process dies, so
a folder whose lock can be taken was abandoned.
"""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from morphotex.writing import is_writable, writing_to

_PREFIX = ".morphotex-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Give an empty folder in ``parent``; with none that can be written, in the system's temporary folder."""
    if parent is None or not is_writable(parent):
        parent = Path(tempfile.gettempdir())
    folder, is_new = parent / f"{_PREFIX}{uuid4().hex}", not parent.exists()
    tidy(parent)
    with writing_to(parent):
        try:
            with FileLock(_lock_file(folder)):
                folder.mkdir(mode=0o700)
                yield folder
        finally:
            _remove(folder)
            if is_new:
                with suppress(OSError):
                    parent.rmdir()


def lasting_scratch_folder(owner: object) -> Path:
    """Return a folder in the system's temporary folder that lasts as long as ``owner``."""
    stack = ExitStack()
    weakref.finalize(owner, stack.close)
    return stack.enter_context(scratch_folder())


def tidy(parent: Path) -> None:
    """Remove the folders that killed processes left in ``parent``."""
    with suppress(OSError):
        for folder in list(parent.glob(_PREFIX + "?" * 32)):
            with suppress(Timeout, OSError), FileLock(_lock_file(folder), blocking=False):
                _remove(folder)


def _lock_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        _lock_file(folder).unlink()
