"""Categories that so few patients have that they may name them. A model would hold such a name."""

import re
from dataclasses import replace

import numpy as np

from morphotex.audit.resemblance import codes
from morphotex.columns import Column
from morphotex.data.covariates import with_covariates
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.tables.training import with_columns
from morphotex.errors import InputError, abridge
from morphotex.learners.disclosure import FEWEST_ROWS

#: A longer list of categories than this may be one of names.
MOST_PLAIN_CATEGORIES = 10
#: Fewer groups than this are sites or batches rather than patients.
_FEWEST_PATIENTS = 20
_REMARK_OR_CODE = re.compile(r"\s|\d{4}")


def without_rare_categories(dataset: Dataset) -> Dataset:
    """Read as missing the rare values of a table's columns of names, codes or remarks."""
    if not (table := dataset.table or dataset.covariates) or len(dataset) < _FEWEST_PATIENTS:
        return dataset
    patients = codes(dataset.groups)
    patients = patients if patients.max() + 1 >= _FEWEST_PATIENTS else np.arange(len(dataset))
    shortened = {
        column.name: replace(column, categories=common)
        for column, values in zip(table.columns, table.values.T, strict=True)
        if column.categories and (common := _common(column, values, patients)) != column.categories
    }
    if not shortened:
        return dataset
    named = abridge(f"'{name}'" for name in shortened)
    columns = [shortened.get(column.name, column) for column in table.columns]
    if not (columns := [column for column in columns if column.categories or column.kind != "nominal"]):
        raise InputError(f"'{dataset.root}' has no column to learn from: the values of {named} hardly recur.")
    message = (
        f"In column {named}, values that under {FEWEST_ROWS} patients have are read as missing. "
        "They are too rare to learn from, and a model that held them could name a patient."
    )
    dataset = (with_columns if dataset.table else with_covariates)(dataset, columns)
    findings = tuple(finding for finding in dataset.findings if finding.kind != "unseen_category")
    return replace(dataset, findings=findings).noting(Finding("rare_category", message))


def _common(column: Column, values: np.ndarray, patients: np.ndarray) -> tuple[str, ...]:
    """Return the categories to keep. The rare end of a short scale, such as the highest grade, is one."""
    pairs = np.unique(np.column_stack([values, patients])[~np.isnan(values)].astype(int), axis=0)
    holders = np.bincount(pairs[:, 0], minlength=len(column.categories))
    common = holders >= FEWEST_ROWS
    if len(holders) <= MOST_PLAIN_CATEGORIES and 2 * common.sum() >= np.count_nonzero(holders):
        common |= [not _REMARK_OR_CODE.search(name) for name in column.categories]
    return tuple(name for name, kept in zip(column.categories, common, strict=True) if kept)
