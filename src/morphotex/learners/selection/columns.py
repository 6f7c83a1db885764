"""Selection of columns by name."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from morphotex.columns import Columns
from morphotex.errors import ConfigError, suggest
from morphotex.learners.selection.base import Selector

Names = list[str | int] | tuple[str | int, ...] | str


@dataclass(eq=False, repr=False)
class ColumnSelector(Selector):
    """Keep the columns named. Letter case, spaces and underscores do not matter.

    Parameters
    ----------
    names, exclude : list of str
        Names, or patterns such as ``glcm.*``. ``wbcc|wc`` accepts either spelling. Each must match a column.
    """

    names: Names = "*"
    exclude: Names = ()

    def _select(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> list[int]:
        present = [column.name for column in columns]
        kept = _matching(self.names, present) - _matching(self.exclude, present)
        if not kept:
            raise ConfigError(
                "The selection of columns leaves none. List those to keep, as in select.names=[age,bp]."
            )
        return sorted(kept)


def _plain(name: str) -> str:
    return re.sub(r"[\s_]", "", name.casefold())


def _matching(wanted: Names, present: list[str]) -> set[int]:
    plain = list(map(_plain, present))
    matched: set[int] = set()
    for name in map(str, [wanted] if isinstance(wanted, str) else wanted):
        # Brackets hold units more often than sets of characters.
        patterns = _plain(name).replace("[", "[[]").split("|")
        found = (
            [present.index(name)]
            if name in present
            else [
                index
                for index, column in enumerate(plain)
                if any(fnmatchcase(column, pattern) for pattern in patterns)
            ]
        )
        if not found:
            raise ConfigError(f"There is no feature '{name}' to select. {suggest(name, present)}")
        matched.update(found)
    return matched
