"""The names that people give the parts of a split, as folders and in tables."""

import re

_FILLER = r"(?:seg|x|data|dataset|set|split|images?|imgs?|external|internal|[\d\W_])*"
_PART = re.compile(
    rf"{_FILLER}(?:(?P<train>train(?:ing)?)|(?P<valid>val|valid|validation|dev|eval)"
    rf"|(?P<test>test(?:ing)?(?:[\W_]?(?-i:[AB]))?|h[oe]ld[\W_]?out)){_FILLER}",
    re.IGNORECASE,
)


def part_name(text: str) -> str:
    """Return "train", "valid" or "test" for the ways in which people write them, and otherwise ""."""
    match = _PART.fullmatch(text) if len(text) <= 40 else None
    return str(match.lastgroup) if match else ""
