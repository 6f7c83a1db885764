import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from morphotex.columns import block_indices
from morphotex.descriptors import Radiomics
from morphotex.errors import ConfigError, ImageError
from morphotex.image import Image
from morphotex.pixels import Region
from tests.descriptors.radiomics.regions import ellipsoid, measured, regions

VOXELS = st.tuples(*[st.sampled_from([0.5, 0.7, 1.0, 1.5, 2.5])] * 3)
SETTINGS = st.fixed_dictionaries(
    {
        "modality": st.sampled_from(["CT", "MR", "PT", ""]),
        "spacing": st.sampled_from(["auto", 1, 2, None]),
        "interpolation": st.sampled_from(["linear", "cubic"]),
    }
)


@given(regions(longest=10), VOXELS, SETTINGS, st.permutations(range(3)), st.sets(st.integers(0, 2)))
def test_another_orientation_gives_the_same_features(region, voxel, settings, order, flipped):
    array, mask = region[0] * np.int16(37), region[1]
    turned = (np.flip(each, tuple(flipped)).transpose(order) for each in (array, mask))
    found = measured(*turned, tuple(voxel[axis] for axis in order), **settings)
    assert found == pytest.approx(measured(array, mask, voxel, **settings), rel=1e-6, abs=1e-6, nan_ok=True)


@given(st.one_of(regions(3, 4), regions(2, 4)), VOXELS, SETTINGS, st.sampled_from([0, 1, -2.5, 1e-9, 1e9]))
def test_tiny_flat_and_scattered_regions_give_numbers_or_nan(region, voxel, settings, unit):
    array, mask = (region[0] * unit).astype(np.float32), region[1]
    rank = array.ndim
    found = measured(array, mask, voxel[:rank], aggregation=[f"{rank}D_avg", "2_5D_comb"], **settings)
    assert not np.isinf(np.array(list(found.values()), np.float32)).any()
    assert found["morph_volume" if rank == 3 else "morph_area_2D"] > 0
    assert np.isfinite([found[tag] for tag in ("stat_skew", "ih_entropy", "ivh_i10", "szm_sze_2_5D")]).all()


def test_a_mask_between_the_points_of_a_coarse_grid_keeps_one_voxel():
    mask = np.zeros((20, 20, 20), bool)
    mask[9, 9, 9] = True
    assert measured(np.ones(mask.shape), mask, (0.2,) * 3, spacing=2)["morph_vol_approx"] == 8


def test_the_type_of_the_values_and_other_structures_do_not_matter():
    mask = ellipsoid((5, 6, 7), (2, 1, 1)).astype(np.uint8)
    array = np.random.default_rng(0).integers(0, 900, mask.shape, np.int16)
    expected = measured(array, mask, (2.0, 0.8, 0.8), scaling=(0, 900))
    mask[0, 0, :2] = Region.DEBRIS, Region.IGNORE
    assert measured(array.astype(float), mask, (2.0, 0.8, 0.8), scaling=(0, 900)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("parameters", "count", "blocks"),
    [
        ({"dimensions": 3}, 167, 11),
        ({"dimensions": 3, "masks": False}, 144, 10),
        ({"dimensions": 3, "aggregation": ["3D_avg", "3D_comb", "3D_avg"]}, 208, 11),
        ({"dimensions": 3, "families": ["dzm", "stat"]}, 34, 2),
        ({}, 156, 10),
    ],
)
def test_each_feature_has_its_own_name_and_each_family_a_block(parameters, count, blocks):
    descriptor = Radiomics(**parameters)
    array = np.arange(64).reshape((4, 4, 4) if parameters else (8, 8))
    assert len({column.name for column in descriptor.columns()}) == count
    assert len(block_indices(descriptor.columns())) == blocks
    assert descriptor.measure(Image(array, "ZYX"[-array.ndim :])).shape == (count,)


def test_it_transforms_pictures():
    descriptor, picture = Radiomics(), data.astronaut()[:64, :64]
    row = descriptor.fit_transform([picture], masks=[np.tri(64, dtype=bool)])[0]
    found = dict(zip(descriptor.get_feature_names_out(), row, strict=True))
    assert found["radiomics.morph_area_approx_2D"] == 64 * 65 / 2
    grey = picture @ [0.299, 0.587, 0.114]
    assert found["radiomics.stat_mean"] == pytest.approx(grey[np.tri(64, dtype=bool)].mean(), abs=0.1)


@pytest.mark.parametrize(
    ("parameters", "error", "words"),
    [
        ({"mask": np.zeros((4, 4), bool)}, ImageError, "mask is empty"),
        ({"mask": np.full((4, 4), Region.IGNORE, np.uint8)}, ImageError, "mask is empty"),
        ({"mask": np.ones((4, 5), bool)}, ImageError, r"shape \(4, 5\)"),
        ({"missing": np.ones((4, 4), bool)}, ImageError, "no measurement"),
        ({"intensity_range": (5, 9)}, ImageError, "No voxel of its mask has a value from 5 to 9"),
        ({"spacing": 1}, ImageError, "descriptor.spacing=null"),
        ({"intensity_range": (9, 5)}, ConfigError, "Swap its ends"),
        ({"bin_width": 1, "bin_count": 8}, ConfigError, "bin_width or descriptor.bin_count, not both"),
        ({"aggregation": "3D_avg"}, ConfigError, "needs volumes"),
    ],
)
def test_refusals(parameters, error, words):
    with pytest.raises(error, match=words):
        measured(np.ones((4, 4)), **parameters)
