"""The default's speed against an earlier commit of this repository, in the same run.

Usage: python -m benchmarks.released [features] [cold] [large] [warm]. Together they take about six minutes,
half of them in `warm`.
"""

import os
import pickle
import subprocess
import sys
import tarfile
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd

from benchmarks.processes import MORPHOTEX, script
from benchmarks.scale import measured, write_image
from benchmarks.timing import Row, print_rows, print_table, real_data

RELEASED = "0e30432"
ROOT = Path(__file__).parents[1]
_ROUNDS = 5


def environments(scratch):
    """Export the released commit, and return the environments that run it and the working tree."""
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(scratch / "released", filter="data")
    return [os.environ | {"PYTHONPATH": str(root / "src")} for root in (scratch / "released", ROOT)]


def files(name, pattern, count=12):
    paths = sorted(real_data(name).glob(pattern))
    return paths[:: len(paths) // count][:count]


def read(path, colour=True):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_GRAYSCALE)


def cases():
    """Return pairs of image and mask, by what they are."""
    tissue, smears = files("idc_patches", "*/*.png"), files("bccd", "JPEGImages/*")
    cells = [
        (read(path), np.uint8(read(path.with_suffix(".png"), False) / 128 + 0.5))
        for path in files("wbc_segmentation", "Dataset 1/*.bmp")
    ]
    lesions = [
        (read(str(path).replace("_mask", ""), False), read(path, False).clip(max=1))
        for path in files("busi", "[bm]*/*_mask.png")
    ]
    mosaic = np.vstack([np.hstack([read(path) for path in np.roll(smears, row)[:6]]) for row in range(6)])
    disc = cv2.circle(np.zeros(mosaic.shape[:2], np.uint8), (1900, 1400), 700, 1, -1)
    unmasked = {
        "50² grey": [read(path, False) for path in tissue],
        "50² colour": [read(path) for path in tissue],
        "200² grey": [read(path, False) for path in files("kth_tips", "*/*.png")],
        "224² colour": [read(path) for path in files("medical_waste", "*/*/*.jpg")],
        "640 x 480 colour": [read(path) for path in smears],
        "1024² grey": [read(path, False) for path in files("mias", "*.png")],
        "3800 x 2800 colour": [mosaic[:2800, :3800].copy()] * 2,
        "3840 x 2880 colour, 15 times the working size": [mosaic] * 2,
    }
    return {name: [(image, None) for image in images] for name, images in unmasked.items()} | {
        "50² colour with masks": [
            (cv2.resize(image, (50, 50)), cv2.resize(mask, (50, 50), interpolation=cv2.INTER_NEAREST))
            for image, mask in cells
        ],
        "120² colour with masks": cells,
        "560 x 470 grey with masks": lesions,
        "3840 x 2880 colour with masks": [(mosaic, disc)] * 2,
    }


def features(scratch, both):
    named = cases()
    (scratch / "cases").write_bytes(pickle.dumps(list(named.values())))
    saved = [scratch / "released.npz", scratch / "ours.npz"]
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        released, ours = (
            stack.enter_context(
                subprocess.Popen([*script("standard_features"), scratch / "cases", file], env=env, **pipes)
            )
            for file, env in zip(saved, both, strict=True)
        )

        def seconds(process, *request):
            print(*request, file=process.stdin, flush=True)
            return [float(each) for each in process.stdout.readline().split()]

        for case, (name, pairs) in enumerate(named.items()):
            times = [[seconds(each, case, 1, 1)[0] for each in (released, ours)] for _ in range(_ROUNDS)]
            before, after = (np.load(file)[f"arr_{case}"] for file in saved)
            agreement = f"within {np.abs(after - before).max():.0e}"
            yield Row(f"Features, {name}", "released", *np.min(times, axis=0) / len(pairs), 2.5, agreement)
        for case, name in enumerate(named):
            times = [[seconds(ours, case, threads, 4)[1] for threads in (1, 2)] for _ in range(3)]
            yield Row(f"Two threads, {name}", "one thread", *np.min(times, axis=0), 1.8, "wall time")


