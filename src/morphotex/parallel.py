"""Ordered work on threads. Kernels release the GIL, so threads use every core without copying data."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, Self, TypeVar

import cv2
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from morphotex.parameters import Count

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


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Hold BLAS and OpenCV to one thread: ours already fill the cores, and sums then come out the same."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)


@dataclass
class Threads:
    """Where side-effect-free work runs: on this machine's cores."""

    workers: Count | None = None

    #: Whether the work runs in other processes, which may not see this machine's files.
    remote: ClassVar[bool] = False

    @contextmanager
    def running(self) -> Iterator[Self]:
        """Be ready for `map` inside the block."""
        with one_thread_each():
            yield self

    def map(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        """Yield ``work(item)`` in order."""
        return thread_map(work, items, self.workers)


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield lists of ``size`` items, and then the rest."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
