"""What a column is for, judged by its name and its values: the label, a patient, an identifier or a date."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from morphotex.data.parts import part_name
from morphotex.errors import ConfigError, InputError, abridge
from morphotex.io.tables.cells import (
    is_missing,
    is_missing_number,
    merge_spellings,
    name_key,
    name_words,
    value_key,
)
from morphotex.io.tables.numbers import is_number
from morphotex.io.tables.sheet import Sheet

_LABEL = re.compile(r"(class)?label|class(ification|name)?|target|diagnosis|outcome|category")
_TAG = r"(id|identifier|uid|no|nr|num|number|nummer|code|name|key|ref|#)"
_PERSON = (
    r"(patient(en|s)?|pa[cz]iente|subject|subj|participant|proband|person|individual|donor|volunteer|animal"
    r"|mouse)"
)
_PATIENT = re.compile(
    rf"(id)?{_PERSON}{_TAG}?|(pt|pat|case|nhs|hospital|medicalrecord){_TAG}(?<!hospitalid)(?<!hospitalname)"
    r"(?<!hospitalcode)|mrn|pid|usubjid|case"
)
_QUALIFIED_PATIENT = re.compile(rf".* {_PERSON} ({_TAG}|barcode)")
_ROW = re.compile(
    rf"{_TAG}|(row|record|sample|samplecode|specimen|slide|serial|image|file|study|accession|case){_TAG}?"
    r"|index|idx|uuid|sno|slno|srno|path|(first|last|full|sur)name|unnamed0"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,4}}([-/.])\d{{1,2}}\2\d{{1,4}}|\d{{1,2}}[- ]{_MONTH}([- ]\d{{2,4}})?"
    rf"|{_MONTH}[- ](\d{{1,2}},? )?\d{{2,4}})"
    r"([ T]\d{1,2}:.*)?",
    re.IGNORECASE,
)
_WHOLE = re.compile(r"\d+([.,]0*|\.\d+e\+\d+)?", re.IGNORECASE)
_CODE = re.compile(r"[^\W\d_]+[-_ ]?\d+")

#: Text with more values than this names things rather than sorts them.
MOST_CATEGORIES = 20


def _filled(sheet: Sheet, column: str) -> list[str]:
    return [cell for cell in sheet.cells[column] if not is_missing(cell)]


def _is_named_as_id(sheet: Sheet, column: str) -> bool:
    key = name_key(column)
    if not (name_words(column)[-1:] == ["id"] or _ROW.fullmatch(key) or _PATIENT.fullmatch(key)):
        return False
    # With decimals, "NO" is nitric oxide and "ID" an inner diameter.
    cells = _filled(sheet, column)[:100]
    if all(map(_WHOLE.fullmatch, cells)) or sum(map(is_number, cells)) < len(cells) / 2:
        return True
    # No measurement is written both as 1.1 and as 1.10.
    return any("." in cell and f"{cell}0" in cells for cell in cells)


def label_column(sheet: Sheet, stated: str | None) -> str:
    """Return the column that was stated, or else the only one whose name says that it is the label."""
    if stated is not None:
        return sheet.find(stated)
    named = [name for name in sheet.cells if _LABEL.fullmatch(name_key(name))]
    if len(named) != 1:
        message = (
            f"Say which column of '{sheet.name}' holds the class, with --label COLUMN. "
            f"Its columns are: {abridge(sheet.cells, 40)}."
        )
        raise InputError(sheet.with_guess(message))
    return named[0]


def class_names(sheet: Sheet, column: str) -> list[str]:
    """Return each row's class in one spelling, or "" where it has none."""
    cells = sheet.cells[column]
    numeric = all(is_number(cell) or is_missing_number(cell) for cell in set(cells))
    blank = is_missing_number if numeric and any(map(is_number, cells)) else is_missing
    spellings = merge_spellings(cells)
    names = {cell: "" if blank(cell) else _plain(name) for cell, name in spellings.items()}
    if not any(names.values()):
        raise InputError(
            f"Column '{column}' of '{sheet.name}' is empty. Fill it in, or name another with --label."
        )
    return [names[cell] for cell in cells]


def _plain(label: str) -> str:
    """Spell 2.0 as 2, so that a class keeps its name when a program saves the table again."""
    return str(key if is_number(label) and (key := value_key(label)).lstrip("-").isdecimal() else label)


