"""Where the table lies among a file's rows: below titles and units, above totals and footnotes."""

import re
from dataclasses import replace
from statistics import median_high

from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import is_missing, is_missing_number
from morphotex.io.tables.grid import Grid
from morphotex.io.tables.numbers import is_number

_SAMPLE_ROWS = 200
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|sd|std|stdev|min|max|count"
    r"|итого|合计|合計)\W*",
    re.IGNORECASE,
)


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


class _Body:
    """What the rows of data look like, judged from the top of the file."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows[:_SAMPLE_ROWS]
        self.filled = median_high(map(_filled, self.rows))
        lower = self.rows[len(self.rows) // 2 :][-15:]
        self.numeric = set()
        for column in range(max(map(len, lower))):
            cells = [row[column] for row in lower if column < len(row) and not is_missing_number(row[column])]
            if sum(map(is_number, cells)) > len(cells) / 2:
                self.numeric.add(column)

    def _numbers(self, row: list[str]) -> list[bool]:
        cells = (row[column] for column in self.numeric if column < len(row))
        return [is_number(cell) for cell in cells if not is_missing_number(cell)]

    def has_numbers(self, row: list[str]) -> bool:
        """Say whether a row has numbers in most of the places where the data has."""
        numbers = self._numbers(row)
        return sum(numbers) > len(numbers) / 2

    def has_words(self, row: list[str]) -> bool:
        """Say whether a row has words in most of the places where the data has numbers."""
        return bool(self._numbers(row)) and not self.has_numbers(row)

    def shares_a_value(self, row: list[str]) -> bool:
        """Say whether one of a row's words, such as a class, recurs in its column among the data."""
        words = [
            (i, cell) for i, cell in enumerate(row) if i not in self.numeric and not is_missing_number(cell)
        ]
        others = [other for other in self.rows if other != row and not self.has_words(other)]
        return any(other[i : i + 1] == [cell] for i, cell in words for other in others)

    def is_units(self, row: list[str]) -> bool:
        """Say whether a row has text, if only a dash, where the data has numbers, and nothing like data."""
        filled = [i for i in self.numeric if i < len(row) and not is_missing(row[i])]
        # A grade such as "normal", among 1, 2 and 3, comes again further down; a unit does not.
        others = [other for other in self.rows if other != row]
        unique = any(all(other[i : i + 1] != [row[i]] for other in others) for i in filled)
        return unique and not self.has_numbers(row) and not self.shares_a_value(row)

    def is_wide(self, row: list[str]) -> bool:
        """Say whether a row spans the table, unlike a title or ``Exported:, 3 May``."""
        cells = [cell for cell in row if cell]
        if len(cells) <= 2 and cells[0].endswith(":") and not cells[-1].endswith(":"):
            return False
        unnamed_index = len(cells) > 1 and not row[0]
        return len(cells) + unnamed_index >= self.filled


def _find_header(body: _Body) -> tuple[int, bool]:
    """Return the first row of the table, and whether it holds names."""
    rows = body.rows
    wide = [index for index, row in enumerate(rows) if body.is_wide(row)] or [0]
    data = next((index for index in wide if body.has_numbers(rows[index])), len(rows))
    worded = [
        i for i, row in enumerate(rows[:data]) if body.has_words(row) and _filled(row) > body.filled / 2
    ]
    if worded:
        # Names all differ, unlike the units below them and the headings of groups of columns above.
        return max(worded, key=lambda index: len(set(rows[index]) - {""})), True
    first = rows[wide[0]]
    if all(is_number(cell) or is_missing(cell) for cell in first):
        # Numbers are names only as pandas writes them: 0, 1, 2, after the unnamed index if there is one.
        names = first if first[0] else first[1:]
        return wide[0], len(names) > 2 and names == list(map(str, range(len(names))))
    return wide[0], not body.shares_a_value(first)


def _is_footer(row: list[str], body: _Body) -> bool:
    first = next(cell for cell in row if cell)
    if _SUMMARY.fullmatch(first):
        return not body.shares_a_value(row)
    return _filled(row) == 1 < body.filled and not is_number(first) and (" " in first or first == "```")


def locate_table(grid: Grid, name: str) -> Grid:
    """Return the grid with its header found, and only rows of data left."""
    if grid.header is not None or not grid.rows:
        return grid
    body = _Body(grid.rows)
    top, named = _find_header(body)
    header = grid.rows[top] if named else [""] * len(grid.rows[top])
    start, stop = top + named, len(grid.rows)
    while start < stop and body.is_units(grid.rows[start]):
        start += 1
    while start < stop and _is_footer(grid.rows[stop - 1], body):
        stop -= 1
    # Files that were joined end to end repeat their header.
    kept = [index for index in range(start, stop) if grid.rows[index] != header]
    notes = list(grid.notes)
    if skipped := sorted(set(range(len(grid.rows))) - {top, *kept}):
        lines = abridge(
            f"line {grid.lines[index]} ('{next(filter(None, grid.rows[index]))[:40]}')" for index in skipped
        )
        notes.append(f"Not read as data, being a title, units, a total or a note: {lines}.")
    if not named:
        notes.append("The first row holds data, not names, so the columns are called 'column 1' and so on.")
    table = replace(grid, rows=[grid.rows[i] for i in kept], lines=[grid.lines[i] for i in kept], notes=notes)
    table.header = _fit_header(header, table, name)
    return table


def _fit_header(header: list[str], table: Grid, name: str) -> list[str]:
    """Make sure that every cell of a text file lies under the name that was meant for it."""
    long = [index for index, row in enumerate(table.rows) if any(row[len(header) :])]
    if long and {len(row) for row in table.rows} == {len(header) + 1}:
        names = {row[0] for row in table.rows}
        # R writes no heading above its row names.
        if len(names) == len(table.rows) and table.separator != ",":
            return ["", *header]
    if long:
        raise InputError(
            f"'{name}', line {table.lines[long[0]]}, has {len(table.rows[long[0]])} cells, but the header "
            f"has {len(header)}. Put quotation marks round any value that holds {table.separator!r}, or name "
            "every column."
        )
    width = max((index + 1 for index, cell in enumerate(header) if cell), default=len(header))
    if short := [line for line, row in zip(table.lines, table.rows, strict=True) if len(row) < width]:
        table.notes.append(
            f"Fewer cells than the header, so the last are read as missing: line {abridge(short)}."
        )
    return header
