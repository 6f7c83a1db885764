"""The numbers that labels stand for, and the order of grades."""

import re
from collections.abc import Collection, Iterable, Sequence

from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import match_names, name_key
from morphotex.io.tables.numbers import proven_decimal_marks, readings

#: In `grade-1` and `G.1` the dash and the point only join.
_NUMBERED = re.compile(r"([^\d<>≤≥]*?)((?:(?<!\w)[-−.,])?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)(\D*)", re.IGNORECASE)
_ROMAN = {
    name: n for n, name in enumerate(["0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"])
}
_COUNTED = re.compile(r"(\d+)[\W_]*[^\W\d_]{2}\D*")
#: A grade's stem, its numeral, and a letter or sign that subdivides it.
_GRADED = re.compile(r"(.*?)(\d+|(?<![^\W\d_])(?:i{1,3}|iv|vi{0,3}|ix|x))\s*([a-d+]?)")


def label_numbers(labels: Collection[str]) -> dict[str, float] | None:
    """Return each label's number, if they differ by nothing else, as `1,5`, `12 weeks` or `KL0` may."""
    parts = {label: _NUMBERED.fullmatch(label) for label in labels}
    numerals = {label: match[2] for label, match in parts.items() if match}
    words = {(name_key(match[1]), name_key(match[3]).removesuffix("s")) for match in parts.values() if match}
    if len(numerals) < len(parts) or len(words) > 1:
        return None
    marks, read = proven_decimal_marks(numerals.values()), {n: readings(n) for n in numerals.values()}
    if not marks and any("," in numeral for numeral in read):  # Such as 1,250 and 1,500 alone.
        return None
    return {label: read[numeral].value(max(marks, default=".")) for label, numeral in numerals.items()}


def evident_order(grades: Collection[str]) -> list[str] | None:
    """Sort grades that are numbered: `0.5`, `KL3`, `stage IIb`, `1 mild`. Words alone have no order."""
    counted = {grade: match for grade in grades if (match := _COUNTED.fullmatch(grade))}
    if numbers := label_numbers(grades):
        keys = {grade: (number, "") for grade, number in numbers.items()}
    elif len(counted) == len(grades) and _are_codes(counted.values()):
        keys = {grade: (int(match[1]), "") for grade, match in counted.items()}
    else:
        parts = {grade: _GRADED.fullmatch(grade.casefold()) for grade in grades}
        found = {grade: match for grade, match in parts.items() if match}
        if len({name_key(match[1]) for match in found.values()}) > 1:
            return None
        keys = {grade: (_ROMAN.get(m[2]) or int(m[2]), m[3]) for grade, m in found.items()}
        if len(keys) > 1 and any(m[2] == "x" for m in found.values()) and (9, "") not in keys.values():
            return None  # In most schemes, X means that no grade could be given.
    return sorted(keys, key=keys.__getitem__) if len(set(keys.values())) == len(grades) else None


def _are_codes(counted: Iterable[re.Match[str]]) -> bool:
    """Tell `0 none`, `1 mild` and `2 bad`, which count up, from amounts in several units."""
    numbers = sorted(int(match[1]) for match in counted)
    return len(numbers) > 2 and numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers)


def grade_order(grades: Collection[str], stated: Sequence[object] | None) -> list[str]:
    """Return the scale from lowest to highest, spelled as in ``grades``. ``stated`` is ``task.order``."""
    if stated is None:
        if (order := evident_order(grades)) is None:
            raise InputError(
                f"The order of the grades {abridge(sorted(grades), 12)} cannot be told from their names. "
                "List them from lowest to highest, as in 'task.order=[mild,moderate,severe]'."
            )
        return order
    scale = list(map(str, stated))
    places = match_names(grades, scale)
    if unlisted := sorted(set(grades) - places.keys()):
        raise InputError(
            f"task.order lacks the grade '{unlisted[0]}'. Add it in its place, or leave those samples out "
            "with data.omit."
        )
    if len(set(scale)) < len(scale):
        raise InputError(f"task.order names '{max(scale, key=scale.count)}' twice. List each grade once.")
    spelled = {name: grade for grade, name in places.items()}
    return [spelled.get(name, name) for name in scale]
