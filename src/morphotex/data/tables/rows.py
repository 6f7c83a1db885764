"""New rows for a model that was trained on a table."""

from collections import defaultdict
from collections.abc import Collection
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from morphotex.columns import Columns
from morphotex.data.tables.features import category_codes, not_a_number, without_infinities
from morphotex.data.tables.roles import row_names
from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import name_key, truth
from morphotex.io.tables.sheet import Sheet, read_sheet

if TYPE_CHECKING:
    import pandas as pd


class Rows(NamedTuple):
    """Features in the model's order. By row number, why a row cannot be scored, and what was new in one."""

    ids: list[str]
    values: np.ndarray
    errors: dict[int, str]
    notes: dict[int, str]


def read_rows(
    source: "str | PathLike[str] | pd.DataFrame",
    columns: Columns,
    selected: Collection[str] = (),
    encoding: str | None = None,
) -> Rows:
    """Read a table file or a data frame as the input of a model that has these ``columns``.

    If the model ``selected`` some of them, only those are needed; the others are left missing.
    """
    wanted = [index for index, column in enumerate(columns) if not selected or column.name in selected]
    rows = match_rows(read_sheet(source, encoding), [columns[index] for index in wanted])
    values = np.full((len(rows.ids), len(columns)), np.nan)
    values[:, wanted] = rows.values
    return rows._replace(values=values)


def match_rows(sheet: Sheet, columns: Columns, *, may_be_empty: bool = False) -> Rows:
    """Match a sheet's columns to ``columns`` by name. An unseen category is read as a missing value."""
    names = _match_names(sheet, columns)
    values = np.empty((len(sheet), len(columns)))
    errors: dict[int, str] = {}
    notes: dict[int, str] = {}
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        if column.kind == "nominal":
            values[:, index], unseen = category_codes(sheet, name, column)
            for row in unseen:
                notes.setdefault(row, f"{sheet.place(name, row)}, unseen in training and read as missing.")
        else:
            numbers, worded = sheet.numbers(name)
            answers = [truth(sheet.cells[name][row]) for row in worded]
            # A column of 1 and 0 comes back from many programs as True and False.
            if answers and None not in answers and np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
                numbers[worded], worded = answers, worded[:0]
            values[:, index] = without_infinities(numbers)
            for row in worded.tolist():
                errors.setdefault(row, not_a_number(sheet, name, row))
    for row in () if may_be_empty else np.flatnonzero(np.isnan(values).all(axis=1)).tolist():
        errors.setdefault(row, f"'{sheet.name}', line {sheet.lines[row]}, has no value for the model to use.")
    used = set(names)
    ids = row_names(sheet, (name for name in sheet.cells if name not in used))
    # Columns and categories that were found prove a guessed code page; these rows' text does not.
    for row in (row for row, name in enumerate(ids) if sheet.guess and (row in notes or not name.isascii())):
        notes[row] = sheet.with_guess(notes.get(row, ""))
    return Rows(ids, values, errors, notes)


def _match_names(sheet: Sheet, columns: Columns) -> list[str]:
    spare = defaultdict(list)
    for name in sheet.cells.keys() - {column.name for column in columns}:
        spare[name_key(name)].append(name)
    names, absent = [], []
    for column in columns:
        found = [column.name] if column.name in sheet.cells else spare.pop(name_key(column.name), [])
        names += found
        if len(found) != 1:
            absent.append(f"'{column.name}'")
    if absent:
        message = (
            f"'{sheet.name}' lacks the model's column {abridge(absent, 10)}. Add or rename it; its cells may "
            f"be empty. The table has: {abridge(sheet.cells, 30)}."
        )
        raise InputError(sheet.with_guess(message))
    return names
