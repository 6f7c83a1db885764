"""Each file format to a grid of text."""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morphotex.errors import InputError, abridge
from morphotex.io.tables.arff import read_arff
from morphotex.io.tables.cells import as_text, tidy_row
from morphotex.io.tables.grid import Grid, check_size
from morphotex.io.text import decode_text, guess_note

if TYPE_CHECKING:
    import pandas as pd

_WORKBOOKS = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
_PARQUET = frozenset({".parquet", ".pq"})
TEXT_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".data", ".arff"})
TABLE_SUFFIXES = _WORKBOOKS | _PARQUET | TEXT_SUFFIXES
MAX_BYTES = 500_000_000


def read_grid(path: Path, encoding: str | None = None) -> Grid:
    """Read a file in the format that its suffix names; an unknown suffix means delimited text."""
    try:
        size = path.stat().st_size
        if not size:
            raise InputError(f"'{path.name}' is empty. Export the table again.")
        if size > MAX_BYTES:
            raise InputError(
                f"'{path.name}' holds {size / 1e6:,.0f} MB; the limit for a table is "
                f"{MAX_BYTES / 1e6:.0f} MB. Keep fewer rows or columns."
            )
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"The table '{path}' cannot be opened: {error.strerror}. Check the path.") from None
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return _read_workbook(data, path.name)
    if suffix in _PARQUET:
        return _read_parquet(data, path.name)
    text, guess = decode_text(data, path.name, encoding)
    grid = (read_arff if suffix == ".arff" else _read_delimited)(text, path.name)
    if guess:
        grid.guess = guess_note(path.name, guess)
        grid.notes.append(grid.guess)
    return grid


def _reader(text: str, separator: str, *, strict: bool) -> Any:
    return csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict
    )


def _find_separator(text: str) -> tuple[str, int]:
    """Return the separator that gives the most rows of one width, and that width.

    `csv.Sniffer` is misled by titles and by decimal commas.
    """
    found: list[tuple[int, str, int]] = []
    for separator in "\t;|, ":
        rows = islice(_reader(text[:1_000_000], separator, strict=False), 200)
        try:
            widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
        except csv.Error:
            continue
        width, agreeing = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        # Spaces also part words, so they count only if they part every row and nothing else does.
        if width > 1 and (separator != " " or not (found or widths[1])):
            found.append((agreeing, separator, width))
    return max(found, key=lambda option: option[0], default=(0, ",", 1))[1:]


def _read_delimited(text: str, name: str) -> Grid:
    separator, width = _find_separator(text)
    check_size(name, max(text.count("\n"), text.count("\r")), width)
    grid = Grid(separator=separator)
    reader = _reader(text, separator, strict=True)
    line = 1
    try:
        for row in reader:
            grid.add(line, tidy_row(row))
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"'{name}', line {line}, has a quotation mark that does not close at the end of its cell. "
            "Close it or remove it."
        ) from None
    return grid


def _read_workbook(data: bytes, name: str) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    shows_merges = not name.lower().endswith(".ods")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(entry.name, load_merged_cells=shows_merges)
            for entry in book.sheets_metadata
            if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError as error:
        raise InputError(
            f"'{name}' cannot be read as a workbook ({error}). Save it again as .xlsx, with no password."
        ) from None
    sheets = [sheet for sheet in sheets if sheet.height]
    grid = Grid()
    if not sheets:
        return grid
    largest, *others = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
    check_size(name, largest.height, largest.width)
    if rivals := [sheet for sheet in others if sheet.width >= largest.width > 2 and sheet.height > 5]:
        names = abridge(sheet.name for sheet in [largest, *rivals])
        raise InputError(
            f"'{name}' has several sheets that could be the table: {names}. "
            "Put all the rows on one sheet, or hide the other sheets."
        )
    if others:
        grid.notes.append(f"Read sheet '{largest.name}', the largest, not {abridge(s.name for s in others)}.")
    rows = [list(map(as_text, row)) for row in largest.to_python(skip_empty_area=False)]
    # A cell merged downwards, such as a patient's number beside several visits, belongs to each of its rows.
    for (top, left), (bottom, _) in (shows_merges and largest.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    for line, row in enumerate(rows, start=1):
        grid.add(line, row)
    return grid


def _read_parquet(data: bytes, name: str) -> Grid:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        return frame_grid(file.read().to_pandas(integer_object_nulls=True))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"'{name}' cannot be read as Parquet ({error}). Export it again.") from None


def frame_grid(frame: "pd.DataFrame") -> Grid:
    """Return a data frame's cells, with its index if that has a name. Rows of missing values are kept."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if all(dtype.name == "object" for dtype in frame.dtypes):  # For a few rows, this is far quicker.
        rows = [list(map(as_text, row)) for row in frame.to_numpy(na_value=None).tolist()]
    else:
        rows = list(map(list, zip(*(_column_cells(column) for _, column in frame.items()), strict=True)))
    grid = Grid(rows, list(range(1, len(rows) + 1)), header=list(map(as_text, frame.columns)))
    for name, dtype in frame.dtypes.items():
        if dtype.name == "category":
            grid.categories[as_text(name)] = _column_cells(dtype.categories.to_series())
    return grid


def _column_cells(column: "pd.Series") -> list[str]:
    # As a Python float, a float32 of 1.02 would be 1.0199999809265137, and so another category.
    is_float = getattr(column.dtype, "categories", column).dtype.kind == "f"
    values = column.to_numpy() if is_float else column.astype(object)
    return ["" if absent else as_text(value) for value, absent in zip(values, column.isna(), strict=True)]
