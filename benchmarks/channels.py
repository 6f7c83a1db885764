"""Multi-channel images: the default's accuracy on real cells, and the time to read and describe fields."""

import tempfile
from functools import partial
from io import BytesIO

import numpy as np
import tifffile

import morphotex
from benchmarks.timing import Row, cpu_seconds, print_rows, print_table, real_data
from morphotex.descriptors import Intensity
from morphotex.io.images import decode_image

RECIPES = {
    "The default": [],
    "The same blocks without `intensity`": [
        "descriptor.blocks=[texture,patches,motifs,contours,filters,centre,foreground,radial,gradients]"
    ],
    "`descriptor=intensity` alone": ["descriptor=intensity"],
    "`data.channels=[PI_DNA]`": ["data.channels=[PI_DNA]"],
    "`data.channels=[brightfield,darkfield]`": ["data.channels=[brightfield,darkfield]"],
}


def accuracies():
    with tempfile.TemporaryDirectory() as workspace:
        for name, overrides in RECIPES.items():
            quick = "task.importance=none", "compute.workers=1"
            run = morphotex.train(real_data("jurkat_cycle"), *overrides, *quick, workspace=workspace)
            yield name, run.record.score


def by_numpy(channels):
    """Take the same statistics as a script would, from every pixel."""
    values = channels.reshape(len(channels), -1)
    levels = np.percentile(values, (10, 50, 75, 90, 99), axis=1)
    return levels, values.mean(axis=1), values.std(axis=1), np.corrcoef(values)


def rows():
    for axes, shape in ("CYX", (5, 1080, 1080)), ("CYX", (40, 1000, 1000)), ("ZCYX", (100, 3, 512, 512)):
        values = np.random.default_rng(0).integers(0, 4096, shape, np.uint16)
        tifffile.imwrite(buffer := BytesIO(), values, ome=True, metadata={"axes": axes})
        data, size = buffer.getvalue(), " x ".join(map(str, shape))
        timed = partial(cpu_seconds, repeats=2)
        peer = timed(lambda data=data: tifffile.imread(BytesIO(data)))
        ours = timed(partial(decode_image, data))
        yield Row(f"Read an OME-TIFF, {axes} {size}", "tifffile, which it calls", peer, ours, target=0)
        if axes == "CYX":
            image = decode_image(data)
            ours = timed(partial(Intensity(image.channels).measure, image))
            yield Row(f"`intensity` of {size}", "NumPy", timed(partial(by_numpy, values)), ours)


if __name__ == "__main__":
    print_rows(rows())
    print_table(["jurkat_cycle", "Balanced accuracy (95% interval)"], accuracies())
