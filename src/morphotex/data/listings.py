"""Look files up by name or by wildcard, reading each folder once and never searching through one."""

import os
import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from morphotex.data.words import any_case, tokens, unpadded
from morphotex.io.folders import is_clutter

#: Stands for any whole words. Unlike ``*``, it cannot be part of a real name.
WILDCARD = "\0"
_NUMBERED = re.compile(r"(?<=[a-z])[_-]?\d{1,2}(?=\.\w+$)")


class Listing:
    """The names of the files, or of the subfolders, in some folders. Letter case never matters."""

    def __init__(self, homes: Mapping[str, Sequence[str]]) -> None:
        self._homes = homes
        self._names = sorted(homes)

    def paths(self, names: Iterable[str]) -> list[str]:
        """Return the path of these names in each folder that has them."""
        return [posixpath.join(folder, name) for name in names for folder in self._homes[name]]

    def matching(self, pattern: str) -> list[str]:
        """Return the name that is meant, if any; or all that a pattern with one `WILDCARD` fits."""
        before, wild, after = pattern.partition(WILDCARD)
        if not wild:
            found = self._by_case.get(any_case(pattern), [])
            return [pattern] if pattern in found else found[:1]
        start, end = _key(before), _key(after)[::-1]
        forwards, backwards = self._in_order
        spans = (forwards, _starting(forwards, start)), (backwards, _starting(backwards, end))
        entries, span = min(spans, key=lambda each: len(each[1]))
        return sorted(
            name
            for _, key, name in entries[span.start : span.stop]
            if key[: len(start)] == start and key[len(start) :][::-1][: len(end)] == end
        )

    def padded_otherwise(self, name: str) -> list[str]:
        """Return `7.png` for `007.png`, unless `07.png` is there too."""
        found = self._by_number.get(unpadded(name), [])
        return found if len(found) == 1 else []

    def numbered_after(self, name: str) -> list[str]:
        """Return `a_1.png` and `a_2.png` for `a.png`."""
        return [
            other for other in self._by_series.get(any_case(name), []) if any_case(other) != any_case(name)
        ]

    @cached_property
    def _by_case(self) -> dict[str, list[str]]:
        return self._index(any_case)

    @cached_property
    def _by_number(self) -> dict[str, list[str]]:
        return self._index(unpadded)

    @cached_property
    def _by_series(self) -> dict[str, list[str]]:
        return self._index(lambda name: _NUMBERED.sub("", any_case(name)))

    def _index(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self._names:
            index[key(name)].append(name)
        return index

    @cached_property
    def _in_order(self) -> list[list[tuple[list[str], list[str], str]]]:
        """Return the names sorted by their first words, and by their last."""
        keyed = [(_key(name), name) for name in self._names]
        return [sorted((key[::step], key, name) for key, name in keyed) for step in (1, -1)]


def _key(name: str) -> list[str]:
    return [token.casefold() for token in tokens(name)]


def _starting(entries: Sequence[tuple[list[str], list[str], str]], start: list[str]) -> range:
    return range(bisect_left(entries, (start,)), bisect_left(entries, ([*start, "\U0010ffff"],)))


class Listings:
    """The folders that POSIX paths lead to from ``root``."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listed = cache(self._list)

    def files(self, pattern: str) -> Listing:
        """Return the files of the folders that a path fits. It may have a `WILDCARD` in each name."""
        return self._listed(pattern)[0]

    def _list(self, pattern: str) -> tuple[Listing, Listing]:
        files: dict[str, list[str]] = defaultdict(list)
        subfolders: dict[str, list[str]] = defaultdict(list)
        for folder in self._folders(pattern):
            with suppress(OSError), os.scandir(self.root / folder) as entries:
                for entry in entries:
                    (subfolders if entry.is_dir() else files)[entry.name].append(folder)
        return Listing(files), Listing(subfolders)

    def _folders(self, pattern: str) -> list[str]:
        parent, name = posixpath.split(pattern)
        if not name or (WILDCARD not in pattern and os.path.isdir(self.root / pattern)):  # noqa: PTH112
            return [pattern]
        listing = self._listed(parent)[1]
        return listing.paths(
            each for each in listing.matching(name) if WILDCARD not in name or not is_clutter(each, True)
        )
