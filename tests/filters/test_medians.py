import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.ndimage import median_filter
from scipy.stats import binom
from skimage import data

from morphotex.filters import AdaptiveMedian, Median, SwitchingMedian
from morphotex.filters.noise import add_noise
from tests.descriptors.reference import images

DENSITIES = st.sampled_from([0, 0.05, 0.4, 0.9, 1])


def window(row, column, reach):
    return np.s_[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]


def slow_adaptive(image):
    padded, result = np.pad(image, 3, "edge"), image.copy()
    for (row, column), value in np.ndenumerate(image):
        for reach in (1, 2, 3):
            values = padded[window(row + 3, column + 3, reach)]
            result[row, column] = middle = np.median(values)
            if values.min() < middle < values.max():
                result[row, column] = value if values.min() < value < values.max() else middle
                break
    return result


def levelled(image):
    return np.where(np.floor(image) == 255, 255, image)


def slow_impulses(image):
    """Find the extreme pixels whose company noise alone could explain."""
    image = levelled(image)
    padded, chances, hits = np.pad(image, 1, constant_values=128), 0, 0
    for (row, column), value in np.ndenumerate(image):
        around = np.delete(padded[window(row + 1, column + 1, 1)], 4)
        dark, light = int(around.max() < 192), int(around.min() >= 64)
        chances, hits = chances + dark + light, hits + dark * (value == 255) + light * (value == 0)
    equals = [np.sum(image[window(*place, 2)] == value) - 1 for place, value in np.ndenumerate(image)]
    chance = binom.sf(np.reshape(equals, image.shape) - 1, 24, hits / max(chances, 1))
    return np.isin(image, (0, 255)) & (chance > 1e-5) & (hits > 0)


def slow_switching(image, impulses):
    result = image.copy()
    for row, column in np.argwhere(impulses):
        for reach in (1, 2, 3):
            values = image[window(row, column, reach)]
            sound = values[~impulses[window(row, column, reach)]]
            if sound.size:
                result[row, column] = np.median(sound) + (0.5 if image.dtype == np.uint8 else 0)
                break
    return result


@given(images(), st.sampled_from([3, 5, 7]))
def test_the_plain_median_equals_scipys(image, side):
    assert_array_equal(Median(side).apply(image), median_filter(image, side, mode="nearest"))


@given(images(), DENSITIES)
def test_the_adaptive_median_equals_its_definition(image, density):
    noisy = add_noise(image, "salt_pepper", density)
    assert_array_equal(AdaptiveMedian().apply(noisy), slow_adaptive(noisy))


@given(images(3, 16), DENSITIES)
def test_the_switching_median_equals_its_definition(image, density):
    noisy = add_noise(image, "salt_pepper", density)
    extremes = np.isin(levelled(noisy), (0, 255))
    assert_array_equal(SwitchingMedian(False).apply(noisy), slow_switching(noisy, extremes))
    assert_array_equal(SwitchingMedian().apply(noisy), slow_switching(noisy, slow_impulses(noisy)))


def test_the_switching_median_is_right_across_its_blocks_and_beside_real_areas():
    image = data.camera()[150:220, 200:270].copy()
    image[10:40, 10:40], image[50:, 30:] = 0, 255
    noisy = add_noise(image, "salt_pepper", 0.2)
    assert_array_equal(SwitchingMedian().apply(noisy), slow_switching(noisy, slow_impulses(noisy)))


@pytest.mark.parametrize("stage", [Median(), AdaptiveMedian(), SwitchingMedian(False)], ids=repr)
def test_channels_are_filtered_apart(stage):
    noisy = add_noise(data.astronaut()[:40, :50].copy(), "salt_pepper", 0.6)
    assert_array_equal(stage.apply(noisy), cv2.merge([stage.apply(plane) for plane in cv2.split(noisy)]))


@pytest.mark.parametrize(
    ("stage", "decibels"),
    [(Median(3), 18.1), (Median(5), 25.4), (AdaptiveMedian(), 28.8), (SwitchingMedian(), 31.2)],
    ids=repr,
)
def test_peak_signal_to_noise_at_40_percent(stage, decibels):
    clean = data.camera()
    assert cv2.PSNR(stage.apply(add_noise(clean, "salt_pepper", 0.4)), clean) == pytest.approx(
        decibels, abs=0.4
    )


def drawing():
    image = np.full((120, 160), 140, np.uint8)
    image[:, :50], image[70:110, 90:150] = 0, 255
    cv2.circle(image, (50, 40), 22, 255, -1)
    cv2.line(image, (5, 115), (150, 5), 0)
    cv2.line(image, (10, 80), (40, 80), 255)
    return image


@pytest.mark.parametrize(
    "clean", [drawing(), data.checkerboard(), cv2.merge([drawing(), ~drawing(), drawing()])]
)
def test_the_switching_median_leaves_real_black_and_white_alone(clean):
    assert_array_equal(SwitchingMedian().apply(clean), clean)
    assert not np.array_equal(SwitchingMedian(keep_areas=False).apply(clean), clean)


def test_the_switching_median_cleans_inside_real_black_and_white():
    clean = drawing()
    spotted = clean.copy()
    spotted[100, 10], spotted[90, 120], spotted[10, 100] = 255, 0, 255
    assert_array_equal(SwitchingMedian().apply(spotted), clean)
    assert np.mean(SwitchingMedian().apply(add_noise(clean, "salt_pepper", 0.3)) == clean) > 0.95


def test_the_switching_median_removes_the_salt_of_a_16_bit_array():
    image = np.full((40, 40), 100 * 256, np.uint16)
    image[5::9, 5::9] = 65535
    assert_array_equal(SwitchingMedian().transform([image])[0], 100)
