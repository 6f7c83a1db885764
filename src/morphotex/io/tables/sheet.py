"""A table as named columns of clean text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from morphotex.errors import InputError, suggest
from morphotex.io.tables.cells import Number, is_missing_number, name_key
from morphotex.io.tables.formats import frame_grid, read_grid
from morphotex.io.tables.layout import locate_table
from morphotex.io.tables.numbers import proven_decimal_marks, readings

if TYPE_CHECKING:
    import pandas as pd

_POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
_WITH_UNIT = re.compile(r"([<>]?-?[\d.,]*\d) ?([^\W\d_].*|°.*)")


class NoRowsError(InputError):
    """A table has at most its headings."""


@dataclass(frozen=True)
class Sheet:
    """A table's cells, "" where empty.

    Attributes
    ----------
    lines : list of int
        Where each row stands in the file, for messages.
    categories : dict
        The values of the columns that the file declares to be nominal.
    text_columns : set of str
        The columns that the file holds as text, beside others that it holds as numbers.
    notes : list of str
        What was skipped or assumed in finding the table.
    guess : str
        The note on the file's code page, if that was guessed.
    """

    name: str
    cells: dict[str, tuple[str, ...]]
    lines: list[int]
    categories: dict[str, list[str]]
    text_columns: set[str]
    separator: str
    notes: list[str]
    guess: str

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, column: str) -> str:
        """Return the column that a user's spelling means, whatever its case and punctuation."""
        if column in self.cells:
            return column
        matches = [name for name in self.cells if name_key(name) == name_key(column)]
        if len(matches) != 1:
            advice = suggest(column, matches or self.cells)
            raise InputError(self.with_guess(f"'{self.name}' has no column '{column}'. {advice}"))
        return matches[0]

    def subset(self, rows: Sequence[int]) -> "Sheet":
        """Keep these rows."""
        cells = {name: tuple(column[row] for row in rows) for name, column in self.cells.items()}
        return replace(self, cells=cells, lines=[self.lines[row] for row in rows])

    def with_guess(self, message: str) -> str:
        """Complete a message about a name that was not found, for which a wrong code page may be to blame."""
        return f"{message} {self.guess}".strip()

    def place(self, column: str, row: int) -> str:
        """Say where a cell is and what it holds, to open a message."""
        return f"'{self.name}', line {self.lines[row]}, column '{column}', holds '{self.cells[column][row]}'"

    def numbers(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a column as floats, NaN where there is no number, and the rows that hold other text."""
        cells = self.cells[column]
        joined = self.joined[column]
        if "_" not in joined and not ("." in joined and self._may_use_commas):
            try:
                return np.array([cell or "nan" for cell in cells], dtype=float), np.empty(0, dtype=np.intp)
            except ValueError:
                pass
        texts = _without_unit({cell for cell in set(cells) if not is_missing_number(cell)})
        read = {cell: readings(texts[cell]) for cell in _untyped(cells) if cell in texts}
        mark = "."
        if doubtful := {cell for cell, both in read.items() if both.ambiguous}:
            row = next(row for row, cell in enumerate(cells) if type(cell) is str and cell in doubtful)
            mark = self._decimal_mark(column, row, proven_decimal_marks(map(texts.__getitem__, read)))
        known = {cell: both.value(mark) for cell, both in read.items()}
        values = np.array(
            [float(cell) if type(cell) is Number else known.get(cell, np.nan) for cell in cells]
        )
        return values, np.flatnonzero(np.isnan(values) & [cell in known for cell in cells])

    @cached_property
    def joined(self) -> dict[str, str]:
        """Each column as one string, in which a character is found far faster than cell by cell."""
        return {name: "".join(cells) for name, cells in self.cells.items()}

    @cached_property
    def _may_use_commas(self) -> bool:
        with_commas = (self.cells[name] for name, text in self.joined.items() if "," in text)
        return self.separator == ";" or "," in proven_decimal_marks(_untyped(*with_commas))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return proven_decimal_marks(_untyped(*self.cells.values()))

    def _decimal_mark(self, column: str, row: int, in_column: set[str]) -> str:
        """Settle a cell such as ``1,234`` by the rest of its column, or else of the table."""
        cell = self.cells[column][row]
        if not in_column and _POINT_OR_THOUSANDS.fullmatch(cell) and not self._may_use_commas:
            return "."
        marks = in_column or self._decimal_marks
        if len(marks) != 1:
            raise InputError(
                f"{self.place(column, row)}, which may have decimals or thousands, and the other numbers do "
                "not settle which. Save numbers with no separator of thousands, and two or four decimals."
            )
        return next(iter(marks))


def _untyped(*columns: tuple[str, ...]) -> set[str]:
    return {cell for cell in chain(*columns) if type(cell) is not Number}


def _without_unit(cells: set[str]) -> dict[str, str]:
    """Map each cell to its text, less a unit that every one of them ends in."""
    parts = {}
    for cell in cells:
        if not (match := _WITH_UNIT.fullmatch(cell)) or readings(cell).point is not None:
            break
        parts[cell] = match
    else:
        if len({match[2].casefold() for match in parts.values()}) == 1:
            return {cell: match[1] for cell, match in parts.items()}
    return {cell: cell for cell in cells}


def as_table(inputs: Any) -> Any:
    """Return a table's path, or a DataFrame."""
    if isinstance(inputs, str | PathLike):
        return Path(inputs)
    import pandas as pd

    rows = [inputs] if isinstance(inputs, Mapping) else inputs
    # As floats, long identifiers in a column with a gap would lose their last digits.
    return pd.DataFrame(rows, dtype=None if isinstance(rows, pd.DataFrame | np.ndarray) else object)


def read_sheet(source: "str | PathLike[str] | pd.DataFrame", encoding: str | None = None) -> Sheet:
    """Read a table file of any supported format, or a data frame. ``encoding`` is that of a text file."""
    if isinstance(source, str | PathLike):
        name, grid = Path(source).name, read_grid(Path(source), encoding)
    else:
        name, grid = "the data frame", frame_grid(source)
    grid = locate_table(grid, name)
    if not grid.rows or not grid.header:
        raise NoRowsError(
            f"'{name}' has no rows of data. It needs a row of column names, then a row per sample."
        )
    columns = [column for column in zip_longest(grid.header, *grid.rows, fillvalue="") if any(column)]
    names = [str(column[0]) or f"column {number}" for number, column in enumerate(columns, start=1)]
    repeated, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"'{name}' has {count} columns called '{repeated}'. Give each its own name.")
    cells = {heading: column[1:] for heading, column in zip(names, columns, strict=True)}
    texts = grid.text_columns or _text_columns(cells)
    return Sheet(name, cells, grid.lines, grid.categories, texts, grid.separator, grid.notes, grid.guess)


def _text_columns(cells: dict[str, tuple[str, ...]]) -> set[str]:
    """A source that has no typed number at all, such as a CSV file, says nothing of its columns' types."""
    texts = {name for name, column in cells.items() if Number not in map(type, column)}
    return texts if len(texts) < len(cells) else set()
