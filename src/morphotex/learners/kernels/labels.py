"""What is known of the training rows besides their features."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from morphotex.folds import group_counts
from morphotex.learners.balance import row_weights


@dataclass(frozen=True)
class Labels:
    """Each row's class, numbered from 0, its group and its weight."""

    y: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray

    #: A penalty gives way to the next if the error falls by this many standard errors. The margin is there
    #: because squared error is least at a larger penalty than gives the best accuracy.
    margin: ClassVar[float] = 2

    @property
    def freedom(self) -> int:
        """How many columns of `targets` vary freely."""
        return self.targets.shape[1] - 1

    def balanced_subset(self, rows: np.ndarray) -> "Labels":
        """Keep ``rows``, and give each class the same total weight."""
        y = np.unique(self.y[rows], return_inverse=True)[1]
        return Labels(y, self.group_of[rows], row_weights(y))

    @cached_property
    def targets(self) -> np.ndarray:
        """(rows, classes) indicators of the class, less their mean over classes."""
        classes = self.y.max() + 1
        return np.eye(classes)[self.y] - 1 / classes

    @cached_property
    def group_of(self) -> np.ndarray:
        """Each row's group, numbered from 0. With no groups, each row is its own."""
        return group_counts(self.y, self.groups)[0]

    @cached_property
    def testable(self) -> np.ndarray:
        """Whether a row's class is still there to be learned when its group is left out."""
        return (np.count_nonzero(group_counts(self.y, self.groups)[1], axis=0) > 1)[self.y]

    def count_groups(self, rows: np.ndarray) -> int:
        """Return how many groups ``rows`` come from."""
        return len(np.unique(self.group_of[rows]))


@dataclass(frozen=True)
class Amounts(Labels):
    """Rows of one class and of equal weight, each with a standardised number to learn."""

    values: np.ndarray

    margin = 0

    @classmethod
    def of(cls, values: np.ndarray, groups: np.ndarray | None) -> "Amounts":
        return cls(np.zeros(len(values), np.intp), groups, np.ones(len(values)), values)

    @property
    def freedom(self) -> int:
        return 1

    def balanced_subset(self, rows: np.ndarray) -> "Amounts":
        return self.of(self.values[rows], self.group_of[rows])

    @cached_property
    def targets(self) -> np.ndarray:
        return self.values[:, None]
