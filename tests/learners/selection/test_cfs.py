import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics import normalized_mutual_info_score

from morphotex.learners import CFSSelector
from morphotex.learners.selection.uncertainty import symmetric_uncertainty
from tests.learners import weather
from tests.learners.mixed_tables import kidney_table


def outcome(selector):
    searched = selector.searched_.tolist()
    added = sorted(set(selector.get_support(indices=True).tolist()) - set(searched))
    return searched, round(selector.merit_, 5), added


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        (load_iris, ([2, 3], 0.88738, [])),
        (load_wine, ([0, 4, 5, 6, 9, 10, 11, 12], 0.80935, [1, 2, 3])),
        (load_breast_cancer, ([1, 6, 7, 13, 20, 22, 23, 26, 27], 0.66729, [18, 24])),
    ],
)
def test_selections_are_wekas(load, expected):
    assert outcome(CFSSelector().fit(*load(return_X_y=True))) == expected
    assert outcome(CFSSelector(locally_predictive=False).fit(*load(return_X_y=True))) == (*expected[:2], [])


def test_weather_selection_is_wekas():
    assert outcome(CFSSelector().fit(weather.X, weather.Y, columns=weather.COLUMNS)) == ([0, 2], 0.24729, [])


def test_kidney_selection_is_wekas(real_data):
    X, y, columns = kidney_table(real_data)
    searched, merit, added = outcome(CFSSelector().fit(X, y, columns=columns))
    assert " ".join(columns[i].name for i in searched) == "bp sg al rbc bgr bu sc hemo pcv htn dm appet pe"
    assert " ".join(columns[i].name for i in added) == "sod pot wbcc ane"
    assert merit == 0.67101


@given(st.integers(0, 999))
def test_symmetric_uncertainty_is_normalised_mutual_information(seed):
    codes = np.random.default_rng(seed).integers([[2], [3], [5]], size=(3, 30), dtype=np.int32)
    found = symmetric_uncertainty(codes, np.array([2, 3, 5]), codes[1], 3)
    np.testing.assert_allclose(
        found, [normalized_mutual_info_score(row, codes[1]) for row in codes], atol=1e-12
    )


def test_a_gap_tells_nothing_unless_it_counts_as_a_value():
    y = np.arange(40) % 2
    X = np.column_stack([np.arange(40.0), np.where(y, np.nan, 1.0)])
    assert CFSSelector().fit(X, y).relevance_.tolist() == pytest.approx([0, 0])
    assert CFSSelector(missing_as_value=True).fit(X, y).get_support().tolist() == [False, True]
