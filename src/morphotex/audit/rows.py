"""What can be wrong with the rows and columns of a table."""

import json
import re
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from morphotex.audit.baselines import Problem, accuracy, lookup_accuracy
from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.tables.accessions import accession_numbers
from morphotex.learners.balance import even_sample
from morphotex.learners.base import fit_with_metadata

#: A name that an override reads as text without quotes.
_BARE_WORD = re.compile(r"(?!(true|false|null|inf|nan)$)[a-z_]\w*", re.ASCII | re.IGNORECASE)
_ACCIDENTS = 0.1
_COPY_ACCURACY = 0.99
_LEAST_ROWS, _LEAST_VOID = 30, 10
#: A column that is the same in more of its rows than this could follow the label by chance.
_LARGEST_BAND = 0.85
_SAMPLED_ROWS = 500


def distinctive(values: np.ndarray) -> np.ndarray:
    """Say which rows are so particular that an equal row must be a copy.

    Their values must be too rare to come together twice by chance. Columns depend on each other, which
    that reckoning ignores, so there must also be no row that differs from them in just one column.
    """
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
    random = np.random.default_rng(0)
    hashes = np.column_stack(
        [random.integers(2**63, size=own.max() + 1, dtype=np.uint64)[own] for own in codes.T]
    )
    totals, firsts, row_of = np.unique(hashes.sum(axis=1), return_index=True, return_inverse=True)
    rows, log_chance, alone = len(firsts), np.zeros(len(firsts)), np.ones(len(firsts), bool)
    for own, hashed in zip(codes[firsts].T, hashes[firsts].T, strict=True):
        counts = np.bincount(own)
        any_two_equal = (counts @ (counts - 1) + 1) / (rows * (rows - 1) + 1)
        log_chance += np.log(
            np.where(counts[own] > 1, counts[own] / rows, np.minimum(any_two_equal, 1 / rows))
        )
        _, rest, repeats = np.unique(totals - hashed, return_inverse=True, return_counts=True)
        alone &= repeats[rest] == 1
    return (alone & (log_chance + 2 * np.log(len(values)) < np.log(_ACCIDENTS)))[row_of]


def column_findings(dataset: Dataset, recipe: Recipe, catalog: Catalog) -> Iterator[Finding]:
    """Report columns that only repeat the class, and classes that show in what is missing."""
    table = dataset.table or dataset.covariates
    assert table
    y, used = dataset.target.codes(), _used_columns(dataset, recipe, catalog)
    if len(y) < _LEAST_ROWS:
        return
    numbers = dataset.target.numbers() if dataset.target.ordered else None

    def is_copy(values: np.ndarray, is_nominal: bool) -> bool:
        if numbers is not None and _follows(values, numbers, is_nominal):
            return True
        # A measurement may separate the classes honestly; a code for the class has few values.
        is_code = is_nominal or len(np.unique(values)) <= y.max() + 2
        return lookup_accuracy(values, y) >= _COPY_ACCURACY if is_code else _is_void_for_a_class(values, y)

    repeats = [
        column.name
        for index in used
        if is_copy(table.values[:, index], bool((column := table.columns[index]).categories))
    ]
    if dataset.covariates:  # A table's own were left out when it was read.
        firsts = np.unique(dataset.groups, return_index=True)[1]
        numbered = accession_numbers(table.values[firsts], table.columns, dataset.strata[firsts].tolist())
        repeats = list(dict.fromkeys([*repeats, *(table.columns[index].name for index in numbered)]))
    if repeats:
        advice = (
            f"Leave it out with: {_exclusion(recipe, repeats)}"
            if dataset.table
            else "Take it out of --columns."
        )
        yield Finding(
            "shortcut",
            f"The label can be read off the column {' or '.join(map(repr, repeats))}, which is probably the "
            f"label under another name, or follows from it. {advice}",
        )
    rows = even_sample(y, _SAMPLED_ROWS, recipe.seed)
    missing = np.isnan(table.values[rows][:, used])
    if missing.any():
        problem = Problem.of(y[rows], dataset.groups[rows], recipe.seed)
        if problem.is_strong(score := accuracy(missing, problem)):
            yield Finding(
                "missingness",
                f"Which cells are empty predicts the class ({score:.0%}). If tests were ordered because of "
                "the diagnosis, the score will be lower where all patients are examined alike.",
            )


def _is_void_for_a_class(values: np.ndarray, y: np.ndarray) -> bool:
    """Say whether a measurement is empty or 0 in just one class, as a tumour's size is without a tumour."""
    void = np.isnan(values) | (values == 0)
    if void.sum() < _LEAST_VOID or len(np.unique(values[~void])) < _LEAST_VOID:
        return False
    return lookup_accuracy(void, (y == np.bincount(y[void]).argmax()).astype(int)) >= _COPY_ACCURACY


def _follows(values: np.ndarray, numbers: np.ndarray, is_nominal: bool) -> bool:
    """Say whether a column is the label in other units, or cut into bands: it only rises or falls with it."""
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(numbers[known], kind="stable")]
    codes, distinct = pd.factorize(values[known], sort=not is_nominal)
    if len(known) < _LEAST_ROWS or np.bincount(codes).max() > _LARGEST_BAND * len(known):
        return False
    steps, tied = np.diff(codes), np.diff(numbers[known]) == 0
    exceptions = min(((steps * way < 0) | (tied & (steps != 0))).sum() for way in (1, -1))
    is_band = 2 * len(distinct) <= len(known) or not is_nominal
    return bool(is_band and exceptions <= (1 - _COPY_ACCURACY) * len(known))


def _used_columns(dataset: Dataset, recipe: Recipe, catalog: Catalog) -> list[int]:
    table, stage = dataset.table or dataset.covariates, recipe.stage("select")
    assert table
    if dataset.covariates or stage is None or stage.name != "columns":
        return list(range(len(table.columns)))
    selector = fit_with_metadata(
        catalog.build("select", stage), table.values, dataset.strata, None, table.columns
    )
    return selector.get_support(indices=True).tolist()


def _exclusion(recipe: Recipe, names: list[str]) -> str:
    stage = recipe.stage("select")
    before = stage.params.get("exclude", []) if stage and stage.name == "columns" else []
    excluded = [*([before] if isinstance(before, str) else before), *names]
    spelled = (n if _BARE_WORD.fullmatch(n) else json.dumps(n, ensure_ascii=False) for n in excluded)
    return shlex.join(["select=columns", f"select.exclude=[{','.join(spelled)}]"])
