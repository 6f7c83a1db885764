"""Columns of text to features: which are numbers, which are categories, and their values."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from morphotex.columns import Column
from morphotex.data.findings import Finding
from morphotex.data.tables.roles import MOST_CATEGORIES
from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import (
    as_text,
    category_key,
    is_missing,
    is_missing_number,
    merge_spellings,
    tick,
    truth,
    value_key,
)
from morphotex.io.tables.numbers import LIMIT_SIGNS
from morphotex.io.tables.sheet import Sheet

#: The other category of a column that is either ticked or left empty.
BLANK = "(blank)"
_FEWEST_MEASUREMENTS = 8
_MOST_ONE_HOT = 1000


class Feature(NamedTuple):
    column: Column
    values: np.ndarray


def not_a_number(sheet: Sheet, name: str, row: int) -> str:
    """Word the refusal of text among numbers."""
    return f"{sheet.place(name, row)}, which is not a number. Write a number, or leave the cell empty."


def without_infinities(values: np.ndarray) -> np.ndarray:
    """Make missing what no learner could square."""
    return np.where(np.abs(values) < 1e30, values, np.nan)


def category_codes(sheet: Sheet, name: str, column: Column) -> tuple[np.ndarray, list[int]]:
    """Return each cell's index among the column's categories or NaN, and the rows whose value is new."""
    exact = {value_key(category): code for code, category in enumerate(column.categories)}
    codes = {category_key(category): code for code, category in enumerate(column.categories)}
    codes[""] = codes.get(BLANK, -1)
    cells = sheet.cells[name]
    truths = _truth_codes(column)
    known = {
        cell: exact.get(value_key(cell), codes.get(category_key(cell), truths.get(truth(cell), -1)))
        for cell in set(cells)
    }
    values = np.array([known[cell] for cell in cells], dtype=float)
    unknown = np.flatnonzero(values < 0)
    values[unknown] = np.nan
    return values, [int(row) for row in unknown if not is_missing(cells[row])]


def _truth_codes(column: Column) -> dict[int | None, int]:
    """Return the codes of no and yes, in a column of such answers or of ticks."""
    is_ticked = BLANK in column.categories
    answers = [int(each != BLANK) if is_ticked else truth(each) for each in column.categories]
    if not {0, 1} <= set(answers):
        return {}
    return {answer: code for code, answer in reversed(list(enumerate(answers))) if answer is not None}


def spelling_findings(name: str, spellings: dict[str, str]) -> list[Finding]:
    """Report the spellings that were taken for one value."""
    merged = defaultdict(list)
    for spelling, chosen in spellings.items():
        if spelling != chosen:
            merged[chosen].append(f"'{spelling}'")
    parts = [f"{abridge(others)} as '{chosen}'" for chosen, others in merged.items()]
    return [Finding("spelling", f"In column '{name}', read {abridge(parts)}.")] if parts else []


def read_feature(sheet: Sheet, name: str, findings: list[Finding]) -> Feature | None:
    """Read a column as numbers or as categories, adding to ``findings``. Free text gives None."""
    if name in sheet.categories:
        return _nominal(sheet, name, findings)
    if _holds_codes(sheet, name):
        note = (
            f"Column '{name}' stores digits as text, so they are categories. Store measurements as numbers."
        )
        findings.append(Finding("mixed_column", note))
        return _nominal(sheet, name, findings)
    values, worded = sheet.numbers(name)
    if not len(worded):
        return _numeric(sheet, name, values, findings)
    numbers = values[~np.isnan(values)]
    words = {sheet.cells[name][row] for row in worded}
    if len(np.unique(numbers)) >= max(_FEWEST_MEASUREMENTS, len(words)):
        others = f" {len(worded) - 1} more cells of the column hold text." if len(worded) > 1 else ""
        raise InputError(not_a_number(sheet, name, worded[0]) + others)
    if len(numbers) > len(worded):
        # Grades such as 0, trace, 1, 2 or 1, 2, 3a, 3b.
        note = f"{sheet.place(name, worded[0])} among numbers, so the whole column is read as categories."
        findings.append(Finding("mixed_column", note))
    return _nominal(sheet, name, findings)


def number_labels(sheet: Sheet, name: str, findings: list[Finding]) -> list[str]:
    """Return each row's number in one spelling, or "" where it has none."""
    values, worded = sheet.numbers(name)
    if len(worded) and np.isnan(values).all():
        raise InputError(
            f"{sheet.place(name, worded[0])}, and the column has no number. For classes use task=classify, "
            "and for ordered ones task=grade; or name another column with --label."
        )
    if len(worded):
        raise InputError(not_a_number(sheet, name, worded[0]))
    if not np.isfinite(values).any():
        raise InputError(
            f"Column '{name}' of '{sheet.name}' is empty. Fill it in, or name another with --label."
        )
    return [str(as_text(value)) for value in _numeric(sheet, name, values, findings).values.tolist()]


def _holds_codes(sheet: Sheet, name: str) -> bool:
    """Digits that are stored as text are codes, unless their many values show them to be measurements."""
    if name not in sheet.text_columns:
        return False
    cells = {cell for cell in set(sheet.cells[name]) if not is_missing_number(cell)}
    is_padded = any(len(cell) > 1 and cell.startswith("0") for cell in cells)
    return all(map(str.isdecimal, cells)) and (is_padded or 0 < len(cells) < _FEWEST_MEASUREMENTS)


def _numeric(sheet: Sheet, name: str, values: np.ndarray, findings: list[Finding]) -> Feature:
    finite = without_infinities(values)
    if len(infinite := np.flatnonzero(np.isnan(finite) & ~np.isnan(values))):
        findings.append(Finding("missing_value", f"{sheet.place(name, infinite[0])}, read as missing."))
    if any(sign in sheet.joined[name] for sign in LIMIT_SIGNS):
        row = next(row for row, cell in enumerate(sheet.cells[name]) if set(cell) & set(LIMIT_SIGNS))
        findings.append(Finding("limit_value", f"{sheet.place(name, row)}; a limit is read as the value."))
    return Feature(Column(name), finite)


def _nominal(sheet: Sheet, name: str, findings: list[Finding]) -> Feature | None:
    cells = [cell for cell in sheet.cells[name] if not is_missing(cell)]
    key = value_key if name in sheet.categories or name in sheet.text_columns else category_key
    spellings = merge_spellings(cells, key)
    seen = sorted(set(spellings.values()), key=lambda cell: (category_key(cell), cell))
    if len(seen) > min(_MOST_ONE_HOT, max(MOST_CATEGORIES, len(cells) / 2)) or len(seen) == len(sheet) > 5:
        return None
    declared = sheet.categories.get(name, [])
    if not declared and len(seen) == 1 and tick(seen[0]) and "" in sheet.cells[name]:
        declared = [BLANK]
    categories: dict[str, str] = {}
    for category in declared + seen:
        categories.setdefault(key(category), str(category))
    findings += spelling_findings(name, spellings)
    column = Column(name, kind="nominal", categories=tuple(categories.values()))
    return Feature(column, category_codes(sheet, name, column)[0])
