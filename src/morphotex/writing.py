"""Write files whole or not at all, and tables whose text stays text."""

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


@contextmanager
def atomic_write(target: Path) -> Iterator[Path]:
    """Give a path beside ``target`` to write a file or folder at; it becomes ``target`` only on success."""
    draft = target.with_name(f".{uuid4().hex[:8]}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise WorkspaceError(
            f"Cannot write '{target}': {error.strerror or error}. Check its rights and the free space."
        ) from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif os.path.lexists(draft):
            draft.unlink()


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


def write_table(frame: "pd.DataFrame", path: Path) -> None:
    """Write CSV or Parquet. In CSV, text that a spreadsheet would run as a formula gets an apostrophe."""
    check_table_path(path)
    with atomic_write(path) as draft:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(draft, index=False)
            return
        texts = frame.select_dtypes(exclude=["number", "bool"])
        inert = frame.assign(**{name: texts[name].map(_inert) for name in texts}).rename(columns=_inert)
        inert.to_csv(draft, index=False, lineterminator="\n", errors="backslashreplace")
