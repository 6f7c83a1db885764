"""A table that lies among the images and names them, though nobody gave it as ``--labels``."""

import shlex
from dataclasses import replace

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import infer_groups, join_groups
from morphotex.data.keys import Rows, join_rows
from morphotex.data.options import DataOptions
from morphotex.data.stated_columns import attach_stated
from morphotex.data.tables import roles
from morphotex.data.tables.stated import stated_headings, stated_options, without_site_and_readers
from morphotex.errors import ConfigError, InputError, count
from morphotex.io.folders import is_clutter, split_name
from morphotex.io.tables.formats import TABLE_SUFFIXES
from morphotex.io.tables.sheet import Sheet, read_sheet

_MOST_TABLES = 10
#: The columns of a model's answers, which say nothing of where the images come from.
_ANSWERS = {"sample", "predicted"}


def tables_in(dataset: Dataset) -> list[str]:
    """Return the files of the data folder that could be label tables, the outermost first."""
    suffixes = TABLE_SUFFIXES - {".txt"}
    tables = (name for name in dataset.files if split_name(name)[2].casefold() in suffixes)
    return sorted((name for name in tables if not is_clutter(name)), key=lambda name: (name.count("/"), name))


def use_found_tables(dataset: Dataset, options: DataOptions) -> Dataset:
    """Take groups and further columns from such tables. Their labels are not used, and no image is lost."""
    wanted = stated_options(options)
    for name in tables_in(dataset)[:_MOST_TABLES]:
        try:
            sheet = read_sheet(dataset.root / name, options.encoding)
            if sheet.cells.keys() >= _ANSWERS:
                continue
            key, rows = join_rows(dataset, sheet, options)
        except InputError:
            continue
        dataset = dataset.noting(Finding("table_layout", sheet.guess) if sheet.guess else None)
        has_stated = _has_stated(sheet, options)
        rest = without_site_and_readers(sheet, options, key) if has_stated else sheet
        dataset = _use(dataset, name, rest, key, rows, options)
        if wanted and has_stated:
            dataset, wanted = attach_stated(dataset, sheet, rows, options), []
    if wanted:
        raise ConfigError(
            f"--{wanted[0]} names a column, but no table in the data folder has it. Give one with --labels "
            "FILE."
        )
    if options.group and not any(options.group in sample.extras for sample in dataset.samples):
        raise ConfigError(
            "--group names a column, but there is no table. Give one with --labels FILE, or take groups from "
            "the file names with --group-pattern."
        )
    return dataset


def _has_stated(sheet: Sheet, options: DataOptions) -> bool:
    try:
        return bool(stated_headings(sheet, options))
    except InputError:
        return False


def _use(dataset: Dataset, name: str, sheet: Sheet, key: str, rows: Rows, options: DataOptions) -> Dataset:
    row_of = {image: own[0] for image, own in rows.items()}
    labels = [""] * len(sheet)
    for sample in dataset.samples:
        if sample.id in row_of:
            labels[row_of[sample.id]] = sample.label
    others = [column for column in sheet.cells if column != key]
    stated = options.group if options.group in others else None
    # A number finds a numbered file by accident, so a table that finds few is only pointed out.
    is_usable = options.infer_groups and (2 * len(rows) >= len(dataset) or 2 * len(rows) >= len(sheet) >= 10)
    found = roles.patient_column(sheet, [key, *others]) or roles.repeated_id_column(sheet, others, labels)
    column = stated or (found if is_usable else None)
    if is_usable or stated:
        split = roles.split_column(sheet, others)
        idle = {found, split, *(c for c in others if _repeats(sheet.cells[c], labels))} - {stated}
        extras = {i: {c: sheet.cells[c][row] for c in others if c not in idle} for i, row in row_of.items()}
        dataset = dataset.with_samples(
            replace(s, extras={**extras.get(s.id, {}), **s.extras}) for s in dataset.samples
        )
    if column:
        groups = roles.group_names(sheet, column)
        keys = {image: groups[row] for image, row in row_of.items()}
        source = f"the column '{column}' of '{name}'"
        grouped = join_groups(dataset, keys) if stated else infer_groups(dataset, keys, source)
        if stated or grouped.findings != dataset.findings:
            return grouped
        dataset = grouped
    message = (
        f"'{name}' names {count(len(rows), 'image')}, but was not given, so no class is taken from it. "
        f"To use it: {shlex.join(['--labels', name])}"
    )
    return dataset.noting(Finding("unused_table", message, (name,)))


def _repeats(cells: tuple[str, ...], labels: list[str]) -> bool:
    """Say whether a column is the class itself, in any spelling."""
    pairs = {(cell, label) for cell, label in zip(cells, labels, strict=True) if label}
    return len(pairs) == len(dict(pairs)) == len({label for _, label in pairs})
