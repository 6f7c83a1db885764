"""The `features` job from files to CSV, with an empty cache: against decoding alone, and on two workers."""

import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from joblib import cpu_count

import morphotex
from benchmarks.timing import Row, cpu_seconds, print_rows, real_data


def decode_all(paths):
    for path in paths:
        cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)


def write_features(folder, workers):
    with tempfile.TemporaryDirectory() as workspace:
        overrides = "descriptor=lbp", f"compute.workers={workers}"
        morphotex.features(folder, *overrides, out=Path(workspace, "lbp.csv"), workspace=workspace)


def wall_seconds(job, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def past_start_up(clock, folder, single, workers):
    """Take off the time for a folder of one image, which is that of reading the config."""
    return clock(partial(write_features, folder, workers)) - clock(partial(write_features, single, workers))


def rows():
    for name in ("kth_tips", "mias"):
        folder = real_data(name)
        paths = sorted(folder.rglob("*.png"))
        job, cpu = f"`features` with LBP, {len(paths)} files of {name}", partial(cpu_seconds, repeats=2)
        with tempfile.TemporaryDirectory() as single:
            Path(single, "one.png").write_bytes(paths[0].read_bytes())
            ours = past_start_up(cpu, folder, single, 1)
            yield Row(job, "cv2.imdecode alone", cpu(partial(decode_all, paths)), ours, 1 / 2)
            if cpu_count(only_physical_cores=True) > 1:
                one, two = (past_start_up(wall_seconds, folder, single, workers) for workers in (1, 2))
                yield Row(f"{job}, two workers", "one worker", one, two, 1.7, "wall time")


if __name__ == "__main__":
    print_rows(rows())
