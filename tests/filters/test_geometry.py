import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from morphotex.errors import ConfigError
from morphotex.filters import Crop, Resize

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 80), np.uint8)


def test_shrinking_averages_and_can_keep_the_aspect():
    means = IMAGE.reshape(10, 4, 20, 4).mean(axis=(1, 3))
    assert_allclose(Resize(20, keep_aspect=True).apply(IMAGE), means, atol=0.5)


def test_a_long_image_is_averaged_along_its_length_while_it_grows_across():
    stripes = np.tile(np.array([0, 0, 0, 200], np.uint8), (2, 16))
    assert_array_equal(Resize(16).apply(stripes), np.full((16, 16), 50))


def test_a_resized_mask_gains_no_codes():
    mask = (IMAGE > 128).astype(np.uint8) * 2
    assert set(Resize(57).apply_to_mask(mask).flat) == {0, 2}


def test_an_edges_own_share_overrules_the_margin():
    crop = Crop(margin=0.1, top=0.25, right=0)
    assert crop.source_frame(40, 80) == (10, 8, 36, 80)
    assert_array_equal(crop.apply(IMAGE), IMAGE[10:36, 8:])


def test_a_crop_that_leaves_nothing_is_refused():
    with pytest.raises(ConfigError, match="leaves nothing"):
        Crop(top=0.6, bottom=0.5).apply(IMAGE)
