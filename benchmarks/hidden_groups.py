"""Patients that are hidden in names and tables: how many false scores remain, and what honest data loses.

Name parts to run only those: ``python -m benchmarks.hidden_groups tables honest_tables``.
"""

import sys
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from sklearn import datasets
from threadpoolctl import threadpool_limits

import morphotex
from benchmarks.timing import real_data
from morphotex.audit.steps import survey
from morphotex.errors import InputError
from morphotex.extraction.extractor import Extractor
from morphotex.study.verdict import verdict
from tests.audit import planted
from tests.studies import cross_validated

OFF = "data.infer_groups=false"
FILMS = ("ham10000", "knee_kl", "mias", "kidney_ultrasound", "all_smears", "idc_patches")
#: Patients, their pictures, the names, and whether a table has a column of them.
IMAGE_LEAKS = {
    "views, `P12_left`": (60, planted.views, "P{patient}_{side}", False),
    "views, `IMG_0001`": (60, planted.views, "IMG_{number:04}", False),
    "tiles, `scan-3-12`": (40, planted.tiles, "scan-{picture}-{patient}", False),
    "tiles, `IMG_0001`": (40, planted.tiles, "IMG_{number:04}", False),
    "tiles, a column `Akte`": (40, planted.tiles, "{code}", True),
    "12 series, `IMG_0001`": (12, planted.slices, "IMG_{number:04}", False),
    "3 series, `pt0_slice3`": (3, planted.slices, "pt{patient}_slice{picture}", False),
}


def outcome(data, *overrides, **options):
    """Return the result, or None if training refuses, and whether its score would let it be promoted."""
    try:
        result = cross_validated(data, "task.importance=none", *overrides, **options)
    except InputError:
        return None, False
    return result, result.score.beats_chance and not verdict(result).startswith("Do not rely")


def print_leaks(plants):
    """``plants`` gives for each kind of leak the functions that write a data set into a folder."""
    print("\n| Leak | Sets | Promoted before | Promoted | Score before | Score |\n|" + "---|" * 6)
    for kind, writers in plants.items():
        runs = []
        for seed, write in enumerate(writers):
            with TemporaryDirectory() as folder:
                data = write(Path(folder), np.random.default_rng([seed, *kind.encode()]))
                runs.append((outcome(data, OFF), outcome(data)))
        promoted = [sum(each for _, each in side) for side in zip(*runs, strict=True)]
        scores = [[result.score.value for result, _ in side if result] for side in zip(*runs, strict=True)]
        means = [f"{np.mean(each):.2f}" if each else "refused" for each in scores]
        print("|", " | ".join(map(str, (kind, len(runs), *promoted, *means))), "|", flush=True)


def write_images(name, patients, pictures, template, has_table, root, rng):
    files = [sample.path for sample in morphotex.load_dataset(real_data(name), OFF).samples]
    films = [cv2.imread(str(files[row])) for row in rng.choice(len(files), patients, replace=False)]
    films = [cv2.resize(film, (128, 128), interpolation=cv2.INTER_AREA) for film in films]
    patient_of = planted.write_patients(root, rng, films, pictures, template)
    if has_table:
        charts = rng.choice(90_000, patients, replace=False)[list(patient_of.values())]
        pd.DataFrame({"file": list(patient_of), "Akte": charts}).to_csv(root / "list.csv", index=False)
    return root


def images():
    print_leaks(
        {kind: [partial(write_images, name, *how) for name in FILMS] for kind, how in IMAGE_LEAKS.items()}
    )


@cache
def bundled():
    loaders = (datasets.load_breast_cancer, datasets.load_wine, datasets.load_iris, datasets.load_digits)
    tables = {load.__name__[5:]: load(as_frame=True).frame for load in loaders}
    diabetes = datasets.load_diabetes(as_frame=True, scaled=False).frame
    tables["diabetes"] = diabetes.assign(target=diabetes["target"] > 140)
    return {name: frame.rename(columns={"target": "label"}) for name, frame in tables.items()}


