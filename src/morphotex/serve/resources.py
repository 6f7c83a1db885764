"""What all requests and all versions of the model share: threads, memory, disk and a reader of tables."""

import logging
from pathlib import Path

from morphotex.executors.local import worker_count
from morphotex.serve.limits import Limits
from morphotex.serve.memory import resident
from morphotex.serve.spool import Disk
from morphotex.serve.table_reader import TableReader
from morphotex.serve.workers import ALONE, Workers

#: For the connections' buffers, the decoders that load when first used, and what the allocator keeps.
_RESERVE = 70 * 10**6
_LEAST_FOR_WORK = 200 * 10**6
_log = logging.getLogger(__name__)


class Resources:
    def __init__(self, limits: Limits, scratch: Path, threads: int | None = None) -> None:
        self.limits = limits
        self.workers = Workers(worker_count(threads), _LEAST_FOR_WORK)
        self.disk = Disk(scratch, limits.disk_bytes)
        self.table_reader = TableReader(limits.rows, limits.seconds)
        #: The bytes that are not the workers' to use.
        self.taken = 0

    def share_out(self) -> None:
        """Give the workers the memory that the program and the model leave."""
        self.taken = self.workers.submit(ALONE, resident).result() + self.table_reader.idle_size + _RESERVE
        self.workers.memory = max(self.limits.memory_bytes - self.taken, _LEAST_FOR_WORK)
        if (total := self.taken + self.workers.memory) > self.limits.memory_bytes:
            _log.warning("This model needs more than --memory-mb. The service may take %d MB.", total / 1e6)
