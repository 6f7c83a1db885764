"""A labelled data set: what was found on disk, with no pixel held in memory."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from morphotex.columns import Columns

#: (top, left, bottom, right) in pixels of the upright image; bottom and right are exclusive.
Box = tuple[float, float, float, float]


#: The kinds of finding that only say how the data was read, and call for nothing.
NOTES = frozenset(
    (
        "class_spelling",
        "constant_column",
        "embedded_sample",
        "group_column",
        "groups",
        "layout",
        "masks",
        "note",
        "spelling",
        "table_layout",
    )
)


@dataclass(frozen=True)
class Finding:
    """Something about the data or the result that the user should know."""

    kind: str
    message: str
    files: tuple[str, ...] = ()
    #: A PNG that shows it, for the report.
    picture: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Sample:
    """A file, a region of a file, or a row of a table.

    Attributes
    ----------
    id : str
        The path relative to the data folder; ``path#n`` for a region; the row's name for a table.
    label : str
        The class, or "" when there is none.
    group : str
        Samples that share it never cross a split.
    digest, mask_digest : str
        MD5 of the image and mask files, or of a row's values.
    region : Box or None
        The part of the image that is the sample.
    boxes : tuple of (class, Box)
        The objects that a detector should find in the image.
    unlocated : tuple of str
        The classes of objects that the image shows but that have no box.
    part : str
        "train", "valid" or "test" when the data came split.
    extras : mapping
        Further columns of a label table, such as the site.
    """

    id: str
    label: str
    group: str
    digest: str
    path: Path | None = None
    mask: Path | None = None
    mask_digest: str = ""
    region: Box | None = None
    boxes: tuple[tuple[str, Box], ...] = ()
    unlocated: tuple[str, ...] = ()
    part: str = ""
    extras: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """The features of a data set that is a table: one row a sample, NaN for missing."""

    values: np.ndarray
    columns: Columns


@dataclass(frozen=True)
class Decoding:
    """How a data set's files become images and masks. A model keeps it, and reads new files the same way."""

    #: The values that become 0 and 255 in images deeper than 8 bits.
    scaling: tuple[float, float] | None = None
    #: Pairs of a mask colour, packed as 0xRRGGBB, and its `morphotex.pixels.Region`.
    mask_legend: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Dataset:
    """Samples in a fixed order, which for files is that of their ids.

    Attributes
    ----------
    root : Path
        The data folder, or the table's file.
    version : str
        The hash that DVC gives ``root``.
    files : mapping
        The MD5 of every file under ``root``, by relative path.
    """

    name: str
    root: Path
    version: str
    files: Mapping[str, str]
    samples: tuple[Sample, ...]
    findings: tuple[Finding, ...] = ()
    table: Table | None = None
    decoding: Decoding = field(default_factory=Decoding)
    #: The data options that it was read with, so that a run can read it again.
    options: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {len(self)} samples, classes {self.classes}>"

    @property
    def ids(self) -> list[str]:
        return [sample.id for sample in self.samples]

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([sample.label for sample in self.samples])

    @cached_property
    def groups(self) -> np.ndarray:
        return np.array([sample.group for sample in self.samples])

    @property
    def classes(self) -> dict[str, int]:
        """The number of samples of each class, in the order of `numpy.unique`."""
        return dict(sorted(Counter(sample.label for sample in self.samples if sample.label).items()))

    def subset(self, rows: Iterable[int]) -> Self:
        """Keep the samples at ``rows``."""
        kept = list(rows)
        table = self.table and Table(self.table.values[kept], self.table.columns)
        return replace(self, samples=tuple(self.samples[row] for row in kept), table=table)

    def noting(self, *findings: Finding) -> Self:
        """Add findings."""
        return replace(self, findings=self.findings + findings)
