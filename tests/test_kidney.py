import numpy as np
import pytest

from morphotex.errors import InputError
from morphotex.kidney import ckd_stage, egfr


def test_egfr_follows_ckd_epi_2021():
    found = egfr([1.0, 1.2, 0.5], [50, 60, 30], female=[False, True, True])
    below_the_knee = 142 * (0.5 / 0.7) ** -0.241 * 0.9938**30 * 1.012
    np.testing.assert_allclose(found, [91.69, 51.82, below_the_knee], atol=0.005)


def test_egfr_is_undefined_for_a_child_or_a_missing_input():
    assert np.isnan(egfr([1, np.nan, 1, 1], [7, 50, np.nan, 50], female=[0, 0, 0, np.nan])).all()


@pytest.mark.parametrize(
    ("creatinine", "female", "advice"),
    [(88, True, "88.4"), (0, True, "between"), (1, "male", "true or false")],
)
def test_egfr_refuses_other_units_and_words(creatinine, female, advice):
    with pytest.raises(InputError, match=advice):
        egfr(creatinine, 50, female=female)


def test_stages_are_half_open_and_the_first_two_need_damage():
    rates = [90, 89.9, 60, 59.9, 30, 29.9, 15, 14.9]
    assert ckd_stage(rates, damage=True).tolist() == [1, 2, 2, 3, 3, 4, 4, 5]
    assert ckd_stage(rates).tolist() == [0, 0, 0, 3, 3, 4, 4, 5]
    np.testing.assert_array_equal(
        ckd_stage([40, np.nan, np.nan], dialysis=[True, True, False]), [5, 5, np.nan]
    )
