import numpy as np

from morphotex.columns import Column
from morphotex.learners import FeatureEncoder

COLUMNS = [
    Column("colour", kind="nominal", categories=("red", "blue", "unseen")),
    Column("bin", kind="histogram"),
    Column("age"),
    Column("constant"),
    Column("component", kind="vector"),
]


def test_each_kind_of_column_gets_its_own_treatment():
    X = [[0, 0.25, 10, 0.1, -3], [0, 0, 30, 0.1, 1], [0, 1, np.nan, 0.1, 1], [1, 0, np.nan, 0.1, 1]]
    encoder = FeatureEncoder().fit(X, columns=COLUMNS)
    encoded = encoder.transform([[1, 0.04, 40, 9, -3], [2, 0, np.nan, 0.1, 0], [np.nan, 0, 1e9, 0.1, 0]])
    expected = [[0.2, 2, 0, -3, 0, 1, 0], [0, 0, 0, 0, 0.75, 0.25, 0], [0, 5, 0, 0, 0.75, 0.25, 0]]
    np.testing.assert_allclose(encoded, expected)
    assert [column.name for column in encoder.columns_[3:5]] == ["component", "colour=red"]
