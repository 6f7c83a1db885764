"""The text of one cell: tidied, compared with others, and told from a missing value."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np

_MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "<na>", "nat", "null", "\\n", "#n/a", "#div/0!", "#value!"}
_MISSING |= {"#ref!", "#name?", "#num!", "#null!"}
# Among numbers these mean "not measured". Among words they are answers: a rash may be "none", a test "-".
_NO_NUMBER = {"-", "--", "–", "—", ".", "none", "missing", "unknown", "nd", "n.d.", "not done", "#####"}
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u00ad\u200b\u200e\u200f\ufeff]")
_DECIMAL = re.compile(r"[+-]?\d+([.,]\d+(e[+-]\d\d)?)?")
#: What programs make of a whole number or a float. A point and three zeros may stand for thousands.
_REWRITTEN = re.compile(r"[+-]?((0|[1-9]\d*)([.,](0|00|0{4,}|\d+e[+-]\d\d))?|0[.,]000)")
_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1"), 1) | dict.fromkeys(("false", "no", "n", "f", "0"), 0)


class Number(str):
    """A cell that its source holds as a number. `float` gives it back exactly, so it is never guessed at."""

    __slots__ = ()


def tidy(text: str) -> str:
    """Drop invisible characters and stray white space, and compose accents."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def tidy_row(cells: list[str]) -> list[str]:
    """Tidy each cell. Most rows need nothing, which is far quicker to see in one string."""
    text = "".join(cells)
    return cells if text.isascii() and text.isprintable() and " " not in text else list(map(tidy, cells))


def as_text(value: object) -> str:
    """Return the cell for a typed value, from a workbook or a data frame."""
    if isinstance(value, float | int | Decimal | np.floating | np.integer) and not isinstance(value, bool):
        return Number(str(value).removesuffix(".0")) if value == value else ""
    if isinstance(value, timedelta):
        return as_text(value.total_seconds())
    if isinstance(value, bytes):
        return tidy(value.decode(errors="backslashreplace"))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else tidy(str(value))


def is_missing(cell: str) -> bool:
    """Say whether a cell is empty or holds a mark for a missing value."""
    return cell.casefold() in _MISSING


def is_missing_number(cell: str) -> bool:
    """Say whether a cell stands for a missing value when its neighbours are numbers."""
    return is_missing(cell) or cell.casefold() in _NO_NUMBER


def value_key(cell: str) -> str:
    """Return what the spellings of one name share: ``Not CKD.`` and ``notckd``, ``1.0`` and ``1``.

    Names are text, so ``1.1`` is not ``1.10``, and ``1`` is neither ``01`` nor ``1,000``.
    """
    key = "".join(unicodedata.normalize("NFKC", cell).casefold().split())
    if _DECIMAL.fullmatch(key):
        return _shortest(key) if _REWRITTEN.fullmatch(key) else key.replace(",", ".")
    return key.rstrip(".") or key


def category_key(cell: str) -> str:
    """Do the same for the values of a feature, among which ``1.5`` is ``1.50``."""
    key = value_key(cell)
    return _shortest(key) if _DECIMAL.fullmatch(key) else key


def _shortest(number: str) -> str:
    text = f"{Decimal(number.replace(',', '.')):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def truth(cell: str) -> int | None:
    """Return 1 for ``True``, ``yes`` or ``1``, 0 for their opposites, and None for anything else."""
    return _TRUTHS.get(category_key(cell))


def tick(cell: str) -> int | None:
    """Do the same for a box that is ticked or left empty."""
    return 1 if category_key(cell) in ("x", "✓", "✔", "+") else truth(cell) if cell else 0


def merge_spellings(cells: Iterable[str], key: Callable[[str], str] = value_key) -> dict[str, str]:
    """Map each spelling to the commonest of those that differ from it only in case, spaces or a full stop."""
    counts = Counter(cells)
    commonest: dict[str, str] = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        commonest.setdefault(key(cell), cell)
    return {cell: commonest[key(cell)] for cell in counts}


def match_names(given: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Map names to the ``known`` ones that they mean, leaving out those that mean none.

    Spreadsheets turn ``01`` into ``1``, so the two meet when neither side has another spelling of the number.
    """
    names = set(given)
    matched = {name: name for name in names.intersection(known)}
    for key in (value_key, category_key):
        meanings: dict[str, dict[str, str]] = defaultdict(dict)
        spellings = defaultdict(set)
        for name in sorted(known):
            meanings[key(name)].setdefault(value_key(name), name)
        for name in names:
            spellings[key(name)].add(value_key(name))
        for name in names - matched.keys():
            if len(meanings[key(name)]) == len(spellings[key(name)]) == 1:
                (matched[name],) = meanings[key(name)].values()
    return matched


def name_words(name: str) -> list[str]:
    """Split a column's name into lower-case words: ``PatientID`` and ``patient_id`` give the same two."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+|[%#+]", spaced.casefold())


def name_key(name: str) -> str:
    """Return what the spellings of one column's name share."""
    return "".join(name_words(name))
