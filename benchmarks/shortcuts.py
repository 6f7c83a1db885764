"""Shortcuts planted in public sets under arbitrary labels, and false alarms on the sets as they are.

Name parts to run only those: ``python -m benchmarks.shortcuts planted honest cells``.
"""

import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd

import morphotex
from benchmarks.timing import real_data
from morphotex.audit.shortcuts import shortcuts
from morphotex.config.catalog import Catalog
from morphotex.filters.geometry import resized
from morphotex.pixels import to_bytes, to_grey, to_rgb
from morphotex.workflows._prepare import audited, suited
from tests.studies import cross_validated, opened

TABLE = {"labels": "labels.csv"}
#: Each set's path, overrides and options, with its true groups.
SETS = {
    "kth_tips": ("kth_tips", (), {}),
    "medical_waste": ("medical_waste", (), {}),
    "herlev": ("herlev", ("data=herlev",), {}),
    "wbc": ("wbc_segmentation", ("data=wbc",), {}),
    "busi, lesions": ("busi", ("data=busi", "data.omit=[normal]"), {}),
    "mias": ("mias", ("data=mias",), {}),
    "malaria": ("malaria", (), TABLE),
    "idc_patches": ("idc_patches", (), TABLE),
    "ham10000": ("ham10000", (), TABLE | {"group": "lesion_id"}),
    "knee_kl": ("knee_kl", (), TABLE),
    "all_smears": ("all_smears", (), TABLE),
    "covid_cxr": ("covid_cxr", (), TABLE),
    "ckd": ("ckd/chronic_kidney_disease_full.arff", (), {}),
    "busi": ("busi", ("data=busi",), {}),
    "kidney_ultrasound": ("kidney_ultrasound", (), {}),
}
HOSTS = ("herlev", "malaria", "idc_patches", "ham10000", "knee_kl", "covid_cxr", "wbc")
KINDS = ("shortcut", "site", "marks", "metadata")
COUNT, SIDE = 90, 128
SCRATCH = TemporaryDirectory()


def given(name):
    """Return a set's path and overrides, and its options."""
    path, overrides, options = SETS[name]
    root = real_data(path)
    return (root, *overrides), options | ({"labels": root / options["labels"]} if options else {})


@cache
def host_images(name):
    """Return some images, from as many groups as there are."""
    arguments, options = given(name)
    dataset = morphotex.load_dataset(*arguments, **options)
    order = np.random.default_rng(0).permutation(len(dataset))
    turns = pd.Series(order).groupby(dataset.groups[order]).cumcount()
    images = (to_bytes(dataset.pixels(row)) for row in order[np.argsort(turns, kind="stable")[:COUNT]])
    return [resized(each, SIDE, SIDE) if max(each.shape) > 2 * SIDE else each for each in images]


def save(path, image, quality=None):
    path = path.with_suffix(".jpg" if quality else ".png")
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image, [cv2.IMWRITE_JPEG_QUALITY, quality] if quality else [])
    return path


