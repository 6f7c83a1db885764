"""Arrays computed from images, kept between runs in one SQLite file.

The cache can only save time. An entry that fails its checksum counts as absent, a damaged file is started
again, and when the disk is full nothing more is kept.
"""

import json
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

FORMAT = 1
DEFAULT_LIMIT = 5 * 10**9
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA page_size = 16384;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS settings (setting TEXT PRIMARY KEY, used REAL);
CREATE TABLE IF NOT EXISTS arrays (
    setting TEXT, sample TEXT, layout TEXT, checksum INTEGER, data BLOB, PRIMARY KEY (setting, sample));
"""


def _checksum(setting: str, sample: str, layout: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(f"{setting}{sample}{layout}".encode()))


class Cache:
    """Arrays by (setting, sample). With no ``folder`` nothing is kept."""

    def __init__(self, folder: Path | None = None, limit: int = DEFAULT_LIMIT) -> None:
        self.file = folder / f"arrays-{FORMAT}.sqlite" if folder else None
        self.limit = limit

    def get(self, setting: str, samples: Sequence[str]) -> Iterator[tuple[int, np.ndarray]]:
        """Yield (position, array) for those of ``samples`` that are held."""
        query = "SELECT layout, checksum, data FROM arrays WHERE setting = ? AND sample = ?"
        with self._transaction() as database:
            database.execute("BEGIN")
            for position, sample in enumerate(samples):
                layout, checksum, data = database.execute(query, (setting, sample)).fetchone() or (
                    "",
                    0,
                    None,
                )
                if isinstance(data, bytes) and checksum == _checksum(setting, sample, layout, data):
                    dtype, shape = json.loads(layout)
                    yield position, np.frombuffer(data, dtype).reshape(shape)
            database.commit()
            database.execute("UPDATE settings SET used = ? WHERE setting = ?", (time.time(), setting))

    def put(self, entries: Iterable[tuple[str, str, np.ndarray]]) -> None:
        """Keep (setting, sample, array) entries, making room by dropping the settings used longest ago."""
        rows = []
        for setting, sample, array in entries:
            layout, data = json.dumps([array.dtype.str, array.shape]), array.tobytes()
            rows.append((setting, sample, layout, _checksum(setting, sample, layout, data), data))
        if not rows:
            return
        settings = {row[0] for row in rows}
        with self._transaction() as database:
            if self._make_room(database, sum(len(row[-1]) for row in rows), settings):
                database.executemany(
                    "REPLACE INTO settings VALUES (?, ?)", [(s, time.time()) for s in settings]
                )
                database.executemany("REPLACE INTO arrays VALUES (?, ?, ?, ?, ?)", rows)

    def size(self) -> int:
        """Return the bytes that the cache takes on disk."""
        return self.file.stat().st_size if self.file and self.file.exists() else 0

    def clear(self) -> None:
        if self.file:
            self.file.unlink(missing_ok=True)

    def _make_room(self, database: sqlite3.Connection, needed: int, in_use: set[str]) -> bool:
        if self.size() + needed <= self.limit:
            return True
        for (oldest,) in database.execute("SELECT setting FROM settings ORDER BY used").fetchall():
            if oldest not in in_use and self.size() + needed > self.limit:
                database.execute("DELETE FROM arrays WHERE setting = ?", (oldest,))
                database.execute("DELETE FROM settings WHERE setting = ?", (oldest,))
                database.commit()
        return self.size() + needed <= self.limit

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(self._connect()) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            self._survive(error)

    def _connect(self) -> sqlite3.Connection:
        if self.file:
            try:
                self.file.parent.mkdir(parents=True, exist_ok=True)
                return _opened(self.file)
            except (sqlite3.DatabaseError, OSError) as error:
                self._survive(error)
        return _opened(":memory:")

    def _survive(self, error: Exception) -> None:
        # An operational error is a full or read-only disk, or a long lock: the file itself is sound.
        if not isinstance(error, sqlite3.OperationalError | OSError):
            with suppress(OSError):
                self.clear()


class ScratchCache(Cache):
    """A cache in a temporary folder. Each process that unpickles one gets its own."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="morphotex-", ignore_cleanup_errors=True)
        super().__init__(Path(self._folder.name))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return ScratchCache, ()


def _opened(file: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(file, timeout=60)
    try:
        database.executescript(_SCHEMA)
    except sqlite3.DatabaseError:
        database.close()
        raise
    return database
