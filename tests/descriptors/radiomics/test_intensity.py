import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from morphotex.errors import ImageError
from tests.descriptors.radiomics.regions import measured, regions

RAMP = np.arange(-1100, 500, 10, np.int16).reshape(4, 5, 8)


@given(regions(), st.sampled_from([1, 0.37]))
def test_statistics_are_those_of_numpy_and_scipy(region, unit):
    array, mask = (region[0] * unit + 3).astype(np.float32), region[1]
    x = array[mask].astype(float)
    p10, p25, median, p75, p90 = np.percentile(x, [10, 25, 50, 75, 90])
    middle = x[(x >= p10) & (x <= p90)]
    expected = [
        *(x.mean(), x.var(), *((stats.skew(x), stats.kurtosis(x)) if np.ptp(x) else (0, 0))),
        *(median, x.min(), p10, p90, x.max(), p75 - p25, np.ptp(x), np.abs(x - x.mean()).mean()),
        np.abs(middle - middle.mean()).mean() if len(middle) else np.nan,
        *(
            np.abs(x - median).mean(),
            x.std() / x.mean(),
            (p75 - p25) / (p75 + p25),
            x @ x,
            np.sqrt(x @ x / len(x)),
        ),
    ]
    found = measured(array, mask, families="stat")
    assert list(found.values()) == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_the_histogram_counts_from_the_first_bin_and_takes_the_mode_nearest_the_mean():
    array = np.repeat([3, 4, 6, 9], [4, 1, 4, 1]).reshape(2, 5)
    found = measured(array, bin_width=1, intensity_range=(1, None), families="ih")
    assert found["ih_mode"] == 6
    assert (found["ih_max_grad"], found["ih_max_grad_g"]) == (2, 2)
    assert (found["ih_min_grad"], found["ih_min_grad_g"]) == (-2, 4)
    assert found["ih_uniformity"] == pytest.approx(0.34)
    assert found["ih_entropy"] == pytest.approx(stats.entropy([4, 1, 4, 1], base=2))


@given(regions())
def test_the_volume_histogram_is_read_off_its_curve(region):
    x = region[0][region[1]]
    levels = np.arange(-3, 21)
    volumes, fractions = np.array([np.mean(x >= level) for level in levels]), (levels + 3) / 23
    v10, v90 = (volumes[fractions >= share].max() for share in (0.1, 0.9))
    i10, i90 = (levels[volumes <= share].min() for share in (0.1, 0.9))
    found = measured(*region, intensity_range=(-3, 20), families="ivh")
    assert list(found.values()) == pytest.approx([v10, v90, i10, i90, v10 - v90, i10 - i90])


@given(regions(longest=12), st.tuples(*[st.sampled_from([0.8, 2.0, 3.0, 7.0])] * 3))
def test_peaks_average_the_part_of_a_sphere_that_was_imaged(region, voxel):
    array, mask = region
    places = np.argwhere(np.ones_like(mask)) * voxel
    near = (np.linalg.norm(places - at * voxel, axis=1) <= 6.2035 for at in np.argwhere(mask))
    means = np.array([array.ravel()[each].mean() for each in near])
    expected = [means[array[mask] == array[mask].max()].max(), means.max()]
    found = measured(array, mask, voxel, spacing=None, families="loc")
    assert list(found.values()) == pytest.approx(expected)


def test_a_peak_far_from_the_edge_takes_the_whole_sphere():
    array = np.zeros((21, 21, 21), np.int16)
    array[10, 10, 10] = 123
    # 123 points of a cubic lattice lie within 3.1 steps of one of them.
    assert measured(array, array > 0, (2.0,) * 3, families="loc")["loc_peak_glob"] == 1


@pytest.mark.parametrize(
    ("array", "parameters", "ends"),
    [
        (RAMP, {"modality": "CT"}, (1, 60)),
        (RAMP + 1100, {"modality": "CT"}, (41, 104)),
        (RAMP + 1100, {"modality": "CT", "bin_width": 100}, (11, 26)),
        (RAMP, {"modality": "CT", "intensity_range": (-500, 400)}, (1, 37)),
        (RAMP / 300, {"modality": "MR"}, (1, 32)),
        (RAMP / 400 + 4, {"modality": "PT", "scaling": (-1, 64)}, (6, 21)),
        (RAMP + 1400, {"scaling": (0, 4095)}, (5, 30)),
        (RAMP + 1400, {"scaling": (0, 4095), "bin_width": 100}, (1, 16)),
        (RAMP, {"scaling": (0, 4095), "bin_count": 8}, (1, 8)),
        ((RAMP // 10 + 120).astype(np.uint8), {}, (3, 43)),
    ],
)
def test_bins_by_modality(array, parameters, ends):
    found = measured(array, families="ih", **parameters)
    assert (found["ih_min"], found["ih_max"]) == ends


def test_resegmentation_and_missing_voxels_leave_the_shape_alone():
    array = RAMP.copy()
    array[0, 0, 0] = 30_000
    for parameters, ends in [
        ({"intensity_range": (None, 0)}, (-1090, 0)),
        ({"outliers": 3}, (-1090, 490)),
        ({"missing": array > 100}, (-1090, 100)),
    ]:
        found = measured(array, **parameters)
        assert (found["stat_min"], found["stat_max"], found["morph_vol_approx"]) == (*ends, RAMP.size)


def test_metal_fits_the_automatic_bins_and_too_many_stated_ones_are_refused():
    array = RAMP.copy()
    array[0, 0, 0] = 32_767
    assert measured(array, modality="CT")["ih_max"] == 1024
    with pytest.raises(ImageError, match=r"33,768 bins of 1 from -1000.*larger descriptor.bin_width"):
        measured(array, modality="CT", bin_width=1)