def lettered(image):
    image = resized(image, SIDE, SIDE).copy()
    for shade, thickness in ((0, 4), (255, 1)):
        cv2.putText(image, "R1", (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (shade,) * 3, thickness)
    return image


def masked(path, image, planted, rng):
    mask = np.zeros(image.shape[:2], np.uint8)
    if not planted:
        cv2.circle(mask, (mask.shape[1] // 2, mask.shape[0] // 2), min(mask.shape) // 3, 255, -1)
    save(path.with_name(f"{path.name}_mask"), mask)
    return save(path, image)


def sized(sides):
    return lambda path, image, on, rng: save(path, resized(image, *[int(rng.choice(sides[on]))] * 2))


def sited(path, image, on, rng):
    """One site's images are softer and darker."""
    return save(path, to_bytes(0.8 * cv2.GaussianBlur(image, (0, 0), 1.2)) if on else image)


#: How an image is saved, given whether it has the shortcut.
PLANTS = {
    "JPEG and PNG": lambda path, image, on, rng: save(path, image, 85 * on),
    "JPEG quality": lambda path, image, on, rng: save(path, image, 70 if on else 95),
    "16 and 8 bits": lambda path, image, on, rng: save(path, image * np.uint16(257) if on else image),
    "Grey and colour": lambda path, image, on, rng: save(
        path, to_grey(image) if on else to_bytes(to_rgb(image) * [1, 0.95, 0.9])
    ),
    "One size each": sized([[96], [128]]),
    "Three sizes each": sized([[80, 96, 120], [88, 104, 128]]),
    "Sizes, 9 in 10": sized([[96], [128]]),
    "Empty masks": masked,
    "Text in a corner": lambda path, image, on, rng: save(
        path, lettered(image) if on else resized(image, SIDE, SIDE)
    ),
    "A site for each class": sited,
    "Sites, 9 in 10, unnamed": sited,
}


def caught(kind, host, classes, seed):
    """Plant a shortcut in the first of some arbitrary classes, and say whether it is reported."""
    rng, rows = np.random.default_rng([seed, classes]), []
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "data")
        for image, label in zip(host_images(host), rng.permutation(COUNT), strict=True):
            on = bool((label % classes == 0) != ("9 in 10" in kind and label >= 0.9 * COUNT))
            path = PLANTS[kind](root / f"class{label % classes}" / f"{rng.bytes(4).hex()}", image, on, rng)
            rows.append((path.relative_to(root), f"class{label % classes}", "AB"[on]))
        options = {"masks": "{stem}_mask.png"} if PLANTS[kind] is masked else {}
        if PLANTS[kind] is sited:
            heading, options = "q" if "unnamed" in kind else "site", {"labels": Path(scratch, "labels.csv")}
            pd.DataFrame(rows).to_csv(options["labels"], header=["file", "label", heading], index=False)
            result = cross_validated(root, "task.importance=none", **options)
            return "shortcut" in kinds(result.findings) or (None if not result.score.beats_chance else False)
        return "shortcut" in kinds(audit(root, **options))


def kinds(findings):
    return {finding.kind for finding in findings}


def audit(data, *overrides, **options):
    with opened(data, *overrides, workspace=SCRATCH.name, **options) as (_, extractor, dataset, settings):
        recipe = suited(settings, dataset, Catalog()).recipe
        return list(shortcuts(extractor, audited(extractor, dataset, recipe)[1], recipe))


def planted_rows():
    """A site whose model does not beat chance has no score to refuse, and is not counted."""
    every = []
    for kind in PLANTS:
        answers = [
            [
                each
                for seed, host in enumerate(HOSTS)
                if (each := caught(kind, host, classes, seed)) is not None
            ]
            for classes in (2, 3)
        ]
        every += [*answers[0], *answers[1]]
        yield kind, *(f"{sum(own)} of {len(own)}" for own in answers)
    yield "All", f"{sum(every)} of {len(every)}", ""


def honest_rows():
    for name in SETS:
        arguments, options = given(name)
        # Only a site is judged by a model's answers.
        if "site" in (found := kinds(audit(*arguments, **options))):
            found = kinds(cross_validated(*arguments, workspace=SCRATCH.name, **options).findings)
        yield name, ", ".join(kind for kind in KINDS if kind in found) or "none"


def cell_rows():
    """Real cells on black, of which one class fills more of its frame: a difference in the subject."""
    cells = host_images("malaria")
    for name, fills in {
        "70% and 95%": (0.7, 0.95),
        "80% and 100%": (0.8, 1),
        "90% and 100%": (0.9, 1),
    }.items():
        answers = []
        for mark in (False, True):
            rng = np.random.default_rng(0)
            with TemporaryDirectory() as scratch:
                for number, cell in enumerate(cells):
                    margin = round(SIDE * (1 - fills[number % 2] * rng.uniform(0.96, 1)) / 2)
                    image = np.pad(resized(cell, *[SIDE - 2 * margin] * 2), [(margin,) * 2] * 2 + [(0, 0)])
                    image = lettered(image) if mark and number % 2 else image
                    save(Path(scratch, f"class{number % 2}", rng.bytes(4).hex()), image)
                answers.append("yes" if "shortcut" in kinds(audit(scratch)) else "no")
        yield name, *answers


PARTS = {
    "planted": (["Planted", "Caught, of two classes", "In one class of three"], planted_rows),
    "honest": (["Set", "Findings"], honest_rows),
    "cells": (["Cells fill", "Shortcut", "With text in one class"], cell_rows),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        header, rows = PARTS[part]
        print("\n|", *(f"{cell} |" for cell in header), "\n|" + "---|" * len(header))
        for row in rows():
            print("|", *(f"{cell} |" for cell in row), flush=True)
