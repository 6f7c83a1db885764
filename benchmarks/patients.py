"""Studies of patients: pooling a case's images, columns beside them, and the memory of large cases.

Name parts to run only those: ``python -m benchmarks.patients lesions sign columns memory``.
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.audit_cost import run
from benchmarks.leaks import options, sources
from benchmarks.timing import print_table, real_data
from morphotex.columns import Column
from morphotex.workflows.train import cross_validate, prepare
from tests.patients import write_cases
from tests.studies import cross_validated, opened, save_image

SEEDS = range(3)
#: Each set's real columns.
COLUMNS = {
    "ham10000": "age,sex,localization",
    "covid_cxr": "age,sex,view",
    "knee_kl": "side",
    "malaria": None,
    "idc_patches": None,
}
#: By how many standard deviations a planted column differs between neighbouring classes. 2.33 gives AUC 0.95.
PLANTED = {"strong": 2.33, "weak": 0.6, "useless": 0}
_TILE, _TILES = 44, 20


def lesion_rows(scratch):
    for title, given in (("image", {}), ("lesion", {"case": "lesion_id"})):
        results = [
            cross_validated(
                real_data("ham10000"),
                f"seed={seed}",
                "task.importance=none",
                workspace=scratch,
                **options("ham10000") | given,
            )
            for seed in SEEDS
        ]
        yield title, len(results[0].dataset), *(result.score.value for result in results)


def sign_rows(scratch):
    """Cut each picture into tiles, as a case. Every second case gets a spot on one of them."""
    for name in ("ham10000", "all_smears", "knee_kl"):
        rng, folder = np.random.default_rng(0), scratch / name
        marked = {}
        for number, image in enumerate(sources(name, 80)):
            case, is_marked = rng.bytes(4).hex(), rng.integers(_TILES) if number % 2 else None
            for n in range(_TILES):
                tile = image[n // 5 * 56 :, n % 5 * _TILE :][:_TILE, :_TILE].copy()
                if n == is_marked:
                    cv2.circle(tile, rng.integers(10, 34, 2).tolist(), 5, (70, 30, 110), -1)
                    marked[case] = f"spot/{case}_{n}.png"
                save_image(folder / ("spot" if number % 2 else "clear") / f"{case}_{n}.png", tile)
        results = [
            cross_validated(folder, pool, "task.importance=none", workspace=scratch, case_pattern=r"/(\w+)_")
            for pool in ("pool=mean_extremes", "pool.matched_filter=false", "pool=mean")
        ]
        shown = {sample.case: sample.id for sample in map(results[0].shown, results[0].outcomes.index)}
        found = np.mean([shown[case] == image for case, image in marked.items()])
        yield name, *(f"{result.metrics['auc'].value:.3f}" for result in results), found


def column_rows(scratch):
    for name, real in COLUMNS.items():
        given = options(name) | {"columns": real, "workspace": scratch}
        with opened(real_data(name), "task.importance=none", **given) as (place, extractor, data, settings):
            (prepared,) = prepare(place, extractor, data, [settings])
            kinds = {real: [prepared.dataset]} if real else {}
            for kind, gap in PLANTED.items():
                kinds[kind] = [_planted(prepared.dataset, gap, seed) for seed in SEEDS]
            for kind, datasets in kinds.items():
                results = (cross_validate(extractor, prepared._replace(dataset=each)) for each in datasets)
                tables = (next(e.table for e in result.exhibits if e.name == "inputs") for result in results)
                scores = np.array([table["balanced_accuracy"] for table in tables])
                least = (scores[:, 0] - scores[:, 1:].max(axis=1)).min()
                yield name, kind, *scores.mean(axis=0).tolist(), f"{100 * least:+.1f}"


def _planted(dataset, gap, seed):
    values = np.random.default_rng(seed).normal(gap * dataset.target.codes())
    samples = (replace(s, covariates=(value,)) for s, value in zip(dataset.samples, values, strict=True))
    return replace(dataset.with_samples(samples), covariate_columns=[Column("marker", "columns")])


def memory_rows(scratch):
    write_cases(scratch / "slides", 200, 100)
    command = "-m morphotex train --data slides --labels labels.csv --case lesion --json"
    printed, seconds, peak = run(command.split(), scratch)
    yield (
        printed["data"]["samples"],
        f"{printed['metrics']['auc']['value']:.3f}",
        f"{seconds:.0f}",
        f"{peak:.0f}",
    )


PARTS = {
    "lesions": (["By", "Samples", *(f"Seed {seed}" for seed in SEEDS)], lesion_rows),
    "sign": (
        ["Tiles of", "AUC", "Without the filter", "With pool=mean", "The marked tile decided"],
        sign_rows,
    ),
    "columns": (["Set", "Columns", "Both", "Images", "Columns", "Least lead of both"], column_rows),
    "memory": (["Cases of 100 images", "AUC", "CPU seconds", "Peak MB"], memory_rows),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with TemporaryDirectory() as folder:
            print_table(PARTS[part][0], PARTS[part][1](Path(folder)))
