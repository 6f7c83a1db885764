"""The part of a model that differs between tasks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from morphotex.errors import InputError
from morphotex.model.imaging import Imaging
from morphotex.model.prediction import Prediction
from morphotex.model.source import Source


class Head(BaseEstimator):
    """What was learned from the training rows, and how it answers. It is saved like any estimator."""

    def observe(self, imaging: Imaging, source: Source) -> Any:
        """Do the work that needs one image's pixels. Raise `ImageError` if it cannot be used."""
        raise NotImplementedError

    def answer(self, observed: Sequence[Any]) -> list[Prediction]:
        """Turn a batch of what `observe` gave into predictions; the model fills in their names."""
        raise NotImplementedError

    def found(self, prediction: Prediction, shape: tuple[int, int]) -> np.ndarray:
        """Return a prediction as the mask that a classifier behind this model will measure."""
        raise InputError("segment=model needs a model trained with task=segment or task=detect.")

    def classes(self) -> list[str]:
        """Return the labels that it chooses from; none, unless it is a classifier."""
        return list(getattr(self, "classes_", ()))

    def summary(self) -> dict[str, float]:
        """Return the numbers that a run records of the fitted model."""
        return {}

    def rules(self) -> list[str]:
        """Return the model as rules that a person can read; none, unless it is a rule model."""
        return []
