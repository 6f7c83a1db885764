"""Join a label table to the images: classes, patients, parts and further columns."""

from collections import defaultdict
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import group_by_column
from morphotex.data.keys import Rows, join_rows
from morphotex.data.layout import has_class_folders
from morphotex.data.omissions import leave_out
from morphotex.data.options import DataOptions
from morphotex.data.parts import part_name
from morphotex.data.stated_columns import attach_stated
from morphotex.data.tables import roles, ticks
from morphotex.data.tables.features import number_labels
from morphotex.data.tables.stated import stated_headings, without_site_and_readers
from morphotex.errors import InputError, abridge, count
from morphotex.io.tables.sheet import Sheet, read_sheet


def attach_labels(dataset: Dataset, table: Path, options: DataOptions, *, labelled: bool) -> Dataset:
    """Give each image what its row says. Images with no row, and rows with no image, become findings."""
    whole = read_sheet(table, options.encoding)
    dataset = dataset.noting(*(Finding("table_layout", note) for note in whole.notes))
    key, rows = join_rows(dataset, whole, options)
    dataset = _note_leftovers(dataset, whole, key, rows)
    if not dataset.target_type.in_masks:
        dataset, rows = _by_object(dataset, whole, rows, options.masks or "")
    sheet = without_site_and_readers(whole, options, key)

    stated = [sheet.find(options.group)] if options.group else []
    others = [name for name in sheet.cells if name != key and name not in stated]
    split = roles.split_column(sheet, others)
    others = [name for name in others if name != split]
    in_folders = has_class_folders(map(_without_own_folder, dataset.ids))
    taken = {name for names in stated_headings(whole, options).values() for name in names}
    free = [name for name in others if name not in taken]
    labels, label_columns = _labels(sheet, free, options.label, guess=not in_folders)
    if len(label_columns) == 1 and not dataset.target_type.categorical:
        labels = number_labels(sheet, label_columns[0], findings := list[Finding]())
        dataset = dataset.noting(*findings)
    if not label_columns and labelled:
        advice = _how_to_state(sheet, others)
        if not in_folders:
            raise InputError(f"No heading of '{sheet.name}' says which column holds the class. {advice}")
        message = (
            f"The folders give the classes, as no heading of '{sheet.name}' says that a column does. {advice}"
        )
        dataset = dataset.noting(Finding("layout", message))
    roles.refuse_grouping_by_label(stated, label_columns)
    others = [name for name in others if name not in label_columns]
    found = roles.patient_column(sheet, [key, *others]) or roles.repeated_id_column(sheet, others, labels)
    inferred = [found] if found and options.infer_groups else []
    extras = [name for name in [*stated, *others] if name not in inferred]

    torn = [name for name, own in rows.items() if len({labels[row] for row in own} - {""}) > 1]
    dataset = leave_out(dataset, torn, "label_conflict", f"that '{sheet.name}' gives two labels")
    samples = []
    for sample in dataset.samples:
        row = max(rows[sample.id], key=lambda row: bool(labels[row]))
        part = part_name(sheet.cells[split][row]) if split else ""
        values = {name: sheet.cells[name][row] for name in extras}
        samples.append(replace(sample, label=labels[row], part=part, extras=values))
    dataset = dataset.with_samples(samples)
    for column in [*stated, *inferred]:
        groups = roles.group_names(sheet, column)
        keys = {image: {groups[row] for row in rows[image]} - {""} for image in dataset.ids}
        dataset = group_by_column(dataset, keys, column, sheet.name, stated=column in stated)
    return attach_stated(dataset, whole, rows, options, label_columns)


def _by_object(dataset: Dataset, sheet: Sheet, rows: Rows, template: str) -> tuple[Dataset, Rows]:
    """Make a sample of each mask that an image's rows name, as for its lesions. They share its group."""
    if not (columns := [cells for name, cells in sheet.cells.items() if f"{{{name}}}" in template]):
        return dataset, rows
    samples, own_rows = [], {}
    for sample in dataset.samples:
        masks = defaultdict(list)
        for row in rows[sample.id]:
            masks[tuple(cells[row] for cells in columns)].append(row)
        for number, own in enumerate(masks.values(), start=1):
            samples.append(replace(sample, id=f"{sample.id}#{number}") if len(masks) > 1 else sample)
            own_rows[samples[-1].id] = own
    return dataset.with_samples(samples), own_rows


def _without_own_folder(image: str) -> str:
    """A folder that is named after its image, as in `IMD002/IMD002.bmp`, is a case and not a class."""
    path = PurePosixPath(image)
    return "/".join([*takewhile(lambda folder: folder != path.stem, path.parts[:-1]), path.name])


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


def _labels(sheet: Sheet, among: list[str], stated: str | None, guess: bool) -> tuple[list[str], list[str]]:
    """Return each row's label, all "" if the table has none, and the columns that they came from."""
    try:
        columns = ticks.stated_columns(sheet, stated) if stated else [roles.label_column(sheet, None)]
    except InputError:
        if stated:
            raise
        columns = [name for name in among if name != roles.patient_column(sheet, among)]
        if not (ticks.are_classes(sheet, columns) or (guess and len(columns) == 1)):
            return [""] * len(sheet), []
    labels = roles.class_names(sheet, columns[0]) if len(columns) == 1 else ticks.classes(sheet, columns)
    return labels, columns


def _how_to_state(sheet: Sheet, among: list[str]) -> str:
    if ticked := ticks.likely_classes(sheet, among):
        return f"If each of the ticked columns is a class, say so with --label '{','.join(ticked)}'."
    return f"Name it with --label COLUMN; the columns are: {abridge(sheet.cells, 40)}."
