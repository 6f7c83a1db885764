"""The finished steps of a command, kept so that the same command can carry on after a crash.

A search is repeated exactly by its seed, so resuming is replaying: each step that finished is read back
instead of computed. Entries are pickles, private to one release and one workspace, and go when the
command ends.
"""

import pickle
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from filelock import FileLock, Timeout

from morphotex.errors import WorkspaceError
from morphotex.hashing import value_hash
from morphotex.writing import atomic_write

Value = TypeVar("Value")


@dataclass(frozen=True)
class Journal:
    """Values by key, a file each. With no ``folder`` nothing is kept."""

    folder: Path | None = None
    scope: str = ""

    def count(self) -> int:
        return len(list(self.folder.glob("[!.]*"))) if self.folder else 0

    def within(self, *scope: object) -> "Journal":
        """Return a journal whose keys are apart from this one's."""
        return Journal(self.folder, value_hash(self.scope, *scope))

    def get(self, key: object) -> Any:
        """Return the value kept under ``key``; ``None`` if there is none, or it fails its checksum."""
        if self.folder:
            with suppress(OSError, zlib.error):
                return pickle.loads(zlib.decompress((self.folder / value_hash(self.scope, key)).read_bytes()))
        return None

    def put(self, key: object, value: Any) -> None:
        """Keep a value. One that cannot be kept, for lack of space or of a pickle, is only computed again."""
        if self.folder:
            unkeepable = suppress(WorkspaceError, pickle.PicklingError, TypeError, AttributeError)
            with unkeepable, atomic_write(self.folder / value_hash(self.scope, key)) as draft:
                draft.write_bytes(zlib.compress(pickle.dumps(value), level=0))

    def remember(self, key: object, compute: Callable[[], Value]) -> Value:
        """Return the value kept under ``key``, computing and keeping it first if need be."""
        value: Value = self.get(key)
        if value is None:
            self.put(key, value := compute())
        return value


UNKEPT = Journal()


@contextmanager
def open_journal(root: Path, *identity: object) -> Iterator[Journal]:
    """Give the journal of the command that ``identity`` describes, and remove it when the block succeeds.

    The same command started twice at once makes two runs, so each holds a journal of its own.
    """
    root.mkdir(parents=True, exist_ok=True)
    for slot in count():
        folder = root / f"{value_hash(*identity)}-{slot}"
        with suppress(Timeout):
            lock = FileLock(f"{folder}.lock").acquire(blocking=False)
            break
    with lock:
        yield Journal(folder)
        # One rename forgets everything; a journal removed file by file could be found half gone.
        with suppress(OSError):
            shutil.rmtree(folder.replace(root / f".{uuid4().hex}"))
