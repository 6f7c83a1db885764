"""Numbers as they are typed: decimal points or commas, thousands, percentages, limits of detection."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_EXPONENT = r"(e[+-]?\d+)?"
_WITH_POINT = re.compile(rf"[+-]?(([1-9]\d{{0,2}}(,\d{{3}})+|\d+)(\.\d*)?|\.\d+){_EXPONENT}|[+-]?inf(inity)?")
_WITH_COMMA = re.compile(rf"[+-]?(([1-9]\d{{0,2}}(\.\d{{3}})+|\d+)(,\d*)?|,\d+){_EXPONENT}")
_THOUSANDS_GAP = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
LIMIT_SIGNS = "<>≤≥"


class Readings(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; None where that cannot be."""

    point: float | None
    comma: float | None

    @property
    def mark(self) -> str:
        """The decimal mark that the cell proves, or ""."""
        if (self.point is None) == (self.comma is None):
            return ""
        return "." if self.comma is None else ","

    @property
    def ambiguous(self) -> bool:
        return self.point is not None and self.comma is not None and self.point != self.comma

    def value(self, mark: str) -> float:
        """Return the only reading, or else the one for ``mark``; NaN if the cell is no number."""
        chosen = self.comma if (self.mark or mark) == "," else self.point
        return math.nan if chosen is None else chosen


def readings(cell: str) -> Readings:
    """Read a cell both ways. ``12%`` is 0.12, as in a spreadsheet, and ``<0.5`` is 0.5."""
    text = unicodedata.normalize("NFKC", cell).casefold().replace("−", "-").replace("∞", "inf")
    if text[:1] in LIMIT_SIGNS:
        text = text[1:].lstrip("= ")
    scale = 100 if text.endswith("%") else 1
    text = _THOUSANDS_GAP.sub("", text.removesuffix("%").rstrip())
    return Readings(
        float(text.replace(",", "")) / scale if _WITH_POINT.fullmatch(text) else None,
        float(text.replace(".", "").replace(",", ".")) / scale if _WITH_COMMA.fullmatch(text) else None,
    )


def is_number(cell: str) -> bool:
    """Say whether a cell can be read as a number."""
    return readings(cell) != (None, None)


def proven_decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that some cell proves: ``1,5`` proves the comma, ``1,500`` nothing."""
    return {readings(cell).mark for cell in set(cells) if "," in cell or "." in cell} & {".", ","}
