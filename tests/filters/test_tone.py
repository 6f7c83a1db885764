import numpy as np
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from skimage import color, data

from morphotex.filters import CLAHE, Gaussian, Grey

PHOTOGRAPH = data.immunohistochemistry()[:128, :128].copy()


def test_grey_has_the_luma_weights():
    assert_allclose(Grey().apply(PHOTOGRAPH), PHOTOGRAPH @ [0.299, 0.587, 0.114], atol=0.51)


def test_the_gaussian_equals_scipys():
    expected = gaussian_filter(PHOTOGRAPH.astype(float), 2, mode="nearest", axes=(0, 1))
    assert_allclose(Gaussian(2).apply(PHOTOGRAPH), expected, atol=0.51)


def test_clahe_raises_contrast_and_keeps_colour():
    dull = PHOTOGRAPH // 4 + 96
    before, after = color.rgb2lab(dull), color.rgb2lab(CLAHE(tiles=2).apply(dull))
    assert after[..., 0].std() > 1.5 * before[..., 0].std()
    assert np.abs(after - before)[..., 1:].mean() < 1
