"""Volumes: how the default compares with other recipes, and what a study of large scans costs.

Name parts to run only those: ``python -m benchmarks.volumes recipes large``.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import nibabel
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from benchmarks.audit_cost import run
from benchmarks.timing import print_table, real_data
from morphotex.workflows.train import cross_validate, prepare
from tests.studies import opened

RECIPES = ("radiomics", "standard", "[radiomics,standard]")
#: The radiologists' ratings, and from which value each counts as high.
RATINGS = {"Spiculation": 2, "Lobulation": 2, "Margin": 4, "Sphericity": 4, "Texture": 5, "Subtlety": 5}
SEEDS = range(3)
LARGE, SCANS = (400, 512, 512), 20


def recipe_rows(scratch):
    """Predict malignancy, and each rating, by patient."""
    root = real_data("lidc_nodules")
    table = pd.read_csv(root / "labels.csv")
    targets = {"Malignancy": table["label"]} | {
        name: np.where(table[f"{name}_value"] >= least, "high", "low") for name, least in RATINGS.items()
    }
    for name, labels in targets.items():
        table[["file", "mask", "patient_id"]].assign(label=labels).to_csv(
            file := scratch / "labels.csv", index=False
        )
        yield name, *(f"{_mean_auc(root, recipe, file, scratch):.3f}" for recipe in RECIPES)


def _mean_auc(root, recipe, labels, workspace):
    overrides = f"descriptor={recipe}", "task.importance=none"
    with opened(root, *overrides, workspace=workspace, labels=labels, masks="{mask}") as (
        place,
        extractor,
        dataset,
        settings,
    ):
        sweep = [settings.replace(recipe=settings.recipe.replace(seed=seed)) for seed in SEEDS]
        prepared = prepare(place, extractor, dataset, sweep)
        return np.mean([cross_validate(extractor, each).metrics["auc"].value for each in prepared])


def write_large_scans(folder):
    """Write a noisy body in air, with a ball in it whose density depends on the class."""
    random = np.random.default_rng(0)
    body = np.hypot(*np.mgrid[:512, :512] - 256) < 200
    tissue = np.where(body, random.integers(20, 60, LARGE, np.int16), np.int16(-1000))
    ball = np.linalg.norm(np.mgrid[:32, :32, :32] - 16, axis=0)
    for number in range(SCANS):
        units, mask = np.roll(tissue, 7 * number, axis=0), np.zeros(LARGE, np.uint8)
        box = tuple(slice(start, start + 32) for start in random.integers(150, 330, 3))
        mask[box] = ball < random.uniform(8, 14)
        mottle = gaussian_filter(random.normal(0, 300, ball.shape), 2) + 60 * (number % 2)
        units[box] += (mottle * mask[box]).astype(np.int16)
        (place := folder / ("cystic", "solid")[number % 2]).mkdir(parents=True, exist_ok=True)
        name = random.bytes(4).hex()
        for suffix, array in (("", units), ("_mask", mask)):
            content = nibabel.Nifti1Image(array.T, np.diag([-0.7, -0.7, 1, 1])).to_bytes()
            (place / f"{name}{suffix}.nii.gz").write_bytes(imagecodecs.gzip_encode(content, level=1))


def large_rows(scratch):
    write_large_scans(scratch / "scans")
    for state in ("First", "Again"):
        command = "-m", "morphotex", "train", "--data", "scans", "--masks", "{stem}_mask.nii.gz", "--json"
        _, seconds, megabytes = run(command, scratch)
        yield state, f"{seconds:.0f}", f"{megabytes / 1024:.2f}"


PARTS = {
    "recipes": (("AUC of", *RECIPES), recipe_rows),
    "large": (("train", "CPU seconds", "GB"), large_rows),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with TemporaryDirectory() as folder:
            print_table(PARTS[part][0], PARTS[part][1](Path(folder)))
