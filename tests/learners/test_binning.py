import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from morphotex.learners.binning import bin_codes, find_cuts, mdl_cuts, midpoints, quantile_cuts


def as_lists(cuts):
    return [edges.tolist() for edges in cuts]


def test_mdl_cuts_of_iris_are_wekas():
    X, y = load_iris(return_X_y=True)
    assert as_lists(mdl_cuts(X, y)) == [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]
    for_cfs = as_lists(mdl_cuts(X, y, count_candidates=True))
    assert for_cfs == [[5.55, 6.15, 7.05], [2.95, 3.35], [2.45, 4.75, 5.15], [0.8, 1.75]]


def test_mdl_ignores_missing_values_and_treats_every_batch_of_columns_alike():
    X, y = load_iris(return_X_y=True)
    padded = np.tile(np.vstack([X, np.full((50, 4), np.nan)]), 300)
    assert as_lists(mdl_cuts(padded, np.r_[y, np.zeros(50, int)])) == as_lists(mdl_cuts(X, y)) * 300


def test_auto_takes_equal_frequencies_only_when_mdl_cuts_nothing():
    X = np.arange(40.0)[:, None]
    assert as_lists(find_cuts(X, np.arange(40) // 30, "auto", 2)) == [[29.5]]
    assert as_lists(find_cuts(X, np.arange(40) % 2, "auto", 2)) == [[19.5]]
    assert as_lists(find_cuts(X, np.arange(40) % 2, "mdl", 2)) == [[]]


def test_quantile_cuts_fall_between_tied_values():
    X = np.column_stack([np.arange(12), [0] * 11 + [1], np.ones(12), np.full(12, np.nan)])
    assert as_lists(quantile_cuts(X, 4)) == [[2.5, 5.5, 8.5], [0.5], [], []]


def test_a_value_at_a_cut_goes_below_and_an_unknown_category_is_missing():
    X = np.array([[1.0, 0], [1.5, 2], [np.nan, 1]])
    codes, bins = bin_codes(X, [np.array([1.0]), np.empty(0)], np.array([0, 2]))
    assert codes.tolist() == [[0, 1, -1], [0, -1, 1]]
    assert bins.tolist() == [2, 2]


@pytest.mark.filterwarnings("error")
@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=20, unique=True))
def test_a_midpoint_always_parts_its_neighbours(numbers):
    values = np.unique([*numbers, np.nextafter(numbers[0], np.inf)])
    cuts = midpoints(values[:-1], values[1:])
    assert (values[:-1] <= cuts).all()
    assert (cuts < values[1:]).all()
