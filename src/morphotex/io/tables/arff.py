"""Weka's ARFF. SciPy's reader stops at text attributes, sparse rows and the stray commas of real files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import as_text, tidy
from morphotex.io.tables.grid import Grid, check_size

_QUOTED = r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\""""
#: A quotation mark opens a value only at its start, so that an unquoted Crohn's is one word.
_TOKEN = re.compile(rf"""{_QUOTED}|[^\s,{{}}%'"][^\s,{{}}%]*|%.*|\S""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_NUMERIC = ("numeric", "real", "integer")


class _Attribute(NamedTuple):
    name: str
    kind: str
    categories: list[str]

    @property
    def default(self) -> str:
        """The value that a sparse row leaves out."""
        return "0" if self.kind in _NUMERIC else next(iter(self.categories), "")

    def cell(self, text: str) -> str:
        """A declared number has a decimal point and no separator of thousands, whatever the other cells."""
        is_decimal = (
            self.kind in _NUMERIC and "." in text and text.replace(".", "", 1).lstrip("+-").isdecimal()
        )
        return as_text(float(text)) if is_decimal else text


def read_arff(text: str, name: str) -> Grid:
    """Read the declarations and the rows, plain or sparse."""
    lines = _token_lines(text, name)
    attributes = []
    for _, tokens in lines:
        if tokens[0].lower() == "@data":
            break
        if tokens[0].lower() == "@attribute":
            attributes.append(_attribute(tokens, name))
    else:
        raise InputError(f"'{name}' has no @data line, so it is not ARFF. If it is CSV, name it .csv.")
    check_size(name, max(text.count("\n"), text.count("\r")) - len(attributes), len(attributes))
    grid = Grid(header=[each.name for each in attributes], separator=",")
    grid.categories = {each.name: each.categories for each in attributes if each.categories}
    grid.text_columns = {each.name for each in attributes if each.kind == "string"}
    weights = {}
    for number, tokens in lines:
        place = f"'{name}', line {number},"
        tokens, weights[number] = _without_weight(tokens, place)
        cells = (_sparse_row if tokens[0] == "{" else _plain_row)(tokens, attributes, place)
        if weights[number]:
            grid.add(number, [each.cell(cell) for each, cell in zip(attributes, cells, strict=True)])
    if weightless := [number for number, weight in weights.items() if not weight]:
        grid.notes.append(f"Not read as data, having a weight of 0: line {abridge(weightless)}.")
    if len(set(weights.values()) - {0}) > 1:
        grid.notes.append("The rows have weights, which are not used: each row counts once.")
    return grid


def _token_lines(text: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the tokens of each line that holds more than a comment."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            del tokens[-1]
        if "'" in tokens or '"' in tokens:
            raise InputError(
                f"'{name}', line {number}, has a quotation mark that does not close. Close it, or put a "
                "backslash before it."
            )
        if tokens:
            yield number, tokens


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) > 1:
        return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))
    return " " if code in "nrt" else code


def _value(token: str) -> str:
    return tidy(_ESCAPE.sub(_unescaped, token[1:-1]) if token[0] in "'\"" else token)


def _split(tokens: list[str]) -> list[list[str]]:
    """Return the tokens between each two commas."""
    cells: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            cells.append([])
        else:
            cells[-1].append(token)
    return cells


def _values(tokens: list[str]) -> list[str]:
    """Spaces part values only where no comma does."""
    cells = _split(tokens) if "," in tokens else [[token] for token in tokens]
    return [" ".join(map(_value, cell)) for cell in cells]


def _attribute(tokens: list[str], name: str) -> _Attribute:
    kind = tokens[2].lower() if len(tokens) > 2 else ""
    if kind in ("", "relational") or (kind == "{" and "}" not in tokens):
        raise InputError(
            f"'{name}' declares '{' '.join(tokens)[:60]}', which is not a column. An attribute must be "
            "numeric, string, date, or a list of values in braces, quoted if they hold a %."
        )
    categories = _values(tokens[3 : tokens.index("}")]) if kind == "{" else []
    return _Attribute(_value(tokens[1]), kind, list(filter(None, categories)))


def _without_weight(tokens: list[str], place: str) -> tuple[list[str], float]:
    if len(tokens) < 4 or tokens[-3::2] != ["{", "}"]:
        return tokens, 1
    try:
        return tokens[: -4 if tokens[-4] == "," and len(tokens) > 4 else -3], float(tokens[-2])
    except ValueError:
        raise InputError(f"{place} has the weight '{tokens[-2]}'. Give a number, or remove it.") from None


def _plain_row(tokens: list[str], attributes: list[_Attribute], place: str) -> list[str]:
    cells = _values(tokens)
    if len(cells) > len(attributes):
        # ARFF writes a missing value as "?", so an empty cell is only a comma too many.
        cells = [cell for cell in cells if cell]
    if len(cells) != len(attributes):
        raise InputError(
            f"{place} has {len(cells)} values for {len(attributes)} attributes. Give one value for each, "
            "with ? for a missing one. A % starts a comment, unless it is quoted."
        )
    return cells


def _sparse_row(tokens: list[str], attributes: list[_Attribute], place: str) -> list[str]:
    cells = [each.default for each in attributes]
    for index, *value in filter(None, _split(tokens[1:-1])):
        if not (index.isdecimal() and int(index) < len(cells) and value and tokens[-1] == "}"):
            raise InputError(
                f"{place} is not a sparse row. Between braces, give each attribute's number, from 0 to "
                f"{len(cells) - 1}, a space and its value."
            )
        cells[int(index)] = " ".join(map(_value, value))
    return cells
