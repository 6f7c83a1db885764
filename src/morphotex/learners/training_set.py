"""The checks that every learner makes of what it is asked to learn from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from morphotex.columns import Columns, plain_columns
from morphotex.errors import InputError
from morphotex.parameters import check_parameters


class TrainingSet(NamedTuple):
    """Checked input, in which ``y`` indexes ``classes``."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    columns: Columns
    classes: np.ndarray


def training_set(
    learner: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    columns: Columns | None = None,
) -> TrainingSet:
    """Check a learner's parameters and the arguments of its ``fit``, and record its features on it."""
    check_parameters(learner)
    matrix, labels = validate_data(learner, X, y, **input_rules(learner))
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    return TrainingSet(matrix, codes, *checked_metadata(learner, matrix, groups, columns), classes)


def checked_metadata(
    learner: BaseEstimator, matrix: np.ndarray, groups: ArrayLike | None, columns: Columns | None
) -> tuple[np.ndarray | None, Columns]:
    """Return the groups and the columns of a matrix that has been checked."""
    if groups is not None and np.shape(groups) != (len(matrix),):
        raise InputError(f"There are {len(matrix)} rows but {np.size(groups)} groups. Give one for each row.")
    if columns is None:
        columns = plain_columns(matrix.shape[1], getattr(learner, "feature_names_in_", None))
    _check_columns(matrix, columns)
    return None if groups is None else np.asarray(groups), columns


def input_rules(learner: BaseEstimator) -> dict[str, Any]:
    """Return what scikit-learn's ``validate_data`` should ask of this learner's features."""
    finite = "allow-nan" if learner.__sklearn_tags__().input_tags.allow_nan else True
    return {"dtype": [np.float64, np.float32], "ensure_all_finite": finite}


def _check_columns(X: np.ndarray, columns: Columns) -> None:
    if len(columns) != X.shape[1]:
        raise InputError(
            f"X has {X.shape[1]} features, but columns describes {len(columns)}. Describe each feature; "
            "after a FeatureEncoder, give its columns_."
        )
    for values, column in ((X[:, i], column) for i, column in enumerate(columns) if column.kind == "nominal"):
        strays = values[~np.isnan(values) & ~np.isin(values, np.arange(len(column.categories)))]
        if len(strays):
            raise InputError(
                f"The nominal column '{column.name}' holds {strays[0]:g}, but has {len(column.categories)} "
                "categories. Number them from 0, and give NaN for a missing value."
            )
