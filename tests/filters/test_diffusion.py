import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from morphotex.errors import ConfigError, ImageError
from morphotex.filters import SRAD, PeronaMalik
from morphotex.filters.diffusion import srad_step
from morphotex.filters.noise import add_noise
from tests.descriptors.reference import images

PEAK = np.array([[1, 1, 1], [1, 2, 1], [1, 1, 1]], np.float32)


def neighbours(values):
    """Return north, south, west and east, with borders replicated."""
    padded = np.pad(values, 1, "edge")
    return np.array([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])


def test_one_step_of_each_worked_by_hand():
    echo = PEAK.copy()
    srad_step(echo, 0.25, 0.5)
    assert_allclose(echo, [[1, 1.036765, 1], [1.036765, 1.698368, 1.114051], [1, 1.114051, 1]], atol=1e-6)
    side = 1.073576
    expected = [[1, side, 1], [side, 1.705696, side], [1, side, 1]]
    assert_allclose(PeronaMalik(steps=1, kappa=1 / 255).apply(PEAK), expected, atol=1e-6)


@given(images(), st.sampled_from(["exponential", "rational"]))
def test_perona_malik_equals_its_definition(image, conduction):
    values = image.astype(float) / 255
    for _ in range(3):
        d = neighbours(values) - values
        g = np.exp(-((d / 0.1) ** 2)) if conduction == "exponential" else 1 / (1 + (d / 0.1) ** 2)
        values = values + 0.2 * (g * d).sum(axis=0)
    assert_allclose(PeronaMalik(3, conduction=conduction).apply(image), 255 * values, atol=1e-3)


@given(images())
def test_srad_equals_its_definition(image):
    low, span = float(image.min()), float(np.ptp(image))
    echo = np.exp((image - low) / span).astype(float)
    for _ in range(3):
        q0 = echo.var() / echo.mean() ** 2
        d = (neighbours(echo) - echo) / echo
        q = ((d**2).sum(axis=0) / 2 - d.sum(axis=0) ** 2 / 16) / (1 + d.sum(axis=0) / 4) ** 2
        c = np.clip(1 / (1 + (q - q0) / (q0 * (1 + q0))), 0, 1)
        _, south, _, east = neighbours(c)
        echo = echo + 0.5 / 4 * (np.array([c, south, c, east]) * d * echo).sum(axis=0)
    assert_allclose(SRAD(3, region=(0, 0, 1, 1)).apply(image), np.log(echo) * span + low, atol=1e-3)


def test_srad_smooths_speckle_and_keeps_an_edge_though_most_of_the_frame_is_black():
    scan = np.zeros((64, 160), np.uint8)
    scan[:, :32], scan[:, 32:64] = 60, 180
    noisy = add_noise(scan, "speckle", 0.15)
    result = SRAD().apply(noisy)
    assert result[:, 4:28].std() < noisy[:, 4:28].std() / 3
    assert result[:, 33].mean() - result[:, 30].mean() > 90


def test_srad_leaves_an_image_without_speckle_unchanged():
    halves = np.repeat(np.array([[50, 200]] * 20, np.uint8), 20, axis=1)
    assert_array_equal(SRAD().apply(halves), halves)


def test_unusable_settings_are_refused():
    with pytest.raises(ConfigError, match=r"0\.25"):
        PeronaMalik(rate=0.3).transform([PEAK])
    with pytest.raises(ImageError, match="under two pixels"):
        SRAD(region=(0.5, 0.5, 0.2, 0.2)).transform([PEAK])
