"""Join a label table to the images: classes, patients, parts and further columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from morphotex.data.dataset import Dataset, Finding
from morphotex.data.groups import infer_groups, join_groups
from morphotex.data.keys import Rows, join_rows
from morphotex.data.layout import has_class_folders, part_name
from morphotex.data.omissions import count, leave_out, refuse_heavy_loss
from morphotex.data.options import DataOptions
from morphotex.data.tables import Sheet, merge_spellings, read_sheet, roles
from morphotex.data.tables.cells import is_missing, is_missing_number, value_key
from morphotex.data.tables.numbers import is_number
from morphotex.errors import InputError, abridge


def attach_labels(dataset: Dataset, table: Path, options: DataOptions, *, labelled: bool) -> Dataset:
    """Give each image what its row says. Images with no row, and rows with no image, become findings."""
    sheet = read_sheet(table)
    dataset = dataset.noting(*(Finding("table_layout", note) for note in sheet.notes))
    key, rows = join_rows(dataset, sheet, options)
    dataset = _note_leftovers(dataset, sheet, key, rows)

    stated = [sheet.find(options.group)] if options.group else []
    others = [name for name in sheet.cells if name != key and name not in stated]
    split = next((name for name in others if _is_split(sheet.cells[name])), None)
    others = [name for name in others if name != split]
    in_folders = has_class_folders(dataset.ids)
    labels, label_columns = _labels(sheet, others, options.label, guess=not in_folders)
    if not label_columns and labelled:
        advice = f"Name it with --label COLUMN; the columns are: {abridge(sheet.cells, 40)}."
        if not in_folders:
            raise InputError(f"No heading of '{sheet.name}' says which column holds the class. {advice}")
        message = (
            f"The folders give the classes, as no heading of '{sheet.name}' says that a column does. {advice}"
        )
        dataset = dataset.noting(Finding("layout", message))
    others = [name for name in others if name not in label_columns]
    inferred = _patient_columns(sheet, key, others, labels) if options.infer_groups else []
    extras = [name for name in [*stated, *others] if name not in inferred]

    torn = [name for name, own in rows.items() if len({labels[row] for row in own} - {""}) > 1]
    dataset = leave_out(dataset, torn, "label_conflict", f"that '{sheet.name}' gives two labels")
    samples = []
    for sample in dataset.samples:
        row = max(rows[sample.id], key=lambda row: bool(labels[row]))
        part = part_name(sheet.cells[split][row]) if split else ""
        values = {name: sheet.cells[name][row] for name in extras}
        samples.append(replace(sample, label=labels[row], part=part, extras=values))
    dataset = replace(dataset, samples=tuple(samples))
    for column in [*stated, *inferred]:
        dataset = _group_by(dataset, sheet, column, rows, stated=column in stated)
    return dataset


def _note_leftovers(dataset: Dataset, sheet: Sheet, key: str, rows: Rows) -> Dataset:
    used = {row for own in rows.values() for row in own}
    if spare := [row for row in range(len(sheet)) if row not in used]:
        places = abridge(f"'{sheet.cells[key][row]}' (line {sheet.lines[row]})" for row in spare)
        message = (
            f"No image, or more than one, answers to {count(len(spare), 'row')} of '{sheet.name}', "
            f"column '{key}': {places}."
        )
        dataset = dataset.noting(
            Finding("unmatched_row", message, tuple(sheet.cells[key][row] for row in spare))
        )
    unlisted = [image for image in dataset.ids if image not in rows]
    return leave_out(dataset, unlisted, "unlisted", f"with no row in '{sheet.name}'")


def _is_split(cells: Sequence[str]) -> bool:
    parts = {part_name(cell) for cell in set(cells) if cell}
    return "train" in parts and "" not in parts


def _labels(sheet: Sheet, among: list[str], stated: str | None, guess: bool) -> tuple[list[str], list[str]]:
    """Return each row's label, all "" if the table has none, and the columns that they came from."""
    try:
        column = roles.label_column(sheet, stated)
    except InputError:
        if stated:
            raise
        rest = [name for name in among if name != roles.patient_column(sheet, among)]
        if not guess or len(rest) != 1:
            return _one_hot_labels(sheet, rest)
        column = rest[0]
    cells = sheet.cells[column]
    numeric = all(is_number(cell) or is_missing_number(cell) for cell in set(cells))
    blank = is_missing_number if numeric else is_missing
    names = {cell: "" if blank(cell) else _plain(name) for cell, name in merge_spellings(cells).items()}
    if not any(names.values()):
        raise InputError(
            f"Column '{column}' of '{sheet.name}' is empty. Fill it in, or name another with --label."
        )
    return [names[cell] for cell in cells], [column]


def _plain(label: str) -> str:
    """Spell 2.0 as 2, so that a class keeps its name when a program saves the table again."""
    return value_key(label) if is_number(label) and not label.isdigit() else label


def _one_hot_labels(sheet: Sheet, columns: list[str]) -> tuple[list[str], list[str]]:
    """Read a table with a column a class, and a 1 in exactly one of them."""
    marks = [
        [value_key(cell) for cell in row] for row in zip(*(sheet.cells[c] for c in columns), strict=True)
    ]
    expected = ["0"] * (len(columns) - 1) + ["1"]
    if len(columns) < 2 or any(sorted(row) != expected for row in marks):
        return [""] * len(sheet), []
    return [columns[row.index("1")] for row in marks], columns


def _patient_columns(sheet: Sheet, key: str, among: list[str], labels: Sequence[str]) -> list[str]:
    column = roles.patient_column(sheet, [key, *among]) or roles.repeated_id_column(sheet, among, labels)
    return [column] if column else []


def _group_by(dataset: Dataset, sheet: Sheet, column: str, rows: Rows, stated: bool) -> Dataset:
    cells = sheet.cells[column]
    spelling = merge_spellings(cells)
    keys = {
        image: sorted({spelling[cells[row]] for row in rows[image] if not is_missing_number(cells[row])})
        for image in dataset.ids
    }
    # An image whose patient is unknown could be any patient's, so no fold is safe for it.
    unknown = [image for image, own in keys.items() if len(own) != 1]
    where = f"in column '{column}' of '{sheet.name}'"
    advice = "Fill in every row." + ("" if stated else " To ignore the column, set data.infer_groups=false.")
    refuse_heavy_loss(dataset, unknown, f"have no value, or two, {where}", advice)
    dataset = leave_out(dataset, unknown, "missing_group", f"with no value, or two, {where}")
    known = {image: own[0] for image, own in keys.items() if len(own) == 1}
    return join_groups(dataset, known) if stated else infer_groups(dataset, known, f"the column '{column}'")
