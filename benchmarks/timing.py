"""Time Morphotex beside a peer in the same run, and print the ratio."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits


def real_data(name):
    """Return the folder of a public data set, or stop with what to set."""
    root = os.environ.get("MORPHOTEX_TEST_DATA")
    if not root or not (Path(root) / name).exists():
        raise SystemExit(f"Set MORPHOTEX_TEST_DATA to a folder that holds '{name}'; see docs/benchmarks.md.")
    return Path(root) / name


def cpu_seconds(job, *, repeats=5, warm_up=True):
    """Return the least CPU time of ``job()`` on one thread. The warm-up keeps compilation out of it."""
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        if warm_up:
            job()
        times = []
        for _ in range(repeats):
            start = time.process_time()
            job()
            times.append(time.process_time() - start)
    return min(times)


@dataclass(frozen=True)
class Row:
    """One comparison. ``target`` is the least ratio of the peer's time to ours that we aim for."""

    job: str
    peer: str
    peer_seconds: float
    our_seconds: float
    target: float = 2.0
    agreement: str = ""

    @property
    def ratio(self):
        return self.peer_seconds / self.our_seconds


def _duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def print_rows(rows):
    """Print comparisons as a Markdown table, each as soon as it is measured, and return them."""
    print("| Job | Peer | Peer's time | Ours | Ratio | Target | Agreement |\n|---|---|---|---|---|---|---|")
    printed = []
    for row in rows:
        target = f"{row.target:.3g}" + ("" if row.ratio >= row.target else " (missed)")
        times = f"{_duration(row.peer_seconds)} | {_duration(row.our_seconds)}"
        print(
            f"| {row.job} | {row.peer} | {times} | {row.ratio:.3g} | {target} | {row.agreement} |", flush=True
        )
        printed.append(row)
    return printed


def print_table(header, rows):
    print("\n|", *(f"{cell} |" for cell in header), "\n|" + "---|" * len(header))
    for row in rows:
        print("|", *(f"{cell:.1%} |" if isinstance(cell, float) else f"{cell} |" for cell in row), flush=True)
