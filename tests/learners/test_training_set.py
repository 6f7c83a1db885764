import numpy as np
import pytest

from morphotex.columns import Column, plain_columns
from morphotex.errors import InputError
from morphotex.learners import CFSSelector, OneRClassifier, OneRSelector, RoughSetClassifier

X = np.array([[0, 0.5], [1, 1.5], [np.nan, 2.5], [2, 3.5]])
Y = ["a", "a", "b", "b"]

pytestmark = pytest.mark.parametrize("kind", [CFSSelector, OneRSelector, OneRClassifier, RoughSetClassifier])


def test_columns_and_groups_must_fit_the_matrix(kind):
    with pytest.raises(InputError, match="2 features, but columns describes 1"):
        kind().fit(X, Y, columns=plain_columns(1))
    with pytest.raises(InputError, match="4 rows but 3 groups"):
        kind().fit(X, Y, groups=[1, 2, 3])


def test_a_code_that_names_no_category_is_refused(kind):
    columns = [Column("stain", kind="nominal", categories=("red", "blue")), Column("area")]
    with pytest.raises(InputError, match="'stain' holds 2, but has 2 categories"):
        kind().fit(X, Y, columns=columns)
