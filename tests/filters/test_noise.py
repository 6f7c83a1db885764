import numpy as np
import pytest
from numpy.testing import assert_array_equal

from morphotex.filters.noise import add_noise

GREY = np.full((200, 200), 100, np.uint8)


def test_salt_and_pepper_turns_whole_pixels_black_or_white_at_the_density():
    noisy = add_noise(np.dstack([GREY] * 3), "salt_pepper", 0.3)
    assert not np.ptp(noisy, axis=2).any()
    assert [np.mean(noisy == value) for value in (0, 100, 255)] == pytest.approx([0.15, 0.7, 0.15], abs=0.01)


@pytest.mark.parametrize(("kind", "deviation"), [("gaussian", 25.5), ("speckle", 10)])
def test_gaussian_noise_adds_and_speckle_multiplies(kind, deviation):
    noisy = add_noise(GREY, kind, 0.1)
    assert (noisy.mean(), noisy.std()) == pytest.approx((100, deviation), rel=0.02)


def test_noise_follows_the_images_content_and_the_seed():
    def hit(image, seed):
        return add_noise(image, "salt_pepper", 0.3, seed) != image

    assert_array_equal(hit(GREY, 1), hit(GREY.copy(), 1))
    assert (hit(GREY, 1) != hit(GREY, 2)).any()
    assert (hit(GREY, 1) != hit(GREY + 1, 1)).any()
