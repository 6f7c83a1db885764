import numpy as np
import pytest

from morphotex.errors import ImageError
from morphotex.pixels import as_image


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0, 0.5, 1], float, [0, 127.5, 255]),
        ([0, 7, 200], float, [0, 7, 200]),
        ([0, 512, 65280], np.uint16, [0, 2, 255]),
        ([-1000, 0, 1000], np.int16, [0, 125, 250]),
        ([1e6, 1e6 + 1, 1e6 + 2], float, [0, 1, 2]),
        ([False, True, True], bool, [0, 255, 255]),
    ],
)
def test_any_range_comes_to_the_byte_scale(values, dtype, expected):
    assert as_image(np.array([values], dtype)).tolist() == [expected]


def test_alpha_is_laid_on_white():
    assert as_image(np.array([[[10, 20, 30, 255], [10, 20, 30, 0]]], np.uint8)).tolist() == [
        [[10, 20, 30], [255] * 3]
    ]


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((0, 3)), np.full((2, 2), np.nan), [["a"]]])
def test_what_is_no_image_is_refused(array):
    with pytest.raises(ImageError):
        as_image(array)
