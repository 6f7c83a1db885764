"""Segment public fields with no settings: accuracy, time beside a usual script, and memory.

python -m benchmarks.fields [accuracy] [cells] [speed] [large]
"""

import resource
import sys
import time

import cv2
import numpy as np
import tifffile
from scipy import ndimage
from skimage import color, feature, filters, segmentation

from benchmarks.timing import Row, cpu_seconds, print_rows, print_table, real_data
from morphotex.pixels import Region, as_image, foreground
from morphotex.segmentation import AutoSegmenter, KMeansSegmenter
from morphotex.segmentation.matching import f1, match, panoptic_quality
from tests.segmentation.fields import fluorescence, nuclei


def read(path):
    if path.suffix == ".tif":
        return tifffile.imread(path)
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def outlined(name):
    """Return a data set's (image, labels) pairs."""
    images, labels = (sorted((real_data(name) / folder).iterdir()) for folder in ("images", "instances"))
    return [(read(a), cv2.imread(str(b), cv2.IMREAD_UNCHANGED)) for a, b in zip(images, labels, strict=True)]


def zoomed(pairs, zoom):
    def resized(plane, interpolation):
        return cv2.resize(plane, None, fx=zoom, fy=zoom, interpolation=interpolation)

    return [(resized(image, cv2.INTER_AREA), resized(true, cv2.INTER_NEAREST_EXACT)) for image, true in pairs]


def otsu_and_watershed(image, radius):
    """The usual script, which is told the nuclei's radius."""
    signal = color.rgb2hed(image)[..., 0] if image.ndim == 3 else image
    binary = signal > filters.threshold_otsu(signal)
    depth = ndimage.distance_transform_edt(binary)
    markers = np.zeros(binary.shape, np.int32)
    peaks = feature.peak_local_max(depth, min_distance=radius, exclude_border=False)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=binary)


def scores(pairs):
    found = [AutoSegmenter().find(as_image(image)) for image, _ in pairs]
    tallies = np.array(
        [match(each.instances, true).tally() for each, (_, true) in zip(found, pairs, strict=True)]
    )
    error = np.abs(tallies[:, 1] - tallies[:, 2]).sum() / tallies[:, 2].sum()
    doubted = sum(each.doubt is not None for each in found)
    return len(pairs), f"{f1(tallies):.3f}", f"{panoptic_quality(tallies):.3f}", float(error), doubted


def accuracy():
    fields, tiles = outlined("bbbc039_nuclei"), outlined("consep_cells")

    def changed(change):
        return [(change(image), true) for image, true in fields]

    sets = {
        "BBBC039": fields,
        "fields not used to choose constants": fields[1::2],
        "at half the size": zoomed(fields, 0.5),
        "at twice the size": zoomed(fields, 2),
        "in 8 bits": changed(lambda image: (image >> 4).astype(np.uint8)),
        "inverted": changed(lambda image: 4095 - image),
        "light falling to a quarter": changed(lambda image: image * np.linspace(0.25, 1, image.shape[1])),
        "CoNSeP": tiles,
        # Four tiles come from each field.
        "tiles not used to choose constants": [pair for place, pair in enumerate(tiles) if place // 4 % 2],
        "at half the size ": zoomed(tiles, 0.5),
    }
    header = ("Data", "Images", "F1", "Panoptic quality", "Count error", "Doubted")
    print_table(header, ((name, *scores(pairs)) for name, pairs in sets.items()))
    exact = [
        AutoSegmenter().instances(read(path)).max()
        == (path.parents[1] / "Annotations" / f"{path.stem}.xml").read_text().count("<name>WBC<")
        for path in sorted((real_data("bccd") / "JPEGImages").iterdir())
    ]
    print(f"\nBCCD: the white cells are counted exactly in {sum(exact)} of {len(exact)} fields.")


def cells():
    """Compare with k-means on crops of one cell."""

    def white_cells(folder):
        for path in sorted((real_data("wbc_segmentation") / folder).glob("*.bmp")):
            yield read(path), np.digitize(read(path.with_suffix(".png"))[..., 0], (64, 192))

    def cervical_cells():
        for path in sorted(real_data("herlev").glob("*/*.BMP")):
            drawn = read(path.with_name(f"{path.stem}-d.bmp"))
            yield read(path), 2 * (drawn == (0, 0, 255)).all(axis=2) + (drawn == (0, 0, 128)).all(axis=2)

    def dice(segmenter, pairs):
        parts = (lambda mask: mask == Region.NUCLEUS, lambda mask: mask == Region.CYTOPLASM, foreground)
        masks = [(segmenter.segment(image), true) for image, true in pairs]
        sizes = np.array([[((p(a) & p(b)).sum(), p(a).sum() + p(b).sum()) for p in parts] for a, b in masks])
        return ", ".join(f"{x:.3f}" for x in (2 * sizes[..., 0] / np.maximum(sizes[..., 1], 1)).mean(axis=0))

    sets = {name: list(white_cells(name)) for name in ("Dataset 1", "Dataset 2")} | {
        "Herlev": list(cervical_cells())
    }
    found = (
        (name, dice(AutoSegmenter(), pairs), dice(KMeansSegmenter(), pairs)) for name, pairs in sets.items()
    )
    print_table(("Dice of nucleus, cytoplasm, cell", "auto", "kmeans"), found)


def rows():
    for name, radius, step in (("bbbc039_nuclei", 12, 1), ("consep_cells", 8, 4)):
        images = [image for image, _ in outlined(name)[::step]]

        def ours(images=images):
            return [AutoSegmenter().find(as_image(image)) for image in images]

        def peer(images=images, radius=radius):
            return [otsu_and_watershed(image, radius) for image in images]

        times = (cpu_seconds(job, repeats=3) / len(images) for job in (peer, ours))
        yield Row(f"Nuclei of a field of {name}", "scikit-image's Otsu and watershed", *times)


def large():
    """Segment a drawn field of 10,000 x 10,000 pixels. Run alone, so that the peak memory is its own."""
    labels = nuclei(0, diameter=24, side=1250, spacing=1.95)
    image, count = np.tile(fluorescence(labels), (8, 8)), 64 * labels.max()
    cv2.setNumThreads(1)
    AutoSegmenter().find(image[:256, :256].copy())
    start = time.process_time()
    found = AutoSegmenter().instances(image).max()
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"\n{found:,} of {count:,} nuclei in {seconds:.1f} s; the process's peak was {peak:.2f} GB.")


if __name__ == "__main__":
    parts = {"large": large, "accuracy": accuracy, "cells": cells, "speed": lambda: print_rows(rows())}
    for part in sys.argv[1:] or parts:
        parts[part]()
