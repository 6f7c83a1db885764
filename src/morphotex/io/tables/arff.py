"""Weka's ARFF. SciPy's reader stops at text attributes, and at the stray tabs and commas of real files."""

import csv
import re

from morphotex.errors import InputError
from morphotex.io.tables.cells import tidy
from morphotex.io.tables.grid import Grid, check_size

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.+)""", re.IGNORECASE)


def _split(line: str) -> list[str]:
    quote = re.search("['\"]", line)
    reader = csv.reader(
        [line],
        delimiter="," if "," in line else " ",
        quotechar=quote[0] if quote else "'",
        escapechar="\\",
        skipinitialspace=True,
    )
    return [tidy(cell) for cell in next(reader)]


def read_arff(text: str, name: str) -> Grid:
    """Read the declarations and the rows."""
    lines = [(number, tidy(line)) for number, line in enumerate(text.splitlines(), start=1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("%")]
    start = next((index for index, (_, line) in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise InputError(f"'{name}' has no @data line, so it is not ARFF. If it is CSV, name it .csv.")
    header: list[str] = []
    grid = Grid(header=header, separator=",")
    for _, line in lines[:start]:
        if declared := _ATTRIBUTE.match(line):
            header.append(declared[1].strip("'\""))
            if values := re.match(r"\{(.+)\}", declared[2]):
                grid.categories[header[-1]] = _split(values[1].strip())
    check_size(name, len(lines) - start, len(header))
    for number, line in lines[start + 1 :]:
        if line.startswith("{"):
            raise InputError(f"'{name}', line {number}, is sparse ARFF. Save it as plain ARFF or as CSV.")
        cells = _split(line)
        if len(cells) > len(header):
            # ARFF writes a missing value as "?", so an empty cell is only a comma too many.
            cells = [cell for cell in cells if cell]
        if len(cells) != len(header):
            raise InputError(
                f"'{name}', line {number}, has {len(cells)} values for {len(header)} attributes. "
                "Give one value for each, with ? for a missing one."
            )
        grid.add(number, cells)
    return grid
