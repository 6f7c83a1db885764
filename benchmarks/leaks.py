"""Leaks between pictures: how many planted ones would be promoted, and what the links cost honest data.

Name parts to run only those: ``python -m benchmarks.leaks planted honest skin seen``.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd

from benchmarks.timing import print_table, real_data
from morphotex.audit.fingerprints import seen_before, training_fingerprints
from morphotex.audit.views import picture_links
from morphotex.extraction.summaries import readable_images
from morphotex.filters.geometry import resized
from morphotex.study.verdict import doubts
from tests.audit.views import KINDS, write_views
from tests.studies import cross_validated, opened, save_image

#: Each set's folder and its true groups: a column of its ``labels.csv``, a pattern, or none known.
SETS = {
    "ham10000": {"group": "lesion_id"},
    "knee_kl": {"group": "patient_id"},
    "covid_cxr": {"group": "patient_id"},
    "malaria": {"group": "patient_id"},
    "idc_patches": {"group": "patient_id"},
    "herlev": {"group_pattern": r"/(\d+)-"},
    "medical_waste": {"group_pattern": r"([^/]+)\.rf\."},
    "kth_tips": {},
    "kidney_ultrasound": {},
    "all_smears": {},
    "busi": {},
    "wbc_segmentation/Dataset 1": {"labels": "../Class Labels of Dataset 1.csv", "smallest_class": 5},
}
PLANTED = ("ham10000", "knee_kl", "covid_cxr", "malaria", "all_smears", "mias")
_SOURCES, _SERIES, _LONGEST = 40, 12, 256


def options(name):
    own = SETS.get(name, {})
    table = {"labels": real_data(name) / "labels.csv", "label": "label"} if "group" in own else {}
    return own | table


def sources(name, count):
    """Return images of different patients, chosen by chance, in OpenCV's order of colours."""
    with opened(real_data(name), *["data=mias"] * (name == "mias"), **options(name)) as (_, _, dataset, _):
        samples = [dataset.samples[row] for row in np.unique(dataset.groups, return_index=True)[1]]
    images = []
    for number in np.random.default_rng(0).permutation(len(samples))[:count]:
        image = cv2.imread(str(samples[number].path), cv2.IMREAD_ANYCOLOR)
        share = min(1, _LONGEST / max(image.shape))
        images.append(resized(image, *(round(side * share) for side in image.shape[:2])))
    return images


def without_and_with(data, **given):
    """Return the default recipe's results without inferred groups and with them."""
    with TemporaryDirectory() as workspace:
        return [
            cross_validated(
                data, "task.importance=none", f"data.infer_groups={infer}", workspace=workspace, **given
            )
            for infer in (False, True)
        ]


def is_promoted(result):
    return bool(result.score.beats_chance and not doubts(result.findings))


def cell(result):
    return f"{result.score.value:.3f}{', promoted' * is_promoted(result)}"


def groups(result):
    return len(set(result.dataset.groups))


def planted_rows():
    promoted = []
    for seed, name in enumerate(PLANTED):
        images = sources(name, _SOURCES)
        for number, (kind, views) in enumerate(KINDS.items()):
            with TemporaryDirectory() as folder:
                own = images[: _SERIES if kind == "drifting" else None]
                write_views(Path(folder), own, views, (seed, number))
                results = without_and_with(folder)
            promoted.append(list(map(is_promoted, results)))
            yield name, kind, *map(cell, results), f"{groups(results[1])} for {len(own)}"
    yield "All", "promoted", *(f"{total} of {len(promoted)}" for total in np.sum(promoted, axis=0)), ""


def honest_rows():
    for name in SETS:
        results = without_and_with(real_data(name), **options(name))
        yield name, *map(cell, results), " to ".join(str(groups(each)) for each in results)


def skin_rows():
    lesions = pd.read_csv(real_data("ham10000") / "labels.csv", index_col="file")["lesion_id"]
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(
            real_data("ham10000"), Path(scratch, "skin"), ignore=shutil.ignore_patterns("*.csv")
        )
        with opened(folder) as (_, extractor, dataset, _):
            links = picture_links(extractor, *readable_images(extractor, dataset))
        true = sum(lesions[first] == lesions[second] for first, second in links)
        yield *map(cell, without_and_with(folder)), len(links), true, len(lesions) - lesions.nunique()


def seen_rows():
    """Train on some images, then offer one view of each among as many images of other patients."""
    kinds = {"trimmed": lambda _, image, count: [image[3:-3, 3:-3]]} | KINDS
    for name in PLANTED:
        images, rng, cells, wrong = sources(name, 2 * _SOURCES), np.random.default_rng(0), [], 0
        trained, others = images[::2], images[1::2]
        with TemporaryDirectory() as scratch:
            for number, image in enumerate(trained):
                save_image(Path(scratch, "trained", "ab"[number % 2], f"{number}.png"), image)
            with opened(Path(scratch, "trained")) as (_, extractor, dataset, _):
                stored = training_fingerprints(extractor, dataset)
            for kind, views in kinds.items():
                for label, each in (("views", trained), ("others", others)):
                    for number, image in enumerate(each):
                        save_image(Path(scratch, kind, label, f"{number}.png"), [*views(rng, image, 2)][-1])
                with opened(Path(scratch, kind)) as (_, extractor, dataset, _):
                    seen = list(dataset.labels[list(seen_before(extractor, dataset, stored))])
                cells.append(seen.count("views") / len(trained))
                wrong += seen.count("others")
        yield name, *cells, f"{wrong} of {len(kinds) * len(others)}"


PARTS = {
    "planted": (["Set", "Leak", "Without links", "With", "Groups"], planted_rows),
    "honest": (["Set", "Without links", "With", "Groups"], honest_rows),
    "skin": (["Without links", "With", "Links", "True", "Needed for every lesion"], skin_rows),
    "seen": (["Set", "trimmed", *KINDS, "Others taken for views"], seen_rows),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        header, rows = PARTS[part]
        print_table(header, rows())
