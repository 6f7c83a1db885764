"""Measuring objects against `regionprops_table`, and the `segment` command against a plain script.

With ``--large``, also on fields of 10,000 x 10,000 pixels; ``--large-peer`` runs the script on one too, which
takes minutes and 8 GB.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
import tifffile
from skimage.measure import regionprops_table

from benchmarks.processes import MORPHOTEX, script, timed
from benchmarks.scripts.segment_by_hand import PROPERTIES
from benchmarks.timing import Row, cpu_seconds, print_rows, real_data
from morphotex.image import Image
from morphotex.io.images import decode_image, decode_pixels
from morphotex.segmentation.measures import measure_objects

WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def drawn_field(side):
    """Return a 16-bit image and its labels, with 500 nuclei to each million pixels."""
    random, labels = np.random.default_rng(0), np.zeros((side, side), np.int32)
    places = np.mgrid[20:side:40, 25:side:50].reshape(2, -1).T
    for number, (row, column) in enumerate(places + random.integers(-7, 8, places.shape), start=1):
        radii = random.integers(9, 15, 2).tolist()
        cv2.ellipse(labels, (int(column), int(row)), radii, random.uniform(0, 180), 0, 360, number, -1)
    levels = np.r_[150, random.integers(600, 1500, len(places))].astype(np.uint16)
    return cv2.blur(levels[labels], (3, 3)) + random.integers(0, 40, labels.shape, np.uint16), labels


def outlined(name, count):
    for file in sorted(real_data(name).glob("images/*"))[:count]:
        labels = decode_pixels(next(file.parents[1].glob(f"instances/{file.stem}.*")).read_bytes())
        yield decode_image(file.read_bytes()).array, labels.astype(np.int32)


def measuring(name, fields):
    def ours():
        return [measure_objects(labels, Image.of(image))["solidity"] for image, labels in fields]

    def theirs():
        return [regionprops_table(labels, image, PROPERTIES)["solidity"] for image, labels in fields]

    found, expected = np.concatenate(ours()), []
    peer = cpu_seconds(lambda: expected.extend(theirs()), repeats=1, warm_up=False)
    agreement = f"solidity within {np.abs(found - np.concatenate(expected)).max():.1g}"
    job = f"Measure {len(found):,} nuclei of {name}"
    return Row(job, "`regionprops_table`", peer, cpu_seconds(ours), 3, agreement)


def cost(*command, cwd):
    """Return a program's CPU seconds and its peak memory in GB."""
    # A child's peak starts at its parent's, so a small process stands between.
    seconds, peak = timed(sys.executable, "-c", WATCHER, *command, cwd=cwd)[1].split()[-2:]
    return float(seconds), int(peak) * 1024 / 1e9


def command(name, images, radius, scratch, target):
    ours, memory = cost(*MORPHOTEX, "segment", images, "--out", "ours", cwd=scratch)
    theirs, their_memory = cost(*script("segment_by_hand"), images, "theirs", radius, cwd=scratch)
    found, expected = (len(pd.read_csv(Path(scratch, out, "objects.csv"))) for out in ("ours", "theirs"))
    agreement = f"{found:,} nuclei in {memory:.2f} GB; the script, {expected:,} in {their_memory:.2f} GB"
    return Row(f"`segment`, {name}", "a scikit-image script", theirs, ours, target, agreement)


def large_fields(scratch):
    image, labels = drawn_field(10_000)
    seconds = cpu_seconds(partial(measure_objects, labels, Image.of(image)), repeats=1)
    small_image, small_labels = drawn_field(1000)
    small = cpu_seconds(partial(measure_objects, small_labels, Image.of(small_image)))
    yield Row("Measure 50,000 nuclei, 10,000 x 10,000", "100 times 500 nuclei", 100 * small, seconds, 0.5)
    (folder := Path(scratch, "large")).mkdir()
    tifffile.imwrite(folder / "a.tif", image)
    if "--large-peer" in sys.argv:
        yield command("10,000 x 10,000", folder, 9, scratch, 2)
    names = {"axes": "CYX", "Labels": ["GFP", "DAPI", "Cy5"]}
    tifffile.imwrite(folder / "b.tif", np.stack([image.T, image[::-1], image]), imagej=True, metadata=names)
    seconds, memory = cost(*MORPHOTEX, "segment", folder, "--out", "both", cwd=scratch)
    found = pd.read_csv(Path(scratch, "both/images.csv"))["nuclei"].tolist()
    print(
        f"\nIt and a field of three channels: {found} nuclei in {seconds:.0f} CPU seconds and {memory:.2f} "
        "GB."
    )


def rows():
    yield measuring("BBBC039", list(outlined("bbbc039_nuclei", 16)))
    yield measuring("CoNSeP, in RGB", list(outlined("consep_cells", 40)))
    with TemporaryDirectory() as scratch:
        images = real_data("bbbc039_nuclei") / "images"
        cost(*MORPHOTEX, "segment", next(images.iterdir()), "--out", "warm", cwd=scratch)
        yield command("16 fields of BBBC039", images, 10, scratch, 1)
        if any(argument.startswith("--large") for argument in sys.argv):
            yield from large_fields(scratch)


if __name__ == "__main__":
    print_rows(rows())
