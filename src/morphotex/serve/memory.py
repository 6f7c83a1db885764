"""The memory of this process."""

import ctypes
import platform
import threading
import tracemalloc
from collections.abc import Callable

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def give_back_freed_memory() -> None:
    """Stop glibc from keeping, for each thread, the most that the thread ever needed."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in {_M_MMAP_THRESHOLD: 2**22, _M_TRIM_THRESHOLD: 2**24, _M_ARENA_MAX: 1}.items():
            ctypes.CDLL(None).mallopt(option, value)


def resident() -> int:
    return psutil.Process().memory_info().rss


def peak_of(work: Callable[[], object]) -> int:
    """Return the most bytes that ``work`` holds at once. Nothing else may run meanwhile.

    Python traces arrays exactly. What OpenCV and networks hold inside shows only in the process's size.
    """
    done, sizes = threading.Event(), [resident()]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(resident())

    threading.Thread(target=watch).start()
    tracemalloc.start()
    try:
        work()
        return max(tracemalloc.get_traced_memory()[1], max(sizes) - sizes[0])
    finally:
        done.set()
        tracemalloc.stop()
