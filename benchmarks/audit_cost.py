"""What the audit adds to ``train``, and how ``check`` grows with the number of images.

``python -m benchmarks.audit_cost 5000`` checks 5,000 and 50,000 images; the default is a tenth of that.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.timing import Row, print_rows, real_data

# Runs in a fresh process, and times the audit's entry points where the workflows call them.
_TRAIN = """
import json, sys, time
import morphotex
from morphotex.workflows import _prepare, _recording
from importlib import import_module
spent = []
def timed(module, name):
    function = getattr(module, name)
    def call(*arguments):
        start = time.process_time()
        answer = function(*arguments)
        spent.append(time.process_time() - start)
        return answer
    setattr(module, name, call)
timed(_prepare, "survey")
timed(_prepare, "prefetch")
timed(import_module("morphotex.workflows.train"), "review")
timed(import_module("morphotex.model.novelty").Novelty, "learn")
timed(_recording, "training_fingerprints")
morphotex.train(*sys.argv[1:])
print(json.dumps(spent))
"""
SETS = ("medical_waste", "herlev", "kidney_ultrasound", "knee_kl", "ham10000")


def run(arguments, folder):
    """Return a Python process's output, its CPU seconds and its peak memory in MB."""
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed.")
    return json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def train_rows(names=SETS):
    for name in names:
        with TemporaryDirectory() as workspace:
            for state in ("cold", "warm"):
                spent, total, _ = run(["-c", _TRAIN, real_data(name)], workspace)
                rest = total - sum(spent)
                note = f"the audit adds {sum(spent):.2f} s, {sum(spent) / rest:.0%}"
                yield Row(f"{state} train, {name}", "1.25 times the rest of it", 1.25 * rest, total, 1, note)


def write_images(folder, count):
    """Write 96-pixel textures in two classes, every fiftieth a mirrored copy of the one before."""
    rng = np.random.default_rng(0)
    image = None
    for number in range(count):
        label = "ab"[number // 100 % 2]
        if number % 50 != 49:
            noise = cv2.GaussianBlur(rng.normal(size=(96, 96)).astype(np.float32), (0, 0), 2 + (label == "a"))
            image = (128 + 40 * noise / noise.std()).clip(0, 255).astype(np.uint8)
        (folder / label).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / label / f"image_{number:06}.jpg"), image := cv2.flip(image, 1))


def check_row(count):
    seconds = []
    for images in (count, 10 * count):
        with TemporaryDirectory() as scratch:
            write_images(Path(scratch, "images"), images)
            checked, spent, peak = run(["-m", "morphotex", "check", "images", "--json"], scratch)
        seconds.append(spent)
    note = f"{peak:.0f} MB; {images - checked['data']['groups']} of {images // 50} copies found"
    return Row(
        f"check, {images:,} images", f"12 times {count:,} images", 12 * seconds[0], seconds[1], 1, note
    )


def rows(count=500):
    yield from train_rows()
    yield check_row(count)


if __name__ == "__main__":
    print_rows(rows(*map(int, sys.argv[1:])))
