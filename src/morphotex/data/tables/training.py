"""A table file as a labelled data set."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from morphotex.data.dataset import Dataset, Finding, Sample, Table
from morphotex.data.options import DataOptions
from morphotex.data.tables import roles
from morphotex.data.tables.cells import is_missing, is_missing_number, merge_spellings, value_key
from morphotex.data.tables.features import read_feature, spelling_findings
from morphotex.data.tables.sheet import Sheet, read_sheet
from morphotex.errors import ConfigError, InputError, abridge

_PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_PARTS |= {"val": "valid", "valid": "valid", "validation": "valid"}


def read_table(options: DataOptions, version: str, files: Mapping[str, str]) -> Dataset:
    """Read ``options.path``, a row a sample. Columns that would only leak or mislead are left out."""
    assert options.path is not None
    for option in ("labels", "masks", "regions", "group_pattern"):
        if getattr(options, option) is not None:
            raise ConfigError(
                f"--{option.replace('_', '-')} is for a folder of images, but '{options.path.name}' is a table. "
                "Use --label COLUMN and --group COLUMN."
            )
    sheet = read_sheet(options.path)
    findings = [Finding("table_layout", note) for note in sheet.notes]
    label = roles.label_column(sheet, options.label)
    others = [name for name in sheet.cells if name != label]
    sheet, ids = _labelled_rows(sheet, label, roles.row_names(sheet, others), findings)
    labels = _labels(sheet, label, findings)
    group = _group_column(sheet, options.group, others, labels, findings)
    groups = ids if group is None else _groups(sheet, group, ids, findings)
    part = next((name for name in others if _is_split(sheet, name)), None)
    parts = [_PARTS[cell.casefold()] for cell in sheet.cells[part]] if part else [""] * len(sheet)
    table = _features(sheet, [name for name in others if name not in (group, part)], findings)
    digests = (hashlib.md5(row.tobytes(), usedforsecurity=False).hexdigest() for row in table.values)
    samples = tuple(
        Sample(*fields, part=part) for *fields, part in zip(ids, labels, groups, digests, parts, strict=True)
    )
    return Dataset(
        options.name or options.path.stem, options.path, version, files, samples, tuple(findings), table
    )


def _labelled_rows(
    sheet: Sheet, label: str, ids: list[str], findings: list[Finding]
) -> tuple[Sheet, list[str]]:
    kept = [row for row, cell in enumerate(sheet.cells[label]) if not is_missing(cell)]
    if len(kept) == len(sheet):
        return sheet, ids
    if not kept:
        raise InputError(
            f"Column '{label}' of '{sheet.name}' is empty. Name the column of classes with --label."
        )
    left_out = sorted(set(range(len(sheet))) - set(kept))
    lines = abridge(sheet.lines[row] for row in left_out)
    message = f"Left out {len(left_out)} of {len(sheet)} rows, which have no '{label}': line {lines}."
    findings.append(Finding("unlabelled", message, tuple(ids[row] for row in left_out)))
    cells = {name: tuple(column[row] for row in kept) for name, column in sheet.cells.items()}
    return replace(sheet, cells=cells, lines=[sheet.lines[row] for row in kept]), [ids[row] for row in kept]


def _labels(sheet: Sheet, label: str, findings: list[Finding]) -> list[str]:
    spellings = merge_spellings(sheet.cells[label])
    classes = set(spellings.values())
    if len(classes) > max(roles.MOST_CATEGORIES, len(sheet) / 4):
        raise InputError(
            f"Column '{label}' of '{sheet.name}' has {len(classes)} different values in {len(sheet)} rows, so it "
            "holds measurements or names, not classes. Name another column with --label, or sort it into classes."
        )
    findings += spelling_findings(label, spellings)
    # One program saves the class 1 as "1.0", another as "1".
    whole = {name: value_key(name) for name in classes if name.removesuffix(".0").isdigit() and "." in name}
    return [whole.get(spellings[cell], spellings[cell]) for cell in sheet.cells[label]]


def _group_column(
    sheet: Sheet, stated: str | None, others: list[str], labels: list[str], findings: list[Finding]
) -> str | None:
    if stated is not None:
        group = sheet.find(stated)
        if group not in others:
            raise ConfigError(f"Column '{group}' cannot be both the label and the group. Change --group.")
        return group
    found = roles.patient_column(sheet, others) or roles.repeated_id_column(sheet, others, labels)
    if found:
        message = (
            f"Rows with the same '{found}' stay together in every split, and the column is not a feature."
        )
        findings.append(Finding("group_column", f"{message} To choose another column, use --group."))
    return found


def _groups(sheet: Sheet, group: str, ids: list[str], findings: list[Finding]) -> list[str]:
    cells = sheet.cells[group]
    spellings = merge_spellings(cell for cell in cells if not is_missing_number(cell))
    empty = [row for row, cell in enumerate(cells) if cell not in spellings]
    lines = abridge(sheet.lines[row] for row in empty)
    # Typed once above a patient's several rows, the rest would be taken for strangers and cross the split.
    if len(empty) > max(1, 0.05 * len(sheet)):
        raise InputError(
            f"Column '{group}' of '{sheet.name}' says which rows belong together, but is empty on line {lines}. "
            "Fill it in on every row, or remove it."
        )
    if empty:
        message = f"No '{group}' on line {lines}; each such row is a group of its own."
        findings.append(Finding("group_column", message, tuple(ids[row] for row in empty)))
    return [spellings.get(cell, f"({name})") for cell, name in zip(cells, ids, strict=True)]


def _is_split(sheet: Sheet, name: str) -> bool:
    return all(cell.casefold() in _PARTS for cell in sheet.cells[name])


def _features(sheet: Sheet, names: list[str], findings: list[Finding]) -> Table:
    columns, values, idle = [], [], []
    for name in names:
        if roles.is_date(sheet, name):
            advice = "When a row was recorded can give its class away; add an age or a duration instead."
            findings.append(Finding("date_column", f"Left out column '{name}', which holds dates. {advice}"))
            continue
        column, numbers, notes = (
            (None, np.empty(0), []) if roles.is_identifier(sheet, name) else read_feature(sheet, name)
        )
        findings += notes
        if column is None:
            reason = "which only identifies rows and could give the class away"
            findings.append(Finding("id_column", f"Left out column '{name}', {reason}."))
        elif np.isnan(numbers).all():
            idle.append(f"'{name}'")
        else:
            columns.append(column)
            values.append(numbers)
    if idle:
        findings.append(Finding("empty_column", f"Left out column {abridge(idle)}, with no values."))
    if not columns:
        raise InputError(
            f"'{sheet.name}' has no column to learn from, only {abridge(sheet.cells, 10)}. If it labels images, "
            "give their folder as --data and this file as --labels."
        )
    return Table(np.column_stack(values), columns)
