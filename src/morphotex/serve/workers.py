"""Threads that start a job only when its memory is free."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

Result = TypeVar("Result")

#: The memory to ask for, for a job that must run alone.
ALONE = sys.maxsize
#: Small jobs can use this many bytes even while the largest runs.
_SPARE = 30 * 10**6


@dataclass(eq=False)
class _Job:
    ticket: int
    memory: int
    work: Callable[[], Any]
    future: Future = field(default_factory=Future)


class Workers:
    """Runs jobs in order. A later one goes first only with memory that the next in line does not need."""

    def __init__(self, threads: int, memory: int) -> None:
        self.threads, self.memory = threads, memory
        self._pool = ThreadPoolExecutor(threads)
        self._waiting: list[_Job] = []
        self._running: list[_Job] = []
        self._tickets, self._lock, self._last_start = count(), threading.Lock(), time.monotonic()

    @property
    def largest_job(self) -> int:
        return self.memory - _SPARE

    def submit(self, memory: int, work: Callable[[], Result]) -> "Future[Result]":
        """Run ``work``, which needs at most ``memory`` bytes."""
        with self._lock:
            self._waiting.append(job := _Job(next(self._tickets), memory, work))
            self._start_those_that_fit()
        return job.future

    async def run(self, memory: int, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self.submit(memory, work))

    def stuck_for(self) -> float:
        """Return the seconds since a job last started, or 0 if a small one could start now."""
        with self._lock:
            busy = self._waiting or len(self._running) == self.threads
            full = busy or self._memory_of(self._running) > self.largest_job
            return time.monotonic() - self._last_start if full else 0

    def _start_those_that_fit(self) -> None:
        next_in_line = None
        for job in list(self._waiting):
            if len(self._running) == self.threads:
                return
            fits = self._memory_of([job, *self._running]) <= self.memory
            if fits and next_in_line:
                ahead = [other for other in self._running if other.ticket > next_in_line.ticket]
                fits = self._memory_of([job, next_in_line, *ahead]) <= self.memory
            if not fits:
                next_in_line = next_in_line or job
                continue
            self._waiting.remove(job)
            if job.future.set_running_or_notify_cancel():
                self._running.append(job)
                self._last_start = time.monotonic()
                self._pool.submit(self._run, job)

    def _run(self, job: _Job) -> None:
        try:
            job.future.set_result(job.work())
        except BaseException as error:
            job.future.set_exception(error)
        with self._lock:
            self._running.remove(job)
            self._start_those_that_fit()

    def _memory_of(self, jobs: list[_Job]) -> int:
        return sum(min(job.memory, self.memory) for job in jobs)
