"""Ordered work on threads. Kernels release the GIL, so threads use every core without copying data."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def worker_count(workers: int | None) -> int:
    """Return ``workers``, or for ``None`` the cores that this process may use."""
    return workers or cpu_count()


def thread_map(
    work: Callable[[Item], Answer], items: Iterable[Item], workers: int | None = None
) -> Iterator[Answer]:
    """Yield ``work(item)`` in order, with only a few items in flight, so that memory stays flat."""
    count = worker_count(workers)
    if count == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(count)
    pending: deque[Future[Answer]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= 4 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
