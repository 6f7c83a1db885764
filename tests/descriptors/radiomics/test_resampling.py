import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage

from morphotex.descriptors.radiomics import resampling
from morphotex.descriptors.radiomics.resampling import Axis, automatic_spacing, resample
from morphotex.errors import ImageError
from tests.descriptors.radiomics.regions import ellipsoid, measured, regions

STEPS = st.tuples(*[st.sampled_from([0.4, 2 / 3, 1.0, 1.3, 2.0])] * 3)


def by_scipy(array, steps, order):
    """Resample the whole array on the grid of IBSI's manual."""
    sizes = np.ceil(np.round(np.divide(array.shape, steps), 9))
    places = [
        np.clip((n - 1 - step * (size - 1)) / 2 + step * np.arange(size), 0, n - 1)
        for n, step, size in zip(array.shape, steps, sizes, strict=True)
    ]
    return ndimage.map_coordinates(
        array.astype(float), np.meshgrid(*places, indexing="ij"), order=order, mode="mirror"
    )


@given(regions(longest=9), STEPS, st.booleans())
def test_values_are_those_of_scipy(region, steps, cubic):
    grid = list(map(Axis.centred, region[0].shape, steps))
    assert_allclose(
        resample(region[0], grid, cubic=cubic), by_scipy(region[0], steps, 3 if cubic else 1), atol=1e-4
    )


@pytest.mark.parametrize("cubic", [False, True])
def test_a_part_taken_in_slabs_equals_that_part_of_the_whole(cubic, monkeypatch):
    array, steps = np.random.default_rng(0).normal(size=(70, 40, 40)), (0.7, 1.3, 1.0)
    parts = range(25, 70), range(13, 17), range(5)
    grid = list(map(Axis.part, map(Axis.centred, array.shape, steps), parts))
    monkeypatch.setattr(resampling, "_SLAB", 100)
    expected = by_scipy(array, steps, 3 if cubic else 1)[np.ix_(*parts)]
    assert_allclose(resample(array, grid, cubic=cubic), expected, atol=1e-5)


@given(regions(longest=9), STEPS, st.sampled_from([0.5, 0.25]))
def test_the_region_is_what_resampling_the_whole_image_gives(region, steps, threshold):
    array, mask = np.pad(region[0] * 7, 3, "reflect"), np.pad(region[1], 3)
    inside = by_scipy(mask, steps, 1).round(9) >= threshold
    found = measured(array, mask, tuple(1 / step for step in steps), spacing=1, mask_threshold=threshold)
    if inside.any():
        assert found["morph_vol_approx"] == inside.sum()
        assert found["stat_mean"] == pytest.approx(by_scipy(array, steps, 1).round(9).round()[inside].mean())
    else:
        assert found["morph_vol_approx"] >= 1


def test_a_rounded_spacing_adds_no_point():
    assert Axis.centred(512, 1 / 0.683594).size == 350


@pytest.mark.parametrize(
    ("usual", "voxels", "side"),
    [
        ((2.5, 0.7, 0.7), 0, 1),
        ((5, 0.5, 0.5), 0, 1),
        ((4.07, 4.07, 4.07), 0, 4.07),
        ((0.0008, 0.0001, 0.0001), 0, 0.0002),
        ((0.7, 0.7), 0, 0.7),
        ((1, 1, 1), 512**3, 4),
    ],
)
def test_the_automatic_spacing(usual, voxels, side):
    assert automatic_spacing(usual, voxels) == side


@pytest.mark.parametrize("masks", [True, False])
def test_a_large_scan_is_never_copied(masks, monkeypatch):
    monkeypatch.setattr(resampling, "_WHOLE_VOLUME", 2**15)
    monkeypatch.setattr(resampling, "_SLAB", 2**18)
    shape, ball = (200, 256, 256), ellipsoid((5, 5, 5), (1, 1, 1))
    array, mask = np.broadcast_to(np.arange(256, dtype=np.int16), shape), np.zeros(shape, np.uint8)
    mask[tuple(slice(100, 100 + n) for n in ball.shape)] = ball
    measured(array[:9, :9, :9], None, (1.0,) * 3)
    tracemalloc.start()
    found = measured(array, mask if masks else None, (1.0,) * 3, modality="CT", masks=masks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.size / 2
    assert found["stat_mean"] == pytest.approx(array[mask > 0].mean() if masks else 127.5, abs=0.1)


def test_a_region_too_large_for_its_spacing_is_refused():
    with pytest.raises(ImageError, match=r"1,000,000,000 voxels.*larger descriptor.spacing"):
        measured(np.ones((10, 10, 10)), None, (1.0,) * 3, spacing=0.01)
