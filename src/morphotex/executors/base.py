"""What every executor offers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Executor(Protocol):
    """Runs functions that have no side effects. Unless it shares memory, they and their items are pickled."""

    workers: int | None

    @property
    def shares_memory(self) -> bool:
        """Whether workers are threads of this process."""

    @property
    def shares_disk(self) -> bool:
        """Whether workers see this machine's files: the data, the cache and the journal."""

    def running(self) -> AbstractContextManager[Any]:
        """Be ready for `map` inside the block."""

    def map(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        """Yield ``work(item)`` in order."""


def in_order(
    submit: Callable[[Item], Future[Answer]], items: Iterable[Item], workers: int
) -> Iterator[Answer]:
    """Yield the results of submitted items, with only a few in flight, so that memory stays flat."""
    pending: deque[Future[Answer]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= 4 * workers:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
