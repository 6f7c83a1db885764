"""Values computed from images, kept between runs in one SQLite file.

The cache can only save time. An entry that fails its checksum counts as absent, a damaged file is started
again, and when the disk is full nothing more is kept.
"""

import pickle
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from morphotex.scratch import lasting_scratch_folder

DEFAULT_LIMIT = 5 * 10**9
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA page_size = 16384;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS keys (key TEXT PRIMARY KEY, used REAL);
CREATE TABLE IF NOT EXISTS entries (
    key TEXT, sample TEXT, checksum INTEGER, data BLOB, PRIMARY KEY (key, sample));
"""


def _checksum(key: str, sample: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(f"{key}{sample}".encode()))


class Cache:
    """Values by (key, sample), where the key says what was computed. With no ``folder`` nothing is kept."""

    def __init__(self, folder: Path | None = None, limit: int = DEFAULT_LIMIT) -> None:
        self.file = folder / "values.sqlite" if folder else None
        self.limit = limit

    def get(self, key: str, samples: Sequence[str]) -> Iterator[tuple[str, Any]]:
        """Yield (sample, value) for those of ``samples`` that are held."""
        query = "SELECT checksum, data FROM entries WHERE key = ? AND sample = ?"
        with self._transaction() as database:
            database.execute("BEGIN")
            for sample in samples:
                checksum, data = database.execute(query, (key, sample)).fetchone() or (0, None)
                if isinstance(data, bytes) and checksum == _checksum(key, sample, data):
                    yield sample, pickle.loads(data)
            database.commit()
            database.execute("UPDATE keys SET used = ? WHERE key = ?", (time.time(), key))

    def put(self, entries: Iterable[tuple[str, str, Any]]) -> None:
        """Keep (key, sample, value) entries, making room by dropping the keys used longest ago."""
        pickled = ((key, sample, pickle.dumps(value, protocol=5)) for key, sample, value in entries)
        rows = [(key, sample, _checksum(key, sample, data), data) for key, sample, data in pickled]
        if not (keys := {row[0] for row in rows}):
            return
        with self._transaction() as database:
            if self._make_room(database, sum(len(row[-1]) for row in rows), keys):
                database.executemany("REPLACE INTO keys VALUES (?, ?)", [(key, time.time()) for key in keys])
                database.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)

    def size(self) -> int:
        """Return the bytes that the cache takes on disk."""
        return self.file.stat().st_size if self.file and self.file.exists() else 0

    def clear(self) -> None:
        if self.file:
            self.file.unlink(missing_ok=True)

    def _make_room(self, database: sqlite3.Connection, needed: int, in_use: set[str]) -> bool:
        if self.size() + needed <= self.limit:
            return True
        for (oldest,) in database.execute("SELECT key FROM keys ORDER BY used").fetchall():
            if oldest not in in_use and self.size() + needed > self.limit:
                database.execute("DELETE FROM entries WHERE key = ?", (oldest,))
                database.execute("DELETE FROM keys WHERE key = ?", (oldest,))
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
        super().__init__(lasting_scratch_folder(self))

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