def split_column(sheet: Sheet, among: Iterable[str]) -> str | None:
    """Return the column that sorts the rows into train, valid and test."""
    for name in among:
        cells = set(sheet.cells[name]) - {""}
        # Alone, "test" and "valid" are also what is said of a sample or a reading.
        if all(map(part_name, cells)) and (len(cells) > 1 or "train" in map(part_name, cells)):
            return name
    return None


def refuse_grouping_by_label(groups: Iterable[str], labels: Sequence[str]) -> None:
    """Stop if a group column is a label column: each class would lie in one fold."""
    for column in groups:
        if column in labels:
            raise ConfigError(f"Column '{column}' cannot be both the label and the group. Change --group.")


def group_names(sheet: Sheet, column: str) -> list[str]:
    """Return each row's group in one spelling, or "" where it has none."""
    spellings = merge_spellings(cell for cell in sheet.cells[column] if not is_missing_number(cell))
    return [spellings.get(cell, "") for cell in sheet.cells[column]]


def is_named_as_patient(column: str) -> bool:
    """Say whether a heading is one such as ``patient`` or ``Subject ID``."""
    return bool(
        _PATIENT.fullmatch(name_key(column)) or _QUALIFIED_PATIENT.fullmatch(" ".join(name_words(column)))
    )


def patient_column(sheet: Sheet, among: Iterable[str]) -> str | None:
    """Return the column whose name says that it holds patients; of several, that with the fewest."""
    counts = {}
    for name in filter(is_named_as_patient, among):
        key, values = name_key(name), set(_filled(sheet, name))
        # A "patient" may be yes or no, a "donor" living or dead, an "animal" a species, a "case" a code.
        is_kind = key == "case" or (key in ("donor", "animal") and not re.search(r"\d", "".join(values)))
        if len(values) > (5 if is_kind else 2):
            counts[name] = len(values)
    return min(counts, key=counts.__getitem__, default=None)


def repeated_id_column(sheet: Sheet, among: Iterable[str], labels: Sequence[str]) -> str | None:
    """Return a column of identifiers that recur, as the samples of one patient or slide do."""
    for name in among:
        named = _is_named_as_id(sheet, name)
        if not (named or all(_CODE.fullmatch(cell) for cell in sheet.cells[name] if not is_missing(cell))):
            continue
        pairs = [pair for pair in zip(sheet.cells[name], labels, strict=True) if not is_missing(pair[0])]
        distinct = len(dict(pairs))
        # Codes that each keep to one class behave like patients, whatever the column is called.
        is_pure = len(set(pairs)) == distinct
        # A few slides are told from a site's or a class's number by there being several to each class.
        fewest = min(10, max(6, 2 * len(set(labels)))) if named and is_pure and any(labels) else 10
        if fewest <= distinct < len(pairs) and len(pairs) >= 0.95 * len(sheet) and (named or is_pure):
            return name
    return None


def is_identifier(sheet: Sheet, column: str) -> bool:
    """Say whether a column names or numbers the rows instead of describing them."""
    if _is_named_as_id(sheet, column):
        filled = _filled(sheet, column)
        if len(set(filled)) > min(MOST_CATEGORIES, len(filled) / 2):
            return True
    cells = sheet.cells[column]
    if not all(map(_WHOLE.fullmatch, cells)) or len(set(cells)) < max(len(sheet), 10):
        return False
    numbers, _ = sheet.numbers(column)
    is_counter = np.ptp(numbers) < 1.1 * len(numbers)
    is_in_order = len(numbers) >= 20 and np.ptp(np.sign(np.diff(numbers))) == 0
    return bool((numbers % 1 == 0).all() and (is_counter or is_in_order))


def is_date(sheet: Sheet, column: str) -> bool:
    """Say whether a column holds dates, in any spelling or as a spreadsheet's serial numbers."""
    cells = [cell for cell in sheet.cells[column][:30] if not is_missing_number(cell)]
    if sum(bool(_DATE.fullmatch(cell)) and not is_number(cell) for cell in cells) > len(cells) / 2:
        return True
    named = {"date", "datum", "fecha", "dob", "timestamp"} & set(name_words(column))
    return bool(named and cells) and all(re.match(r"\d{5}", cell) for cell in cells)


def row_names(sheet: Sheet, among: Iterable[str]) -> list[str]:
    """Name each row by the first identifier that tells all rows apart, or else by its place."""
    for column in among:
        if len(set(_filled(sheet, column))) == len(sheet) and is_identifier(sheet, column):
            return list(sheet.cells[column])
    return [f"row {number}" for number in range(1, len(sheet) + 1)]
