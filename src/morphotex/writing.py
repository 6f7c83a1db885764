"""Write files whole or not at all, and tables whose text stays text."""

import errno
import json
import math
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from morphotex.errors import InputError, WorkspaceError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*$)")
TABLE_SUFFIXES = (".csv", ".parquet")
NO_ROOM = "Free some space on the disk, then run the same command again."
NO_RIGHTS = "Get the right to write there, or work on a copy."
_ADVICE = dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), NO_RIGHTS) | {
    errno.ENOSPC: NO_ROOM,
    errno.EDQUOT: NO_ROOM,
    errno.EFBIG: "Raise the limit on the size of files (`ulimit -f`), then run the same command again.",
}


def disk_advice(error: BaseException) -> str | None:
    """Say how to mend a failure that is the disk's; ``None`` for any other."""
    return _ADVICE.get(_error_number(error)) if isinstance(error, OSError) else None


def disk_cause(error: OSError) -> str:
    """Return the system's words for a failure, without the names of temporary files."""
    return os.strerror(code) if (code := _error_number(error)) else str(error)


def _error_number(error: OSError) -> int:
    # `shutil.copytree` keeps only the text of each failure.
    in_text = re.search(r"\[Errno (\d+)\]", str(error))
    return error.errno or (int(in_text[1]) if in_text else 0)


def is_writable(path: Path) -> bool:
    """Say whether this process may write ``path``, or else make it."""
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    return os.access(nearest, os.W_OK) and (nearest == path or nearest.is_dir())


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Explain a lack of room that the block meets. Its other errors may concern other places."""
    try:
        yield
    except OSError as error:
        if disk_advice(error) not in (None, NO_RIGHTS):
            raise _cannot_write(place, error) from error
        raise


def _cannot_write(place: Path, error: OSError) -> WorkspaceError:
    advice = disk_advice(error) or "Choose another place."
    return WorkspaceError(f"Cannot write '{place}': {disk_cause(error)}. {advice}")


@contextmanager
def atomic_write(target: Path) -> Iterator[Path]:
    """Give a path beside ``target`` to write a file or folder at; it becomes ``target`` only on success."""
    # A name that begins so is never data, should a kill leave it behind.
    draft = target.with_name(f".morphotex-draft-{uuid4().hex}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise _cannot_write(target, error) from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif os.path.lexists(draft):
            draft.unlink()


def copy_files(source: Path, target: Path) -> None:
    """Copy a flat folder without its modes, so that the copy of a read-only one can be added to."""
    target.mkdir(parents=True)
    for file in source.iterdir():
        shutil.copyfile(file, target / file.name)


def plain(value: Any) -> Any:
    """Reduce ``value`` to what JSON holds; undefined and infinite numbers become ``None``."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def to_json(value: Any) -> str:
    """Return strict JSON."""
    return json.dumps(plain(value), indent=1, allow_nan=False)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def check_table_path(path: Path) -> None:
    """Refuse, before any work is done, a name under which `write_table` could not write."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"Cannot tell the format of '{path}'. End its name in .csv or .parquet.")


def write_table(frame: "pd.DataFrame", path: Path, suffix: str = "") -> None:
    """Write CSV or Parquet. In CSV, text that a spreadsheet would run as a formula gets an apostrophe."""
    if (suffix or path.suffix).lower() == ".parquet":
        frame.to_parquet(path, index=False)
        return
    texts = frame.select_dtypes(exclude=["number", "bool"])
    inert = frame.assign(**{name: texts[name].map(_inert) for name in texts}).rename(columns=_inert)
    inert.to_csv(path, index=False, lineterminator="\n", errors="backslashreplace")


def decimals(*values: float | None, least: int = 3) -> int:
    """Return the decimals for numbers that are shown together, so that small units keep two digits."""
    largest = max((abs(value) for value in values if value and math.isfinite(value)), default=1)
    return 1 - math.floor(math.log10(largest)) if 1e-12 < largest < 10 ** (1 - least) else least
