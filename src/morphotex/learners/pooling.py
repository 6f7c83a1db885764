"""Make one row of features from the rows of a case's images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator

from morphotex.columns import Column, Columns

Statistic = Literal["mean", "median", "max", "min", "std"]


@dataclass(eq=False, repr=False)
class Pooling(BaseEstimator):
    """Takes each statistic of each feature over the images, as blocks of its own.

    The mean shows what most images share, and the maximum and minimum what a single one shows.
    """

    statistics: Annotated[Sequence[Statistic], Field(min_length=1)] = ("mean", "max", "min")

    def pool(self, X: np.ndarray) -> np.ndarray:
        """Return the row for an (images, features) matrix, whatever the order of the images."""
        return np.concatenate([getattr(np, name)(X, axis=0) for name in dict.fromkeys(self.statistics)])

    def columns(self, columns: Columns) -> list[Column]:
        """Describe what `pool` gives for images with these ``columns``."""
        return [
            replace(column, name=f"{name}.{column.name}", block=f"{name}.{column.block}")
            for name in dict.fromkeys(self.statistics)
            for column in columns
        ]
