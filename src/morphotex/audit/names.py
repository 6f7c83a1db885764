"""The parts of a name that could stand for a patient, as patterns for ``--group-pattern``."""

import re
from collections.abc import Iterator
from functools import lru_cache

from morphotex.audit.site_words import names_site
from morphotex.io.tables.cells import name_words

_MOST_WORDS = 6
_PERSON = re.compile(
    r"(.*[\W_])?(patient|pat|pt|subject|subj|sub|participant|donor|animal|mouse)[\W_]*(id)?[\W_]*\d+",
    re.IGNORECASE,
)
_SETTING = re.compile(
    "age|class|grade|stage|type|label|score|level|view|side|scale|zoom|mag|magnification|dose|channel"
)
#: The last word of a part, before any number or letter that counts it.
_LAST_WORD = re.compile(r"([^\W\d_]+?)[\W_]*(\d+|(?<=[a-z\W_])[A-Z])?$")


def patterns(names: list[str], *, files: bool) -> Iterator[str]:
    """Yield patterns for a name's first words, with and without its folder, and for each later word."""
    stems = [name.rpartition("/")[2].rpartition(".")[0] if files else name for name in names]
    marks = "_" + "".join(mark for mark in " .,;:#()-" if any(mark in stem for stem in stems))
    word, gap = f"[^/{marks}]+", f"[{marks}]+"
    most = min(_MOST_WORDS, max(len(re.findall(word, stem)) for stem in stems))
    # A file's suffix is no part of a patient's name.
    rest = r"[^/]*\.\w+$" if files and all(stems) else "[^/]*$"
    starts = [word, r"[^/\d]*\d+", r"[^/\d]*\d+[^/\d]+\d+", r"[^/]*\d{8}[_-]\d{4}(?=\d\d)"]
    starts += [f"{word}(?:{gap}{word}){{{number}}}" for number in range(1, most - 1)]
    starts += [f"[^/]*[^/{marks}](?={gap}{word}{rest})"]
    yield from (f"(?:^|/)({start}){rest}" for start in starts)
    yield from (f"(?:^|/)(?:{word}{gap}){{{number}}}({word}){rest}" for number in range(1, most))
    yield from (rf"(?:^|/)(?:[^/\d]*\d+(?!\d)){{{number}}}[^/\d]*?([^\W\d_]*\d+){rest}" for number in (1, 2))
    if any("/" in name for name in names):
        yield "^(.*)/"
        # Patients may be numbered afresh in each folder.
        yield from (f"^(.*/{start}){rest}" for start in starts)


def captures(names: list[str], pattern: str) -> list[str]:
    """Return what a pattern finds in each name, or ""."""
    return [match[1] if match else "" for match in map(re.compile(pattern).search, names)]


def name_people(parts: set[str]) -> bool:
    """Say whether parts of names are spelled as patients are, such as ``pt3`` or ``subject_07``."""
    return len(parts) > 1 and all(map(_PERSON.fullmatch, parts))


def name_settings(parts: set[str]) -> bool:
    """Say whether parts of names end in how or where a sample was taken, such as ``site2`` or ``40X``."""
    if all(re.search(r"(^|[\W_])\d+[xX]$", part) for part in parts):
        return True
    words = (match[1].casefold() for match in map(_LAST_WORD.search, parts) if match)
    return 2 * sum(map(_is_setting, words)) > len(parts)


def heads_setting(column: str) -> bool:
    """Say the same of a column's heading."""
    words = [word for word in name_words(column) if word not in ("id", "code", "name")]
    return bool(words) and _is_setting(words[-1])


@lru_cache(1000)
def _is_setting(word: str) -> bool:
    return bool(_SETTING.fullmatch(word)) or names_site(word, ())
