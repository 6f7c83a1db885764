"""Kidney function: the estimated glomerular filtration rate and the stage of chronic kidney disease."""

import numpy as np
from numpy.typing import ArrayLike

from morphotex.errors import InputError

#: Creatinine above this is almost surely in µmol/L, of which 88.4 make 1 mg/dL.
_MOST_CREATININE = 40


def egfr(creatinine: ArrayLike, age: ArrayLike, *, female: ArrayLike) -> np.ndarray:
    """Estimate an adult's filtration rate in mL/min/1.73 m² by the CKD-EPI 2021 creatinine equation.

    Serum ``creatinine`` is in mg/dL, ``age`` in years, and ``female`` true or false. The result is NaN
    where an input is missing, and under the age of 18, where the equation does not hold.

    >>> round(float(egfr(1.0, 50, female=False)), 2)
    91.69
    """
    level, years, sex = (
        np.asarray(creatinine, dtype=float),
        np.asarray(age, dtype=float),
        _flags(female, "female"),
    )
    if (wrong := level[(level <= 0) | (level > _MOST_CREATININE)]).size:
        raise InputError(
            f"Creatinine {wrong[0]:g} is not between 0 and {_MOST_CREATININE} mg/dL. Divide µmol/L by 88.4."
        )
    ratio = level / np.where(sex, 0.7, 0.9)
    power = np.where(ratio > 1, -1.2, np.where(sex, -0.241, -0.302))
    return np.where(years >= 18, 142 * ratio**power * 0.9938**years * 1.012**sex, np.nan)


def ckd_stage(rate: ArrayLike, *, damage: ArrayLike = False, dialysis: ArrayLike = False) -> np.ndarray:
    """Return the stage, 1 to 5, for a filtration ``rate``; 0 for no disease, and NaN where it cannot be told.

    The stages begin at 90, 60, 30, 15 and 0. The first two need other evidence of kidney ``damage``, such as
    albumin in the urine. ``dialysis`` means stage 5 at any rate.

    >>> ckd_stage([95, 59.9, 15], damage=True).tolist()
    [1.0, 3.0, 4.0]
    """
    rates = np.asarray(rate, dtype=float)
    stage = np.where(rates >= 0, 5 - np.searchsorted([15, 30, 60, 90], rates, side="right"), np.nan)
    stage = np.where(stage <= 2, stage * _flags(damage, "damage"), stage)
    return np.where(_flags(dialysis, "dialysis") == 1, 5, stage)


def _flags(values: ArrayLike, name: str) -> np.ndarray:
    """Refuse words and other codes, as NumPy would take "male", "no" and 2 to be true."""
    flags = np.asarray(values)
    if not all(flag in (0, 1) or flag != flag for flag in flags.flat):
        raise InputError(
            f"'{name}' must be true or false, or NaN where unknown; compare your column with a value."
        )
    return flags.astype(float)