def trained(folder, env, workspace):
    """Return the wall time, CPU time and peak memory of `train`, and its held-out predictions."""
    workspace.mkdir(parents=True, exist_ok=True)
    costs = measured([*MORPHOTEX, "train", "--data", folder], workspace, env)
    latest = max(workspace.rglob("predictions.csv"), key=lambda path: path.stat().st_mtime)
    return costs, pd.read_csv(latest)[["predicted", "fold"]]


def compared(job, runs, target):
    """Yield the rows of rounds of `trained`, each of the released commit and of ours."""
    (_, before), (_, after) = runs[0]
    # The audits of two commits may group images differently, and so draw other folds.
    agreement = "{predicted:.2%} of predictions and {fold:.0%} of folds equal".format(
        **(before == after).mean()
    )
    wall, cpu, _ = np.min([[costs for costs, _ in pair] for pair in runs], axis=0).T
    yield Row(f"{job}, wall time", "released", *wall, target, agreement)
    yield Row(f"{job}, CPU time", "released", *cpu, target, agreement)


def cold(scratch, both):
    """Each round has a new workspace. The first also compiles kernels, so the best is a later one."""
    runs = [
        [
            trained(real_data("medical_waste"), env, scratch / f"cold{n}{side}")
            for side, env in enumerate(both)
        ]
        for n in range(3)
    ]
    yield from compared("Cold `train`, 423 photographs", runs, 1.5)


def warm(scratch, both):
    for number in range(5000):
        write_image(scratch / "many", number, 64)
    runs = [
        [trained(scratch / "many", env, scratch / f"warm{side}") for side, env in enumerate(both)]
        for _ in "12"
    ]
    yield from compared("Warm `train`, 5,000 images", runs[1:], 4)


def write_large(folder):
    """Write ten photographs of 40 megapixels, with masks that take from a twentieth to half of each."""
    for number, path in enumerate(files("bccd", "JPEGImages/*", 10)):
        random = np.random.default_rng(number)
        image = cv2.resize(cv2.imread(str(path)), (7744, 5168), interpolation=cv2.INTER_CUBIC)
        image = cv2.add(image, np.tile(random.integers(0, 8, (323, 484, 3), np.uint8), (16, 16, 1)))
        mask = cv2.circle(np.zeros(image.shape[:2], np.uint8), (3800, 2584), 800 + 190 * number, 255, -1)
        for kind, suffix, pixels in (("images", "jpg", image), ("masks", "png", mask)):
            (own := folder / kind / f"class{number % 2}").mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(own / f"{number}.{suffix}"), pixels)


def large(scratch, both):
    write_large(scratch / "large")
    data, costs = ("--data", scratch / "large/images", "--masks", "../masks/{folder}/{stem}.png"), []
    commands = {
        "features": ("features", data[1], *data[2:], "--out", "features.csv"),
        "train": ("train", *data),
        "train compute.workers=16": ("train", *data, "compute.workers=16"),
    }
    for number, (name, command) in enumerate(commands.items()):
        (workspace := scratch / f"large{number}").mkdir()
        _, cpu, memory = measured([*MORPHOTEX, *command], workspace, both[1])
        costs.append((f"`{name}`", f"{cpu:.1f}", f"{memory:.2f}"))
    print_table(("Ten images of 40 megapixels with masks", "CPU seconds (aim: 20)", "GB (aim: 1.5)"), costs)
    return []


def rows(parts=(features, cold, warm, large)):
    with TemporaryDirectory() as scratch:
        both = environments(Path(scratch))
        for part in parts:
            yield from part(Path(scratch), both)


if __name__ == "__main__":
    print_rows(rows([globals()[name] for name in sys.argv[1:]]) if sys.argv[1:] else rows())
