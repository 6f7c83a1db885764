"""Join a label table to the images: classes, patients, parts and further columns."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from morphotex.data.dataset import Dataset, Finding
from morphotex.data.groups import infer_groups, join_groups
from morphotex.data.layout import has_telling_folders, part_name
from morphotex.data.matching import FileIndex
from morphotex.data.omissions import count, leave_out, refuse_heavy_loss
from morphotex.data.options import DataOptions
from morphotex.data.tables import Sheet, merge_spellings, read_sheet, roles
from morphotex.data.tables.cells import is_missing, is_missing_number, name_key, value_key
from morphotex.data.tables.numbers import is_number
from morphotex.errors import InputError, abridge

#: For each image, the rows of the table that speak of it.
Rows = dict[str, list[int]]

_KEY_NAMES = (
    re.compile(r".*(file|image|img|path|photo|picture|scan|bild|datei).*"),
    re.compile(r".*(id|name|key|code)"),
    re.compile(r"(?!(column\d+|unnamed\d*|index|idx|row|no|nr|#|)$).*"),
)
_PROBES = 200


def attach_labels(dataset: Dataset, table: Path, options: DataOptions, *, labelled: bool) -> Dataset:
    """Give each image what its row says. Images with no row, and rows with no image, become findings."""
    sheet = read_sheet(table)
    dataset = dataset.noting(*(Finding("table_layout", note) for note in sheet.notes))
    key, rows = _join(dataset, sheet, options)
    dataset = _note_leftovers(dataset, sheet, key, rows)

    stated = [sheet.find(options.group)] if options.group else []
    others = [name for name in sheet.cells if name != key and name not in stated]
    split = next((name for name in others if _is_split(sheet.cells[name])), None)
    others = [name for name in others if name != split]
    in_folders = has_telling_folders(dataset.ids)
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
    inferred = _patient_columns(sheet, others, labels) if options.infer_groups else []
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


def _join(dataset: Dataset, sheet: Sheet, options: DataOptions) -> tuple[str, Rows]:
    """Find the column that names the images or, failing that, their folders."""
    stated_label = options.label and sheet.find(options.label)
    columns = [sheet.find(options.key)] if options.key else [c for c in sheet.cells if c != stated_label]
    members: dict[str, list[str]] = defaultdict(list)
    for image in dataset.ids:
        for slash in re.finditer("/", image):
            members[image[: slash.start()]].append(image)
    for owners, index in (
        ({image: [image] for image in dataset.ids}, FileIndex(dataset.ids)),
        (members, FileIndex(members, suffixes=False)),
    ):
        if found := _best_column(sheet, columns, index):
            rows: Rows = defaultdict(list)
            for row, owner in sorted(found[1].items()):
                for image in owners[owner]:
                    rows[image].append(row)
            return found[0], dict(rows)
    first_row = abridge((f"{name} = '{sheet.cells[name][0]}'" for name in columns), 12)
    raise InputError(
        f"No column of '{sheet.name}' names the images in '{dataset.root}', such as "
        f"{abridge(dataset.ids, 2)}. Its first row has: {first_row}. "
        "Give each image's file name, or its path if names repeat."
    )


def _best_column(sheet: Sheet, columns: Sequence[str], index: FileIndex) -> tuple[str, dict[int, str]] | None:
    likely = [
        name for name in columns if any(map(index.knows, sheet.cells[name][:: len(sheet) // _PROBES + 1]))
    ]
    matches = {
        name: index.match(sheet.cells[name], {c: cells for c, cells in sheet.cells.items() if c != name})
        for name in likely or columns
    }
    reach = {name: len(set(matched.values())) for name, matched in matches.items()}
    # A column of classes or ages also finds `1.png` and `45.png`, but the same few again and again.
    able = [name for name in matches if 2 * reach[name] > len(matches[name]) or len(columns) == 1]
    able = able or [name for name in matches if _rank(sheet, name)[1] < 2]
    able = [name for name in able if reach[name] and 2 * reach[name] >= max(map(reach.__getitem__, able))]
    if not able:
        return None
    best, *rest = sorted(able, key=lambda name: (_rank(sheet, name), -reach[name]))
    for rival in rest:
        differs = any(matches[best].get(row, path) != path for row, path in matches[rival].items())
        if differs and _rank(sheet, rival) == _rank(sheet, best):
            raise InputError(
                f"Both '{best}' and '{rival}' in '{sheet.name}' could name the images, and they disagree. "
                "Say which does with data.key=COLUMN."
            )
    return best, matches[best]


def _rank(sheet: Sheet, column: str) -> tuple[bool, int]:
    """Prefer words to numbers, which match by accident, and then a heading that says "file"."""
    heading = next((rank for rank, names in enumerate(_KEY_NAMES) if names.fullmatch(name_key(column))), 3)
    return all(is_number(cell) for cell in sheet.cells[column][:_PROBES] if cell), heading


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
    spelling = merge_spellings(cells)
    return ["" if blank(cell) else spelling[cell] for cell in cells], [column]


def _one_hot_labels(sheet: Sheet, columns: list[str]) -> tuple[list[str], list[str]]:
    """Read a table with a column a class, and a 1 in exactly one of them."""
    marks = [
        [value_key(cell) for cell in row] for row in zip(*(sheet.cells[c] for c in columns), strict=True)
    ]
    expected = ["0"] * (len(columns) - 1) + ["1"]
    if len(columns) < 2 or any(sorted(row) != expected for row in marks):
        return [""] * len(sheet), []
    return [columns[row.index("1")] for row in marks], columns


def _patient_columns(sheet: Sheet, among: list[str], labels: Sequence[str]) -> list[str]:
    column = roles.patient_column(sheet, among) or roles.repeated_id_column(sheet, among, labels)
    return [column] if column else []


def _group_by(
    dataset: Dataset, sheet: Sheet, column: str, rows: Mapping[str, list[int]], stated: bool
) -> Dataset:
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
