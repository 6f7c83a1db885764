"""Label tables with a column for each class, and a 1 or a tick in one of them."""

from collections.abc import Sequence

import numpy as np

from morphotex.errors import InputError
from morphotex.io.tables.cells import is_missing_number, name_key, tick
from morphotex.io.tables.sheet import Sheet

#: Adjacent columns may be the classes if this share of the rows has one tick among them.
_MOSTLY = 0.8
_MOST_CLASSES = 100


def stated_columns(sheet: Sheet, stated: str) -> list[str]:
    """Return the column that --label names, or the several that it lists with commas."""
    is_one = name_key(stated) in map(name_key, sheet.cells)
    return list(
        dict.fromkeys(sheet.find(name.strip()) for name in ([stated] if is_one else stated.split(",")))
    )


def are_classes(sheet: Sheet, columns: Sequence[str]) -> bool:
    """Say whether every row has exactly one tick among several columns."""
    return len(columns) > 1 and bool((_ticks(sheet, columns).sum(axis=1) == 1).all())


def likely_classes(sheet: Sheet, among: list[str]) -> list[str]:
    """Return the adjacent columns in which most rows have one tick. They could as well be sexes or sites."""
    ticks, best = _ticks(sheet, among), (0.0, 0, 0)
    for start in range(len(among)):
        shares = (ticks[:, start : start + _MOST_CLASSES].cumsum(axis=1) == 1).mean(axis=0)
        for length, share in enumerate(shares[1:].tolist(), start=2):
            best = max(best, (share, length, -start))
    share, length, start = best
    return among[-start : length - start] if share >= _MOSTLY else []


def classes(sheet: Sheet, columns: Sequence[str]) -> list[str]:
    """Return the column that each row ticks, or "" where it ticks none."""
    ticks = _ticks(sheet, columns)
    for row, column in np.argwhere(np.isnan(ticks))[:1]:
        raise InputError(
            f"{sheet.place(columns[column], row)}. Mark a class with X or 1, and else with nothing."
        )
    for row in np.flatnonzero(ticks.sum(axis=1) > 1)[:1]:
        first, second = (columns[column] for column in np.flatnonzero(ticks[row])[:2])
        raise InputError(
            f"'{sheet.name}', line {sheet.lines[row]}, marks both '{first}' and '{second}', but an image has "
            "one class. Mark one of them."
        )
    return [columns[row.argmax()] if row.any() else "" for row in ticks]


def _ticks(sheet: Sheet, columns: Sequence[str]) -> np.ndarray:
    """Return 1, 0, or NaN for a cell that is neither, as (rows, columns)."""
    ticks = np.empty((len(sheet), len(columns)))
    for index, cells in enumerate(sheet.cells[name] for name in columns):
        meaning = {cell: 0 if is_missing_number(cell) else tick(cell) for cell in set(cells)}
        ticks[:, index] = np.array([meaning[cell] for cell in cells], dtype=float)
    return ticks
