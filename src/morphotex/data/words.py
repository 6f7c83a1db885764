"""File names as runs of words. A word ends at a separator, where digits meet letters, or before a capital."""

import re
import unicodedata

WORD = re.compile(r"\d+|[^\W\d_](?:(?!(?<=[a-z])[A-Z])[^\W\d_])*")
_TOKEN = re.compile(rf"{WORD.pattern}|.", re.DOTALL)
_PADDING = re.compile(r"(?<!\d)0+(?=\d)")


def any_case(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def unpadded(name: str) -> str:
    """Forget the letter case, and the zeros that numbers start with."""
    return _PADDING.sub("", any_case(name))


def tokens(name: str) -> list[str]:
    """Return a name's words, and each character between them."""
    return _TOKEN.findall(unicodedata.normalize("NFC", name))


def some_words(name: str, chosen: slice) -> str | None:
    """Return the part of a name that holds the ``chosen`` words. An open end of the slice is the name's."""
    name = unicodedata.normalize("NFC", name)
    if not (words := list(WORD.finditer(name))[chosen]):
        return None
    return name[0 if chosen.start is None else words[0].start() : chosen.stop and words[-1].end()]
