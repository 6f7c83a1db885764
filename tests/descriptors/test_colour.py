import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from morphotex.descriptors import ColourHistogram, ColourStatistics

IMAGE = (255 * np.random.default_rng(0).beta(2, 5, (20, 30, 3))).astype(np.uint8)


def test_statistics_inside_a_mask_equal_scipys():
    mask = np.tri(20, 30, dtype=np.uint8)
    expected = [
        [
            values.mean(),
            values.std(),
            stats.skew(values),
            stats.kurtosis(values),
            stats.entropy(np.unique(values, return_counts=True)[1], base=2),
            *np.percentile(values, [10, 50, 90], method="inverted_cdf"),
        ]
        for values in IMAGE[mask == 1].T.astype(float)
    ]
    assert_allclose(ColourStatistics().describe(IMAGE, mask), np.ravel(expected))


def test_histograms_equal_numpys():
    joint, _ = np.histogramdd(IMAGE.reshape(-1, 3), 5, [(0, 256)] * 3)
    apart = [joint.sum(axis=others) for others in [(1, 2), (0, 2), (0, 1)]]
    assert_allclose(ColourHistogram("rgb", 5, joint=True).describe(IMAGE), joint.ravel() / 600)
    assert_allclose(ColourHistogram("rgb", 5).describe(IMAGE), np.ravel(apart) / 600)


def test_names_say_which_colour_was_seen():
    descriptor = ColourHistogram(bins=4, joint=True)
    blue = descriptor.describe(np.full((4, 4, 3), (0, 0, 100), np.uint8))
    name = descriptor.get_feature_names_out()[blue.argmax()]
    assert name == "colour_histogram.hue_128-191.saturation_192-255.value_64-127"
