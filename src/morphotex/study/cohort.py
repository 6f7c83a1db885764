"""Who is in a study, by class and by site, as a paper's first table gives it."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from morphotex.columns import Column
from morphotex.data.dataset import Dataset
from morphotex.study.result import Exhibit

COHORT = "cohort"
_HEADINGS = ("site", "characteristic", "total")
_MOST_CLASSES = 20
#: A table with more features than this holds measurements that describe no patient.
_MOST_COLUMNS = 30
_CAPTION = (
    "All the samples of the run, less those that the findings say were left out. A number is given as its "
    "median (quartiles), and a category as its count (share of the samples). Categories that are too rare to "
    "learn from count as missing."
)

#: A characteristic, and what it is in the samples that a mask picks.
_Row = tuple[str, Callable[[np.ndarray], str]]


def cohort(dataset: Dataset) -> Exhibit:
    """Count the samples, groups and images, in all and at each site, and summarise the clinical columns."""
    everyone, classes = np.ones(len(dataset), bool), dataset.classes
    parts = {"total": everyone} | {
        f"class {name}" if name in _HEADINGS else name: dataset.labels == name
        for name in (classes if len(classes) <= _MOST_CLASSES else ())
    }
    counts, sites = list(_counts(dataset)), dataset.sites
    has_sites = (sites != "").any()
    blocks = [("all sites" if has_sites else "", everyone, [*counts, *_characteristics(dataset)])]
    blocks += [(site or "unknown", sites == site, counts) for site in np.unique(sites).tolist() if has_sites]
    rows = [
        [site, name, *(cell(there & part) for part in parts.values())]
        for site, there, block in blocks
        for name, cell in block
    ]
    table = pd.DataFrame(rows, columns=[*_HEADINGS[:2], *parts])
    return Exhibit(COHORT, "The cohort", table if has_sites else table.drop(columns="site"), _CAPTION)


def _counts(dataset: Dataset) -> Iterator[_Row]:
    yield "cases" if dataset.has_cases else "samples", lambda rows: str(rows.sum())
    groups = pd.factorize(dataset.groups)[0]
    yield "groups", lambda rows: str(len(np.unique(groups[rows])))
    if not dataset.table:
        files = [{image.path for image in sample.members or [sample]} for sample in dataset.samples]
        yield "images", lambda rows: str(len(set().union(*(files[row] for row in np.flatnonzero(rows)))))


def _characteristics(dataset: Dataset) -> Iterator[_Row]:
    if not dataset.target.categorical:
        yield "label", partial(_quartiles, dataset.target.y.astype(float))
    table = dataset.covariates or dataset.table
    if table and (dataset.covariates or len(table.columns) <= _MOST_COLUMNS):
        for column, values in zip(table.columns, table.values.T, strict=True):
            yield from _summaries(column, values)


def _summaries(column: Column, values: np.ndarray) -> Iterator[_Row]:
    missing = np.isnan(values)
    if column.categories:
        for code, category in sorted(enumerate(column.categories), key=lambda pair: pair[1]):
            yield f"{column.name}: {category}", partial(_share, values == code)
    elif np.isin(values[~missing], (0, 1)).all():
        yield f"{column.name}: 1", partial(_share, values == 1)
    else:
        yield column.name, partial(_quartiles, values)
    if missing.any():
        yield f"{column.name}: missing", partial(_share, missing)


def _share(marked: np.ndarray, rows: np.ndarray) -> str:
    return f"{marked[rows].sum()} ({marked[rows].mean():.1%})"


def _quartiles(values: np.ndarray, rows: np.ndarray) -> str:
    if not len(known := values[rows & ~np.isnan(values)]):
        return ""
    median, low, high = (
        f"{v:.3g}" if abs(v) < 100 else f"{v:.0f}" for v in np.quantile(known, [0.5, 0.25, 0.75])
    )
    return f"{median} ({low} to {high})"
