"""What the descriptors gave for some samples, or a table's values."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from morphotex.columns import Column, Columns
from morphotex.data.dataset import Table
from morphotex.descriptors.base import Descriptor, LearnedDescriptor

#: For each of `Features.outputs`, its fitted descriptor if that learns, else ``None``.
Learned = list[LearnedDescriptor | None]


@dataclass(frozen=True, eq=False)
class Features:
    """Indexing chooses samples, and copies nothing.

    Attributes
    ----------
    outputs : sequence of ndarray
        For each descriptor, and then for any table, a matrix with a row for each image or table row of the
        data set. A descriptor that learns has an array of arrays instead.
    rows : ndarray
        Which samples of the data set are meant.
    members : sequence of slice
        If the samples are cases, the rows of ``outputs`` that each has.
    covariates : Table or None
        The columns beside the images, with a row for each sample. They are no part of `matrix`.
    """

    outputs: Sequence[np.ndarray]
    rows: np.ndarray
    descriptors: Mapping[str, Descriptor] = field(default_factory=dict)
    table_columns: Columns = ()
    members: Sequence[slice] = ()
    covariates: Table | None = None

    @classmethod
    def stacked(cls, samples: Sequence[Sequence[np.ndarray]], learned: Learned) -> Self:
        """Gather the outputs of single samples."""
        each = zip(learned, zip(*samples, strict=True), strict=True)
        outputs = [np.fromiter(output, object) if fitted else np.array(output) for fitted, output in each]
        return cls(outputs, np.arange(len(samples)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: np.ndarray) -> Self:
        return replace(self, rows=self.rows[positions])

    def by_case(self, sizes: Sequence[int]) -> Self:
        """Take the images in turn as those of cases with so many each."""
        members = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        return replace(self, rows=np.arange(len(sizes)), members=members)

    def covariate_values(self) -> np.ndarray | None:
        return self.covariates.values[self.rows] if self.covariates else None

    def only_covariates(self) -> Self:
        """Return the columns beside the images as the features of a table."""
        assert self.covariates
        return type(self)([self.covariates.values], self.rows, table_columns=self.covariates.columns)

    def only_size(self) -> Self | None:
        """Return the logarithm of each sample's size as the features of a table, if a descriptor gives it."""
        for descriptor, output in zip(self.descriptors.values(), self.outputs, strict=False):
            if name := descriptor.size_feature():
                sizes = output[:, [column.name for column in descriptor.columns()].index(name)]
                sizes = np.array([sizes[own].sum() for own in self.members]) if self.members else sizes
                logs = np.log(sizes, out=np.full_like(sizes, np.nan), where=sizes > 0)
                return type(self)([logs[:, None]], self.rows, table_columns=[Column("log_size")])
        return None

    def learn(self, y: np.ndarray | None) -> Learned:
        """Fit the descriptors that learn, on these samples alone."""
        learned: Learned = [None] * len(self.outputs)
        images = self.rows
        if self.members:
            members = [np.r_[self.members[row]] for row in self.rows]
            images, y = np.concatenate(members), None if y is None else np.repeat(y, list(map(len, members)))
        for index, descriptor in enumerate(self.descriptors.values()):
            if isinstance(descriptor, LearnedDescriptor):
                learned[index] = deepcopy(descriptor).learn(list(self.outputs[index][images]), y)
        return learned

    def matrix(self, learned: Learned, pool: Any = None) -> np.ndarray:
        """Return the (samples, features) values, before any selection or scaling. Cases need a ``pool``."""
        if not self.members:
            return self._described(learned, self.rows)
        return np.array([pool.pool(images) for images in self.cases(learned)])

    def cases(self, learned: Learned) -> Iterator[np.ndarray]:
        """Yield the (images, features) values of each case."""
        return (self._described(learned, self.members[row]) for row in self.rows if self.members)

    def _described(self, learned: Learned, images: np.ndarray | slice) -> np.ndarray:
        parts = [
            fitted.encode(list(output[images])).astype(np.float32, copy=False) if fitted else output[images]
            for fitted, output in zip(learned, self.outputs, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def columns(self, learned: Learned, pool: Any = None) -> list[Column]:
        """Name the columns of `matrix`. Equal blocks of two descriptors are told apart."""
        joined: list[Column] = []
        for (name, descriptor), fitted in zip(self.descriptors.items(), learned, strict=False):
            own = (fitted or descriptor).columns()
            if channel := descriptor.channel:
                own = [replace(c, name=f"{channel}.{c.name}", block=f"{channel}.{c.block}") for c in own]
            if {column.block for column in own} & {column.block for column in joined}:
                own = [replace(c, name=f"{name}.{c.name}", block=f"{name}.{c.block}") for c in own]
            joined += own
        return pool.columns(joined) if pool and self.members else [*joined, *self.table_columns]
