"""What every regressor shares."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from morphotex.columns import Columns
from morphotex.learners.base import HeldOut, Holdout, fit_with_metadata
from morphotex.learners.kernels.labels import Amounts
from morphotex.learners.kernels.machine import KernelMachine
from morphotex.learners.training_set import checked_metadata, input_rules
from morphotex.parameters import check_parameters


class Regressor(RegressorMixin, BaseEstimator):
    """A scikit-learn regressor that can also take groups and columns.

    A subclass writes `_fit` and `_outputs`, which work on numbers less ``mean_`` and divided by ``scale_``.
    """

    #: As for a `Classifier`.
    keeps_rows: ClassVar[bool] = True
    _held_out: HeldOut | None = None

    def _fit(self, X: np.ndarray, amounts: Amounts, columns: Columns) -> HeldOut | None:
        """Learn from checked input, and return the outputs of any rows that were held out on the way."""
        raise NotImplementedError

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        """Return (samples, 1) standardised numbers for checked input."""
        raise NotImplementedError

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, columns: Columns | None = None
    ) -> Self:
        """Learn from (samples, features) ``X``. Any inner split keeps ``groups`` whole."""
        check_parameters(self)
        matrix, numbers = validate_data(self, X, y, y_numeric=True, **input_rules(self))
        known, columns = checked_metadata(self, matrix, groups, columns)
        held_out = self._fit(matrix, self._standardised(numbers, known), columns)
        self._held_out = held_out and (self._in_units(held_out[0]), held_out[1])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return a number for each row."""
        check_is_fitted(self)
        return self._in_units(self._outputs(validate_data(self, X, reset=False, **input_rules(self))))

    def holdout_numbers(self, holdout: Holdout) -> np.ndarray:
        """Predict the held-out rows, for a search. Override it to share work through ``holdout.memo``."""
        return self.fit(holdout.X, holdout.y, holdout.groups, holdout.columns).predict(holdout.X_test)

    def held_out(self) -> HeldOut | None:
        """Return what `fit` predicted for rows that it left out, which spares a pipeline its inner folds."""
        return self._held_out

    def summary(self) -> dict[str, float]:
        """Return the numbers that a run records of the fitted model."""
        return {}

    def _standardised(self, y: np.ndarray, groups: np.ndarray | None) -> Amounts:
        y = y.astype(np.float64)
        self.mean_, self.scale_ = float(y.mean()), float(y.std()) or 1.0
        return Amounts.of((y - self.mean_) / self.scale_, groups)

    def _in_units(self, outputs: np.ndarray) -> np.ndarray:
        return self.mean_ + self.scale_ * outputs[:, 0].astype(np.float64)


class KernelRegressor(KernelMachine, Regressor):
    """A `KernelMachine` that gives a number."""

    def _fit(self, X: np.ndarray, amounts: Amounts, columns: Columns) -> HeldOut | None:
        return self._fit_kernel(X, amounts, columns)

    def holdout_numbers(self, holdout: Holdout) -> np.ndarray:
        """Distances and block weights are found once for all trials."""
        return self._in_units(self._holdout_outputs(holdout, self._standardised(holdout.y, holdout.groups)))


def holdout_numbers(regressor: Any, holdout: Holdout) -> np.ndarray:
    """Predict the held-out rows with any regressor, by its quick way if it has one."""
    if isinstance(regressor, Regressor):
        return regressor.holdout_numbers(holdout)
    fitted = fit_with_metadata(regressor, holdout.X, holdout.y, holdout.groups, holdout.columns)
    return np.ravel(fitted.predict(holdout.X_test))
