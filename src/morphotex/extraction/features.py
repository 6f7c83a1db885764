"""What the descriptors gave for some samples, or a table's values."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from morphotex.columns import Column, Columns
from morphotex.descriptors.base import Descriptor, LearnedDescriptor

#: For each of `Features.outputs`, its fitted descriptor if that learns, else ``None``.
Learned = list[LearnedDescriptor | None]


@dataclass(frozen=True, eq=False)
class Features:
    """Indexing chooses samples, and copies nothing.

    Attributes
    ----------
    outputs : sequence of ndarray
        For each descriptor, and then for any table, a matrix with a row for each sample of the data set. A
        descriptor that learns has an array of arrays instead.
    rows : ndarray
        Which of those samples are meant.
    """

    outputs: Sequence[np.ndarray]
    rows: np.ndarray
    descriptors: Mapping[str, Descriptor] = field(default_factory=dict)
    table_columns: Columns = ()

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

    def learn(self, y: np.ndarray | None) -> Learned:
        """Fit the descriptors that learn, on these samples alone."""
        learned: Learned = [None] * len(self.outputs)
        for index, descriptor in enumerate(self.descriptors.values()):
            if isinstance(descriptor, LearnedDescriptor):
                learned[index] = deepcopy(descriptor).learn(list(self.outputs[index][self.rows]), y)
        return learned

    def matrix(self, learned: Learned) -> np.ndarray:
        """Return the (samples, features) values, before any selection or scaling."""
        parts = [
            fitted.encode(list(output[self.rows])).astype(np.float32, copy=False)
            if fitted
            else output[self.rows]
            for fitted, output in zip(learned, self.outputs, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def columns(self, learned: Learned) -> list[Column]:
        """Name the columns of `matrix`. Equal blocks of two descriptors are told apart."""
        joined: list[Column] = []
        for (name, descriptor), fitted in zip(self.descriptors.items(), learned, strict=False):
            own = (fitted or descriptor).columns()
            if {column.block for column in own} & {column.block for column in joined}:
                own = [replace(c, name=f"{name}.{c.name}", block=f"{name}.{c.block}") for c in own]
            joined += own
        return [*joined, *self.table_columns]
