"""What every classifier shares, and the split on which a search tries it."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from morphotex.columns import Columns
from morphotex.errors import InputError
from morphotex.learners.training_set import input_rules, training_set


@dataclass(frozen=True)
class Holdout:
    """One inner split, shared by every trial whose earlier stages are the same.

    ``y`` holds every class, numbered from 0, or a regressor's numbers. A learner keeps in ``memo`` what its
    parameters do not touch, such as distances.
    """

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    columns: Columns
    X_test: np.ndarray
    memo: dict[Any, Any] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return self.X.nbytes


#: The class probabilities, or the numbers, of training rows that were held out, and those rows' numbers.
HeldOut = tuple[np.ndarray, np.ndarray]


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier that can also take groups and columns.

    A subclass writes `_fit` and `_probabilities`. What it learns must be arrays, numbers, text and lists or
    dicts of those, so that a saved model holds no code.
    """

    #: Takes features as they are, missing and nominal ones too. Otherwise a pipeline imputes and scales them.
    raw_features: ClassVar[bool] = False
    #: Its probabilities are already calibrated, so a pipeline does not calibrate them again.
    calibrated: ClassVar[bool] = False
    #: Training rows can be read from what it learns, so it is not exported as a model of a table by default.
    keeps_rows: ClassVar[bool] = True
    #: What `held_out` gives. It is not saved.
    _held_out: HeldOut | None = None

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns) -> None:
        """Learn from checked input; ``y`` indexes ``classes_``."""
        raise NotImplementedError

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        """Return (samples, classes) probabilities for checked input."""
        raise NotImplementedError

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, columns: Columns | None = None
    ) -> Self:
        """Learn from (samples, features) ``X``. Any inner split keeps ``groups`` whole."""
        data = training_set(self, X, y, groups, columns)
        if len(data.classes) < 2:
            raise InputError(f"{type(self).__name__} needs at least two classes, but was given one class.")
        self.classes_ = data.classes
        self._fit(data.X, data.y, data.groups, data.columns)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each of ``classes_``."""
        check_is_fitted(self)
        return self._probabilities(validate_data(self, X, reset=False, **self._input_rules()))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def holdout_scores(self, holdout: Holdout) -> np.ndarray:
        """Return (test rows, classes) scores that rank the classes as a fit on the training rows would.

        A search calls this thousands of times. Override it to share work through ``holdout.memo``.
        """
        return self.fit(holdout.X, holdout.y, holdout.groups, holdout.columns).predict_proba(holdout.X_test)

    def held_out(self) -> HeldOut | None:
        """Return what it calibrated itself on in `fit`, which spares a pipeline its own inner folds."""
        return self._held_out

    def summary(self) -> dict[str, float]:
        """Return the numbers that a run records of the fitted model, such as its count of vectors."""
        return {}

    def _input_rules(self) -> dict[str, Any]:
        return input_rules(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.raw_features
        return tags


@runtime_checkable
class RuleModel(Protocol):
    """A classifier that a person can read."""

    def rules(self) -> list[str]: ...
    def deciding_rules(self, X: ArrayLike) -> list[str]: ...


@runtime_checkable
class Abstaining(Protocol):
    """A classifier that can say why an answer is a mere guess."""

    def abstentions(self, X: ArrayLike) -> list[str | None]: ...


@runtime_checkable
class KernelModel(Protocol):
    """A classifier that compares its input with the training rows numbered in ``support_``."""

    support_: np.ndarray

    def similarities(self, X: ArrayLike) -> np.ndarray: ...


def fit_with_metadata(
    estimator: Any, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: Columns
) -> Any:
    """Fit any estimator, passing groups and columns if it takes them."""
    known = {"groups": groups, "columns": columns}
    return estimator.fit(X, y, **{name: known[name] for name in known if has_fit_parameter(estimator, name)})


def holdout_scores(classifier: Any, holdout: Holdout) -> np.ndarray:
    """Return class scores for the held-out rows from any classifier, by its quick way if it has one."""
    if isinstance(classifier, Classifier):
        return classifier.holdout_scores(holdout)
    fitted = fit_with_metadata(classifier, holdout.X, holdout.y, holdout.groups, holdout.columns)
    return fitted.predict_proba(holdout.X_test)
