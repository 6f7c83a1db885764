"""What each column of a feature matrix is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["histogram", "numeric", "vector", "nominal"]


@dataclass(frozen=True, slots=True)
class Column:
    """One feature. Its values are floats, with NaN for missing.

    Attributes
    ----------
    name : str
        Readable, and unique in its matrix.
    block : str
        The family of features that it belongs to. Kernel learners weigh blocks, not columns.
    kind : {"histogram", "numeric", "vector", "nominal"}
        How it is made comparable: a histogram bin is square-rooted, a numeric value z-scored, a
        vector's component left as it is, and a nominal value, an index into ``categories``, one-hot coded.
    """

    name: str
    block: str = "features"
    kind: Kind = "numeric"
    categories: tuple[str, ...] = ()


Columns = Sequence[Column]


def block(name: str, kind: Kind, features: Iterable[object]) -> list[Column]:
    """Return the columns ``<name>.<feature>`` of one block."""
    return [Column(f"{name}.{feature}", name, kind) for feature in features]


def plain_columns(count: int, names: Iterable[str] | None = None) -> list[Column]:
    """Describe a matrix of which nothing is known: numeric columns in one block."""
    return [Column(name) for name in (names if names is not None else (f"x{i}" for i in range(count)))]


def block_indices(columns: Columns) -> dict[str, np.ndarray]:
    """Return the column numbers of each block, in order of first appearance."""
    members: dict[str, list[int]] = {}
    for index, column in enumerate(columns):
        members.setdefault(column.block, []).append(index)
    return {name: np.array(indices) for name, indices in members.items()}
