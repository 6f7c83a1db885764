"""Read uploaded tables in a process of their own, whose memory and time are capped.

No header says what a table will take: a workbook of a few kilobytes can hold a billion cells.
"""

import json
import multiprocessing
import os
import pickle
import re
import signal
import sys
import weakref
from collections.abc import Collection
from contextlib import suppress
from importlib import import_module
from itertools import islice
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from morphotex.columns import Columns
from morphotex.data.tables.rows import Rows, read_rows
from morphotex.errors import InputError
from morphotex.io.tables.formats import TEXT_SUFFIXES
from morphotex.io.tables.sheet import Sheet, as_table, read_sheet

#: The rows that are handed back may take this share of the reader's memory.
_RESULT = 0.1
#: Text of more lines is refused unread. A quoted cell can span several.
_LINES_PER_ROW = 10


class TooLargeError(Exception):
    """A table is past a limit. The message says which."""


class Reading(NamedTuple):
    """A table file or rows in a ``.json`` file, what `read_rows` needs, and the bytes that it may take.

    With no ``columns`` the whole `Sheet` is read.
    """

    file: Path
    encoding: str | None
    columns: Columns
    selected: Collection[str]
    memory: int


class TableReader:
    """Reads one table at a time. Its process starts when it is first needed."""

    def __init__(self, most_rows: int, seconds: float) -> None:
        self._most_rows, self._seconds = most_rows, seconds
        self._process: BaseProcess | None = None
        #: The bytes of the process before it reads anything.
        self.idle_size = 0

    def wait(self) -> None:
        """Return once there is a process that can read."""
        if self._process and self._process.is_alive():
            return
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._most_rows), daemon=True)
        with theirs:
            self._process.start()
        self._stop = weakref.finalize(self, _end, self._process, self._pipe)
        self.idle_size = self._pipe.recv()

    def read(self, reading: Reading) -> Any:
        self.wait()
        try:
            self._pipe.send(reading)
            outcome = self._pipe.recv() if self._pipe.poll(self._seconds) else TimeoutError()
        except (EOFError, OSError):  # Compiled readers abort when they are refused memory.
            outcome = MemoryError()
        if isinstance(outcome, MemoryError | TimeoutError):
            self._stop()
            limit = (
                f"{reading.memory / 1e6:.0f} MB"
                if isinstance(outcome, MemoryError)
                else f"{self._seconds:g} seconds"
            )
            raise TooLargeError(f"The table takes over {limit} to read.")
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def _end(process: BaseProcess, pipe: Connection) -> None:
    process.kill()
    process.join()
    pipe.close()


def _serve(pipe: Connection, most_rows: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The service ends it, after the last answer.
    # Arrow's own allocator and threads would reserve the whole allowance at once.
    os.environ |= {"ARROW_DEFAULT_MEMORY_POOL": "system", "OMP_NUM_THREADS": "1"}
    for module in ("pandas", "pyarrow.parquet", "python_calamine", "chardet"):
        import_module(module)
    process = psutil.Process()
    idle = process.memory_info()
    with suppress(EOFError, OSError):
        pipe.send(idle.rss)
        while reading := pipe.recv():
            if sys.platform == "linux":
                process.rlimit(psutil.RLIMIT_DATA, (idle.data + reading.memory, psutil.RLIM_INFINITY))
                process.rlimit(psutil.RLIMIT_CORE, (0, 0))
            outcome = pickle.dumps(_read(reading, most_rows))
            fits = len(outcome) <= _RESULT * reading.memory
            pipe.send_bytes(outcome if fits else pickle.dumps(MemoryError()))


def _read(reading: Reading, most_rows: int) -> Rows | Sheet | Exception:
    file, encoding, columns, selected, _ = reading
    try:
        if file.suffix in TEXT_SUFFIXES:
            _require_few_lines(file, _LINES_PER_ROW * most_rows)
        source = _frame(file.read_bytes(), most_rows) if file.suffix == ".json" else file
        if columns:
            return read_rows(source, columns, selected, encoding)
        if len(sheet := read_sheet(source, encoding)) > most_rows:
            raise TooLargeError(f"There are {len(sheet):,} rows.")
        return sheet
    except MemoryError:
        return MemoryError()
    except TooLargeError as error:
        return TooLargeError(str(error))
    except InputError as error:
        # Arrow's want of memory is also one of its errors, which stand for a damaged file.
        return MemoryError() if isinstance(error.__context__, MemoryError) else InputError(str(error))
    except BaseException as error:  # A damaged file can fail anywhere in a reader, even by a panic.
        return InputError(f"The table cannot be read ({type(error).__name__}). Export it again.")


def _require_few_lines(file: Path, most: int) -> None:
    with file.open("rb") as lines:
        if next(islice(filter(re.compile(rb"\w").search, lines), most, None), None):
            raise TooLargeError(f"There are over {most:,} lines.")


def _frame(body: bytes, most_rows: int) -> Any:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    rows = content.get("rows", [content]) if isinstance(content, dict) else content
    if not (isinstance(rows, list) and rows and all(map(_is_row, rows))):
        raise InputError(
            'Send {"rows": [{"column": value, ...}, ...]}, with numbers, text or null as values.'
        )
    if len(rows) > most_rows:
        raise TooLargeError(f"There are {len(rows):,} rows.")
    try:
        json.dumps(rows, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InputError("The JSON holds half of a surrogate pair, which is no character.") from None
    return as_table(rows)


def _is_row(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and bool(row)
        and not any(isinstance(cell, dict | list) for cell in row.values())
    )
