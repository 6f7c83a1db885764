"""Run work on this machine's cores, in threads or in processes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice

import cv2
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from morphotex.errors import WorkspaceError
from morphotex.executors.base import Answer, Item, in_order
from morphotex.parameters import Count

#: A worker process ends after this long without work, so none outlives a command that was killed.
_IDLE_SECONDS = 60


def worker_count(workers: int | None) -> int:
    """Return ``workers``, or for ``None`` the cores that this process may use."""
    return workers or cpu_count()


def thread_map(
    work: Callable[[Item], Answer], items: Iterable[Item], workers: int | None = None
) -> Iterator[Answer]:
    """Yield ``work(item)`` in order. Kernels release the GIL, so threads use every core."""
    if (count := worker_count(workers)) == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(count)
    try:
        yield from in_order(lambda item: pool.submit(work, item), items, count)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Hold BLAS and OpenCV to one thread: our workers fill the cores, and sums then come out the same."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)


def limit_worker_threads() -> None:
    """Do as `one_thread_each` does, for the life of a worker process."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


@dataclass
class Threads:
    """Threads of this process, which copy no data."""

    workers: Count | None = None

    shares_memory = shares_disk = True
    running = staticmethod(one_thread_each)

    def map(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        return thread_map(work, items, self.workers)


@dataclass
class Processes:
    """Worker processes on this machine, for stages that hold the GIL."""

    workers: Count | None = None

    shares_memory, shares_disk = False, True

    @contextmanager
    def running(self) -> Iterator[None]:
        # These reach the libraries that a worker loads after it has started, too.
        env = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        self._pool = ProcessPoolExecutor(
            worker_count(self.workers), timeout=_IDLE_SECONDS, initializer=limit_worker_threads, env=env
        )
        try:
            with one_thread_each():
                yield
        finally:
            self._pool.shutdown(kill_workers=True)

    def map(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        try:
            yield from in_order(partial(self._pool.submit, work), items, worker_count(self.workers))
        except BrokenExecutor as error:
            raise WorkspaceError(
                "A worker process died, most likely for lack of memory. Lower compute.workers, and run the "
                "same command to carry on."
            ) from error


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield lists of ``size`` items, and then the rest."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