def shuffled(rng, frame):
    return frame.sample(frac=1, random_state=rng)


TABLE_LEAKS = {
    "visits in order, no id": lambda _, frame, __: frame,
    "visits shuffled, no id": lambda rng, frame, _: shuffled(rng, frame),
    "ids such as `P059-V3`": lambda rng, frame, patient: shuffled(
        rng, frame.assign(visit=[f"P{own:03}-V{row}" for row, own in enumerate(patient)])
    ),
    "a number headed `Пациент`": lambda rng, frame, patient: shuffled(
        rng, frame.assign(Пациент=rng.choice(9000, patient.max() + 1, replace=False)[patient])
    ),
    "accession numbers": lambda rng, frame, patient: planted.with_accessions(
        rng, frame.groupby(patient).head(1)
    ),
}


def write_table(change, name, noise, each, root, rng):
    people = None
    if name:
        people = bundled()[name].drop(columns="label").sample(60, random_state=rng).to_numpy()
    counts = rng.integers(1, 9, 60) if each is None else each
    change(rng, *planted.visits(rng, 60, counts, noise, people)).to_csv(root / "table.csv", index=False)
    return root / "table.csv"


def tables():
    sets = [
        (name, noise, each)
        for name in (None, "breast_cancer", "wine", "diabetes", "digits")
        for noise, each in ((0.1, 4), (0.3, 4), (0.3, None), (0.5, 4))
    ]
    print_leaks(
        {kind: [partial(write_table, how, *each) for each in sets] for kind, how in TABLE_LEAKS.items()}
    )


def print_honest(paths):
    """Compare each table as it is read, with the groups that it states, to what the audit makes of it."""
    print("\n| Set | Score as read | Score | Newly refused | Related |\n|" + "---|" * 5)
    for path in paths:
        name, dataset = path.stem, morphotex.load_dataset(path)
        plain = replace(dataset, options=dataset.options.model_copy(update={"infer_groups": False}))
        (before, passed), (after, passes) = outcome(plain), outcome(dataset)
        scores = [f"{result.score.value:.3f}" if result else "refused" for result in (before, after)]
        found = [f.message[:90] for f in after.findings if f.kind == "related"] if after else []
        print(
            "|", " | ".join((name, *scores, "yes" if passed and not passes else "no", *(found or [""]))), "|"
        )


def honest_tables():
    frames = bundled() | {f"clinic {seed}": planted.clinic(np.random.default_rng(seed)) for seed in range(3)}
    with TemporaryDirectory() as folder:
        for name, frame in frames.items():
            frame.to_csv(Path(folder, f"{name}.csv"), index=False)
        paths = [*sorted(Path(folder).iterdir()), real_data("ckd") / "kidney_disease.csv"]
        print_honest(paths)


def cost():
    print("\n| Table | 10,000 rows | 100,000 rows | Ratio |\n|" + "---|" * 4)
    kinds = {"honest": planted.clinic} | {
        kind: lambda rng, rows, kind=kind: TABLE_LEAKS[kind](rng, *planted.visits(rng, rows // 4, noise=0.1))
        for kind in ("visits shuffled, no id", "ids such as `P059-V3`")
    }
    for kind, make in kinds.items():
        seconds = []
        for rows in (1000, 10_000, 100_000):
            with TemporaryDirectory() as folder:
                make(np.random.default_rng(0), rows).to_csv(path := Path(folder, "table.csv"), index=False)
                dataset, start = morphotex.load_dataset(path), time.process_time()
                with threadpool_limits(1):
                    survey(Extractor(), dataset)
                seconds.append(time.process_time() - start)
        print(
            f"| {kind} | {seconds[1]:.2f} s | {seconds[2]:.2f} s | {seconds[2] / seconds[1]:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("images", "tables", "honest_tables", "cost"):
        globals()[part]()
