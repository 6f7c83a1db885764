"""A file's rows of text, before anything is known of their meaning."""

from dataclasses import dataclass, field

from morphotex.errors import InputError

MAX_CELLS = 20_000_000


@dataclass
class Grid:
    """The rows that hold anything, with the line on which each stands.

    Attributes
    ----------
    header : list of str or None
        The names of the columns, in formats that state them apart from the rows.
    categories : dict
        The values of the columns that the file declares to be nominal.
    text_columns : set of str
        The columns that the file declares to be text.
    separator, guess : str
        What parts the cells of a text file, and the note on its code page if that was guessed.
    """

    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    header: list[str] | None = None
    categories: dict[str, list[str]] = field(default_factory=dict)
    text_columns: set[str] = field(default_factory=set)
    separator: str = ""
    guess: str = ""
    notes: list[str] = field(default_factory=list)

    def add(self, line: int, cells: list[str]) -> None:
        """Keep a row, unless it is empty."""
        if any(cells):
            self.rows.append(cells)
            self.lines.append(line)


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table that would not fit in a laptop's memory."""
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"'{name}' has {rows:,} rows of {columns:,} cells; the limit is {MAX_CELLS:,} cells. "
            "Keep fewer rows or columns."
        )
