"""Time and peak memory of `morphotex train` as the data grows: cold, warm, and with one image changed.

Usage: python -m benchmarks.scale [COUNTxSIDE ...] [OVERRIDE ...]. The images are synthetic.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.processes import MORPHOTEX, morphotex


def write_image(folder, number, side, seed=0):
    noise = np.random.default_rng((number, seed)).standard_normal((side, side), np.float32)
    grain = cv2.GaussianBlur(noise, (0, 0), 1 + 0.1 * (number % 4))
    (folder / f"class{number % 4}").mkdir(parents=True, exist_ok=True)
    image = np.clip(128 + 40 * grain / grain.std(), 0, 255).astype(np.uint8)
    cv2.imwrite(str(folder / f"class{number % 4}" / f"{number}.jpg"), image)


def measured(command, cwd, env=None):
    """Return a process's wall time, CPU time and peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def main(arguments):
    sizes = [tuple(map(int, each.split("x"))) for each in arguments if re.fullmatch(r"\d+x\d+", each)]
    overrides = [each for each in arguments if "=" in each]
    with TemporaryDirectory() as scratch:
        morphotex("train", "data=textures", *overrides, cwd=scratch)
    print("| Images | Side | Cold | Warm | One changed |\n|---|---|---|---|---|")
    for count, side in sizes or [(500, 64), (500, 1024), (5000, 64), (50_000, 64)]:
        with TemporaryDirectory() as workspace:
            folder, cells = Path(workspace, "images"), []
            for number in range(count):
                write_image(folder, number, side)
            for seed in (0, 0, 1):
                write_image(folder, 0, side, seed)
                wall, cpu, memory = measured([*MORPHOTEX, "train", "--data", "images", *overrides], workspace)
                cells.append(f"{wall:.0f} s ({cpu:.0f} s CPU), {memory:.2f} GB")
        print(f"| {count:,} | {side} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
