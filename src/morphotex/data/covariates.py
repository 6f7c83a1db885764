"""Columns of a label table that a model uses beside the images, such as age or a marker."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from morphotex.columns import Columns
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.keys import Rows
from morphotex.data.tables import roles
from morphotex.data.tables.features import read_feature
from morphotex.data.tables.rows import match_rows
from morphotex.errors import InputError, abridge
from morphotex.io.tables.sheet import Sheet, read_sheet

BLOCK = "columns"


def attach_covariates(dataset: Dataset, sheet: Sheet, rows: Rows, names: Sequence[str]) -> Dataset:
    """Give each image the values of its rows in the columns ``names``. An image with no row has none."""
    used = sorted({row for image in dataset.ids for row in rows.get(image, ())})
    sheet, findings, features = sheet.subset(used), list[Finding](), []
    for name in names:
        is_feature = not (roles.is_date(sheet, name) or roles.is_identifier(sheet, name))
        if not (feature := is_feature and read_feature(sheet, name, findings)):
            raise InputError(
                f"Column '{name}' of '{sheet.name}' holds dates, names or free text, which say nothing of a "
                "new patient and can give the label away. Take it out of --columns."
            )
        features.append(feature)
    columns = [replace(feature.column, block=BLOCK) for feature in features]
    values, place = np.column_stack([each.values for each in features]), {r: n for n, r in enumerate(used)}
    own = (
        agreed_values(values[[place[row] for row in rows.get(image, ())]], columns) for image in dataset.ids
    )
    return _with_values(dataset, np.array(list(own)), columns).noting(*findings)


def agreed_values(values: np.ndarray, columns: Columns) -> np.ndarray:
    """Return one row for several: the mean of each column's numbers, and a category that they agree on."""
    if len(values) == 1:
        return values[0]
    known = np.ma.masked_invalid(values.reshape(len(values), len(columns)))
    if not known.count():
        return np.full(len(columns), np.nan)
    least, same = known.min(axis=0).filled(np.nan), (known.min(axis=0) == known.max(axis=0)).filled(True)
    means = np.where([column.kind == "nominal" for column in columns], np.nan, known.mean(axis=0).filled(0))
    return np.where(same, least, means)


def with_covariates(dataset: Dataset, columns: Columns) -> Dataset:
    """Return the data with a model's ``columns`` in place of its own, whose categories may be others."""
    import pandas as pd

    if list(dataset.covariate_columns) == list(columns):
        return dataset
    if not columns:
        return _with_values(dataset, np.empty((len(dataset), 0)), ())
    if not (table := dataset.covariates):
        names = ",".join(column.name for column in columns)
        raise InputError(f"The model uses columns beside the images. Give them with --columns '{names}'.")
    cells = {
        column.name: [column.categories[int(code)] if code == code else None for code in values]
        if column.categories
        else values
        for column, values in zip(table.columns, table.values.T, strict=True)
    }
    sheet = read_sheet(pd.DataFrame({"": dataset.ids} | cells))
    read = match_rows(replace(sheet, name="the label table"), columns, may_be_empty=True)
    if read.errors:
        raise InputError(f"'{dataset.ids[min(read.errors)]}': {read.errors[min(read.errors)]}")
    unseen = tuple(dataset.ids[row] for row in read.notes)
    message = f"Categories that training did not see are read as missing, for {abridge(unseen)}."
    finding = Finding("unseen_category", message, unseen) if unseen else None
    return _with_values(dataset, read.values, columns).noting(finding)


def _with_values(dataset: Dataset, values: np.ndarray, columns: Columns) -> Dataset:
    samples = []
    for sample, row in zip(dataset.samples, map(tuple, values.tolist()), strict=True):
        members = tuple(replace(member, covariates=row) for member in sample.members)
        samples.append(replace(sample, covariates=row, members=members))
    return replace(dataset, samples=tuple(samples), covariate_columns=tuple(columns))
