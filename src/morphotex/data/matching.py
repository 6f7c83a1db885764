"""Which file each row of a table names. Whole names are compared, never parts of them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache, cached_property, partial

from morphotex.io.folders import IMAGE_SUFFIXES, split_name
from morphotex.io.tables.cells import tidy

_NUMBER = re.compile(r"\d{1,40}(?:[.,]0+)?|\d(?:\.\d{1,20})?e\+\d\d")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,' ]\d{3})+(?:\.0+)?")


def _exact(name: str) -> str:
    return name


def _any_case(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _any_format(name: str) -> str:
    """Forget the suffix: a table often outlives a conversion from DICOM or TIFF."""
    _, _, suffix = split_name(name := _any_case(name))
    return name.removesuffix(suffix) if suffix in IMAGE_SUFFIXES or suffix == ".dcm" else name


def _any_zeros(name: str) -> str:
    """Forget how a number is written: spreadsheets turn 001 into 1 or 1.0."""
    folder, slash, last = _any_format(name).rpartition("/")
    if _THOUSANDS.fullmatch(last):
        last = re.sub("[,' ]", "", last)
    if _NUMBER.fullmatch(last) and (value := Decimal(last.replace(",", "."))) == int(value):
        last = str(int(value))
    return folder + slash + last


#: From strict to lenient. A lenient reading gets only the rows and files that the stricter ones left.
_READINGS: tuple[Callable[[str], str], ...] = (_exact, _any_case, _any_format, _any_zeros)


def _endings(path: str) -> list[str]:
    """Return ``a/b/c``, ``b/c`` and ``c``."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _depth(path: str) -> int:
    return path.count("/")


class FileIndex:
    """The names by which a table may know each of some files, or folders, given as relative POSIX paths."""

    def __init__(self, paths: Iterable[str], *, suffixes: bool = True) -> None:
        self._paths = {path: tidy(path) for path in paths}
        self._suffixes = suffixes
        self._indexes: dict[Callable[[str], str], dict[str, list[str]]] = {}

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for path, clean in self._paths.items():
            bare = clean.removesuffix(split_name(clean)[2]) if self._suffixes else clean
            for name in {*_endings(clean), *_endings(bare)}:
                names[name].append(path)
        return names

    def _index(self, reading: Callable[[str], str]) -> dict[str, list[str]]:
        if reading not in self._indexes:
            index: dict[str, list[str]] = defaultdict(list)
            for name, paths in self._names.items():
                index[reading(name)] += paths
            self._indexes[reading] = {name: sorted(set(paths), key=_depth) for name, paths in index.items()}
        return self._indexes[reading]

    def _candidates(self, cell: str, reading: Callable[[str], str]) -> list[str]:
        index = self._index(reading)
        for dropped, ending in enumerate(_endings(cell.replace("\\", "/"))):
            paths = index.get(reading(ending), [])
            if dropped:
                # The table's path may start above the data folder, but `a/1.png` is never `b/1.png`.
                paths = [path for path in paths[:2] if _depth(path) == _depth(ending)]
            if paths:
                return paths
        return []

    def candidates(self, cell: str) -> list[str]:
        """Return the files that a cell could name."""
        return self._candidates(cell, _exact) or self._candidates(cell, _any_zeros)

    def knows(self, cell: str) -> bool:
        """Say whether a cell could name any of the files."""
        return bool(self.candidates(cell))

    def match(self, cells: Sequence[str], context: Mapping[str, Sequence[str]]) -> dict[int, str]:
        """Return the file of each row that names exactly one.

        Where a name is in several folders, the row's other cells, the columns of ``context``, may name one.
        """
        matched: dict[int, str] = {}
        pending = [row for row, cell in enumerate(cells) if cell]
        places = cache(partial(self._folder_columns, context))
        for reading in _READINGS:
            taken = set(matched.values())
            claims: dict[str, list[int]] = defaultdict(list)
            namesakes = cache(partial(self._by_folder, reading))
            unknown = []
            for row in pending:
                paths: Collection[str] = self._candidates(cells[row], reading)
                if not paths:
                    unknown.append(row)
                elif len(paths) > 1:
                    paths = _narrowed(namesakes(cells[row]), [column[row] for column in places()])
                if len(paths) == 1 and (path := min(paths)) not in taken:
                    claims[path].append(row)
            for path, rows in claims.items():
                # `1` and `01` cannot both be `001.png`, and nothing says which is.
                if reading is not _any_zeros or len({cells[row] for row in rows}) == 1:
                    matched.update(dict.fromkeys(rows, path))
            pending = unknown
        return matched

    def _folder_columns(self, context: Mapping[str, Sequence[str]]) -> list[list[str]]:
        """Return the columns that name folders, the most specific first."""
        folders = set(
            map(_any_zeros, {name for path in self._paths.values() for name in path.split("/")[:-1]})
        )
        columns = [list(map(cache(_any_zeros), column)) for column in context.values()]
        naming = [column for column in columns if 2 * sum(map(folders.__contains__, column)) > len(column)]
        return sorted(naming, key=lambda column: -len(folders.intersection(column)))

    def _by_folder(self, reading: Callable[[str], str], cell: str) -> dict[str | None, set[str]]:
        """Sort the files of one name by each folder on their way; None holds one whose whole path it is."""
        files: dict[str | None, set[str]] = defaultdict(set)
        for path in self._candidates(cell, reading):
            clean = self._paths[path]
            for folder in [None] if clean == cell else map(_any_zeros, clean.split("/")[:-1]):
                files[folder].add(path)
        return files


def _narrowed(by_folder: Mapping[str | None, set[str]], folders: list[str]) -> set[str]:
    paths = by_folder.get(folders[0] if folders else None, set())
    for folder in folders[1:]:
        if len(paths) > 1:
            paths = paths & by_folder.get(folder, set())
    return paths or by_folder.get(None, set())
