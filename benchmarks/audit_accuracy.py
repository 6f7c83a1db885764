"""The audit's hits and false alarms on the public sets: copies, shortcuts, unfamiliar images, calibration.

Name parts to run only those: ``python -m benchmarks.audit_accuracy copies unfamiliar``.
"""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import morphotex
from benchmarks.timing import real_data
from morphotex.audit.copies import Fingerprints, copies
from morphotex.audit.shortcuts import shortcuts
from morphotex.audit.steps import survey
from morphotex.config.recipe import Recipe, Stage
from morphotex.extraction.cache import Cache
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.summaries import Summaries, summarise
from morphotex.folds import assign_folds, splits
from morphotex.model.novelty import Novelty
from morphotex.tasks.classify.scores import ClassScores
from tests.studies import cross_validated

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


def print_table(header, rows):
    print("\n|", *(f"{cell} |" for cell in header), "\n|" + "---|" * len(header))
    for row in rows:
        print("|", *(f"{cell:.1%} |" if isinstance(cell, float) else f"{cell} |" for cell in row), flush=True)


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


def shortcut_rows():
    def flagged(dataset, seed):
        recipe = Recipe(task=Stage(name="classify"), stages={}, seed=seed)
        return any(finding.kind == "shortcut" for finding in shortcuts(EXTRACTOR, dataset, recipe))

    for name in ("kidney_ultrasound", "kth_tips", "medical_waste", "herlev", "wbc", "busi"):
        dataset, hits = surveyed(name), 0
        for seed in range(20):
            order = np.random.default_rng(seed).permutation(len(dataset))
            rows = [order[dataset.labels[order] == label][:20] for label in dataset.classes]
            hits += flagged(dataset.subset(np.sort(np.concatenate(rows))), seed)
        yield name, "yes" if flagged(dataset, 0) else "no", f"{hits} of 20"


def formless_images():
    rng = np.random.default_rng(0)
    for shape in [(side, side, *channels) for side in (64, 120, 200, 224, 512) for channels in ((), (3,))]:
        yield from (np.full(shape, level, np.uint8) for level in (0, 128, 255))
        yield rng.integers(256, size=shape, dtype=np.uint8)
        yield rng.normal(128, 30, shape).clip(0, 255).astype(np.uint8)


def unfamiliar_rows():
    records = {name: Summaries.of_files(EXTRACTOR, surveyed(name)).records for name in SETS}
    formless = np.concatenate([summarise(image) for image in formless_images()])
    for name in SETS:
        dataset, own, halved, blank, others = surveyed(name), [], [], [], {}
        for train, test in splits(assign_folds(dataset.labels, dataset.groups, 5, 0)):
            novelty = Novelty.learn(EXTRACTOR, dataset.subset(train), 0)
            own.extend(novelty.doubts(records[name][test]))
            halved.extend(
                bool(novelty.of_image(scaled(image, 0.75))) for image in map(dataset.pixels, test[::4])
            )
            blank.extend(novelty.doubts(formless))
            for other in SETS.keys() - {name}:
                others.setdefault(other, []).extend(novelty.doubts(records[other]))
        least = min(sorted(others), key=lambda other: np.mean(others[other]))
        yield name, np.mean(own), f"{np.mean(others[least]):.1%} ({least})", np.mean(blank), np.mean(halved)


def calibration_rows():
    """The gap between the confidence of out-of-fold answers and how often they are right, in five bins."""
    for classifier in ("kernel_ridge", "naive_bayes", "min_distance", "logistic", "rvm"):
        gaps = []
        for name in ("medical_waste", "herlev"):
            overrides = ("descriptor=[lbp,colour]", f"classifier={classifier}", "task.importance=none")
            result = cross_validated(surveyed(name), *overrides, workspace=SCRATCH.name)
            scores = ClassScores(result.outcomes)
            confidence, weights = (
                scores.probabilities.max(axis=1),
                1 / np.bincount(scores.truth)[scores.truth],
            )
            excess = weights * (confidence - (scores.predicted == scores.truth))
            gaps.append(
                sum(abs(part.sum()) for part in np.array_split(excess[confidence.argsort()], 5))
                / weights.sum()
            )
        yield classifier, *gaps


PARTS = {
    "copies": (["Set", "Planted", *ALTERATIONS, "Other pairs merged"], copy_rows),
    "shortcuts": (["Set", "Flagged", "Subsets of 20 a class flagged"], shortcut_rows),
    "unfamiliar": (
        ["Trained on", "Own, held out", "Other sets, at least", "Blank, noise", "Own, at 0.75x"],
        unfamiliar_rows,
    ),
    "calibration": (["Classifier", "medical_waste", "herlev"], calibration_rows),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        header, rows = PARTS[part]
        print_table(header, rows())
