import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.data.scales import grade_order, label_numbers
from morphotex.data.targets import number_ranges
from morphotex.errors import InputError


@pytest.mark.parametrize(
    "order",
    [
        ["-1", "0", "0.5", "2", "10"],
        ["0", "0,5", "1"],
        ["KL0", "KL2", "kl 3", "KL10"],
        ["grade-1", "grade-2", "grade-3"],
        ["G.1", "G.2", "G.10"],
        ["0", "I", "II", "IV", "V", "IX"],
        ["Stage I", "Stage IIA", "Stage IIb", "stage III"],
        ["0", "1+", "2+", "3+"],
        ["T1", "T2", "T2a", "T2b", "T3"],
        ["0 none", "1 mild", "2 bad"],
    ],
)
def test_numbered_grades_need_no_stated_order(order):
    assert grade_order(sorted(order, reverse=True), None) == order


@pytest.mark.parametrize(
    "grades",
    [
        ["mild", "moderate", "severe"],
        ["normal", "CIN1", "CIN2"],
        ["G1", "G2", "GX"],
        ["I", "II", "X"],
        ["A1", "B2"],
        ["1", "I", "2"],
        ["3+4", "4+3"],
        ["A", "B", "C"],
        ["1 week", "2 days"],
    ],
)
def test_an_order_is_never_guessed(grades):
    with pytest.raises(InputError, match=r"task\.order=\["):
        grade_order(grades, None)


def test_a_stated_order_is_spelled_as_the_data_is_and_must_hold_every_grade():
    assert grade_order(["Mild", "none", "2"], ["None", "mild", 2, "bad"]) == ["none", "Mild", "2", "bad"]
    with pytest.raises(InputError, match="lacks the grade 'worse'"):
        grade_order(["mild", "worse"], ["mild", "severe"])
    with pytest.raises(InputError, match="twice"):
        grade_order(["a", "b"], ["a", "b", "a"])


@pytest.mark.parametrize(
    ("labels", "numbers"),
    [
        (["1 week", "12 weeks"], [1, 12]),
        (["-1,5", "2"], [-1.5, 2]),
        (["dose_0.5", "dose_10"], [0.5, 10]),
        (["5%", "10%"], [5, 10]),
        (["1,250", "1,500"], None),
        (["5 mg", "1 g"], None),
    ],
)
def test_folders_give_numbers_only_if_they_differ_by_nothing_else(labels, numbers):
    assert label_numbers(labels) == (numbers and dict(zip(labels, numbers, strict=True)))


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 60)), min_size=1, max_size=120))
def test_ranges_do_not_overlap_and_never_cost_a_fold(pairs):
    y, groups = np.array(pairs).T
    ranges = number_ranges(y / 2, groups.astype(str).tolist())
    for name in set(ranges):
        assert set(ranges[(y >= y[ranges == name].min()) & (y <= y[ranges == name].max())]) == {name}
        assert len(set(groups[ranges == name])) >= min(5, len(set(groups)))
