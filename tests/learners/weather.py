"""Quinlan's 14 days of weather, with whether to play."""

import numpy as np

from morphotex.columns import Column

COLUMNS = [
    Column("outlook", kind="nominal", categories=("sunny", "overcast", "rainy")),
    Column("temperature", kind="nominal", categories=("hot", "mild", "cool")),
    Column("humidity", kind="nominal", categories=("high", "normal")),
    Column("windy", kind="nominal", categories=("TRUE", "FALSE")),
]
_DAYS = "shhFn shhTn ohhFy rmhFy rcnFy rcnTn ocnTy smhFn scnFy rmnFy smnTy omhTy ohnFy rmhTn"


def day(letters):
    """Code a day from the first letter of each value; ? is missing."""
    initials = ["".join(category[0] for category in column.categories) for column in COLUMNS]
    return [
        np.nan if letter == "?" else known.index(letter)
        for letter, known in zip(letters[:4], initials, strict=True)
    ]


X = np.array([day(letters) for letters in _DAYS.split()], dtype=float)
Y = np.array([{"y": "yes", "n": "no"}[letters[4]] for letters in _DAYS.split()])
