"""How many planted copies the audit finds in the public sets, and which other pairs it takes for copies."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import morphotex
from benchmarks.timing import print_table, real_data
from morphotex.audit.copies import Fingerprints, copies
from morphotex.audit.steps import survey
from morphotex.extraction.cache import Cache
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.summaries import Summaries, summarise

SETS = {
    "kth_tips": ("kth_tips",),
    "medical_waste": ("medical_waste",),
    "herlev": ("herlev",),
    "wbc": ("wbc_segmentation", "data=wbc"),
    "busi": ("busi",),
    "kidney_ultrasound": ("kidney_ultrasound",),
    "mias": ("mias",),
    "bccd": ("bccd/JPEGImages",),
}
SCRATCH = TemporaryDirectory()


EXTRACTOR = Extractor(cache=Cache(Path(SCRATCH.name)))


@cache
def surveyed(name):
    folder, *overrides = SETS[name]
    dataset = morphotex.load_dataset(real_data(folder), *overrides)
    dataset = replace(dataset, samples=tuple(replace(s, mask=None, mask_digest="") for s in dataset.samples))
    return survey(EXTRACTOR, dataset)


def recompressed(image, quality):
    return cv2.imdecode(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED
    )


def scaled(image, factor, method=cv2.INTER_AREA):
    return cv2.resize(image, [round(side * factor) for side in image.shape[1::-1]], interpolation=method)


ALTERATIONS = {
    "Turned": lambda image: np.rot90(image).copy(),
    "JPEG 50": lambda image: recompressed(image, 50),
    "Half size": lambda image: scaled(image, 0.5),
    "Mirrored, 0.6x, JPEG 75": lambda image: recompressed(
        scaled(image[:, ::-1].copy(), 0.6, cv2.INTER_LINEAR), 75
    ),
}


def copy_rows():
    for name in SETS:
        dataset = surveyed(name)
        records, ids = Summaries.of_files(EXTRACTOR, dataset).records, dataset.ids
        rows = np.arange(0, len(ids), 1 if name in ("mias", "herlev", "wbc") else 4)
        planted = [
            [summarise(alter(image)) for alter in ALTERATIONS.values()] for image in map(dataset.pixels, rows)
        ]
        found, wrong = [], set()
        for own in zip(*planted, strict=True):
            everything, origin = np.concatenate([records, *own]), np.append(np.arange(len(ids)), rows)
            pairs = origin[copies(Fingerprints.of(everything, np.arange(len(origin))))].tolist()
            found.append(len({a for a, b in pairs if a == b}) / len(rows))
            wrong |= {" = ".join(sorted(Path(ids[n]).name[:19] for n in (a, b))) for a, b in pairs if a != b}
        yield name, len(rows), *found, "; ".join(sorted(wrong)) or "none"


if __name__ == "__main__":
    print_table(["Set", "Planted", *ALTERATIONS, "Other pairs merged"], copy_rows())
