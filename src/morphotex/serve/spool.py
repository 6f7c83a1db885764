"""Uploads and answers wait on disk, so that slow clients take no memory."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile

from fastapi import HTTPException

_CHUNK = 2**16
#: Up to this many bytes stay in memory.
_SMALL = 2**16


@dataclass
class Disk:
    """The folder of all spools, and the bytes that they may still take."""

    folder: Path
    free: int
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def take(self, size: int) -> None:
        """Count ``size`` bytes as used, or give them back if it is negative."""
        with self._lock:
            if size > self.free:
                raise HTTPException(503, "The service holds as many uploads as it may. Try again shortly.")
            self.free -= size

    def trouble(self) -> str | None:
        """Say why an upload could not be held now."""
        try:
            free = min(self.free, shutil.disk_usage(self.folder).free)
        except OSError as error:
            return f"The folder for uploads cannot be used: {error.strerror}."
        return "There is no room on disk for an upload." if free < _SMALL else None


class Spool:
    """Bytes in a file that has no name, and so is gone when it is closed or the service is killed."""

    def __init__(self, disk: Disk) -> None:
        self.size = 0
        self._disk, self._taken = disk, 0
        self._file = SpooledTemporaryFile(_SMALL, dir=str(disk.folder))  # noqa: SIM115

    def write(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > _SMALL:
            self._disk.take(self.size - self._taken)
            self._taken = self.size
        self._file.write(data)

    def read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)

    def chunks(self, start: int, size: int) -> Iterator[bytes]:
        for offset in range(0, size, _CHUNK):
            yield self.read(start + offset, min(_CHUNK, size - offset))

    def close(self) -> None:
        self._disk.take(-self._taken)
        with suppress(OSError):  # On a full disk it cannot write what nobody will read.
            self._file.close()
