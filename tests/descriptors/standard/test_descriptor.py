from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

from morphotex.columns import block_indices
from morphotex.descriptors import Standard
from morphotex.descriptors.standard.descriptor import BLOCKS, BlockName
from morphotex.errors import ConfigError
from morphotex.pixels import Region

pytestmark = pytest.mark.filterwarnings("error")
PHOTOGRAPH = data.astronaut()[40:232:2, 130:322:2].copy()


def named(descriptor, image, mask=None):
    (row,) = descriptor.transform([image], None if mask is None else [mask])
    return dict(zip(descriptor.get_feature_names_out(), row, strict=True))


def disc(radius, side=96, centre=None):
    return cv2.circle(np.zeros((side, side), np.uint8), centre or (side // 2, side // 2), radius, 1, -1)


def moved(name, changed, other):
    """How far a change moves a block, as a share of the way to another picture."""
    own, after, far = Standard(blocks=name).transform([PHOTOGRAPH, changed, other])
    return np.linalg.norm(after - own) / np.linalg.norm(far - own)


@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.tuples(*[st.sampled_from([1, 2, 7, 28, 33, 97, 600])] * 2),
    channels=st.sampled_from([(), (3,), (4,)]),
    levels=st.sampled_from([1, 2, 256, 65536]),
    covered=st.sampled_from([0, 0.001, 0.5, 1]),
)
def test_any_image_and_mask_give_finite_features(seed, shape, channels, levels, covered):
    random = np.random.default_rng(seed)
    image = random.integers(0, levels, shape + channels).astype(np.uint16 if levels > 256 else np.uint8)
    mask = (random.random(shape) < covered) * random.integers(1, 4, shape)
    features = named(Standard(masks=True), image, mask)
    assert len(features) == len(Standard(masks=True).columns())
    assert np.isfinite(list(features.values())).all()


def test_values_far_outside_the_byte_scale_give_finite_features():
    images = [np.random.default_rng(0).normal(0, spread, (40, 40, 3)) for spread in (1e3, 1e6)]
    assert np.isfinite(Standard().transform(images)).all()


def test_each_block_alone_is_its_part_of_the_whole():
    whole, mask = Standard(masks=True), disc(40) + disc(15)
    (features,), members = whole.transform([PHOTOGRAPH], [mask]), block_indices(whole.columns())
    assert list(members) == list(BLOCKS) == list(get_args(BlockName))
    for name, indices in members.items():
        assert_array_equal(Standard(name, masks=True).transform([PHOTOGRAPH], [mask])[0], features[indices])


def test_grey_stored_as_colour_gives_the_same_features():
    grey = data.camera()[100:180, 200:280]
    assert_allclose(*Standard().transform([grey, np.dstack([grey] * 3)]), atol=2e-3)


@pytest.mark.parametrize("name", ["colour", "palette", "texture", "motifs", "filters", "centre", "radial"])
def test_blocks_that_ignore_a_quarter_turn(name):
    assert moved(name, np.rot90(PHOTOGRAPH), data.coffee()[::4, ::6]) < 0.2


def test_gradients_see_a_quarter_turn():
    assert moved("gradients", np.rot90(PHOTOGRAPH), data.coffee()[::4, ::6]) > 0.8


def test_filters_ignore_exposure_more_than_the_centre_block():
    dim, other = PHOTOGRAPH * np.float32(0.5), data.coffee()[::4, ::6]
    assert moved("filters", dim, other) < 0.75 * moved("centre", dim, other)


def test_pooled_blocks_see_less_of_a_zoom_than_blocks_of_fixed_scales():
    halved = cv2.resize(data.gravel(), (256, 256), interpolation=cv2.INTER_AREA)
    images = [data.gravel()[:256, :256], halved, data.brick()[:256, :256]]

    def zoom_as_share_of_class(name):
        near, far, other = Standard(name).transform(images)
        return np.linalg.norm(far - near) / np.linalg.norm(other - near)

    assert max(map(zoom_as_share_of_class, ["patches", "motifs"])) < zoom_as_share_of_class("filters")


def test_a_flat_colour_votes_for_the_bins_round_it():
    # Lightness 100 (0.299 * 140 + 0.587 * 100 + 0.114 * 120) / 255 = 44.8, and red-green 0.45 * 40 = 18.
    palette = named(Standard("palette"), np.full((9, 9, 3), (140, 100, 120), np.uint8))
    assert sum(share > 0 for share in palette.values()) == 4
    assert sum(palette.values()) == pytest.approx(1, abs=1e-4)
    assert palette["palette.lightness_40.red_green_20.yellow_blue_0"] == pytest.approx(
        0.76 * 10 / 12, abs=1e-3
    )


def test_the_radial_profile_of_a_bright_disc():
    profile = named(Standard("radial"), disc(25) * 200)
    assert profile["radial.lightness.ring0"] > 1 > 0 > profile["radial.lightness.ring6"]
    assert profile["radial.outward_share.ring3"] < -0.8
    assert profile["radial.edge.ring0"] == pytest.approx(0, abs=1e-3)


def test_sizes_are_in_the_images_own_pixels():
    mask = disc(300, 900) + disc(150, 900)
    assert mask.max() == Region.NUCLEUS
    found = named(Standard(["size", "shape"], masks=True), mask * 100, mask)
    assert np.exp(found["size.log_area"]) == pytest.approx(np.pi * 300**2, rel=0.01)
    assert found["size.nucleus_share"] == pytest.approx(0.25, abs=0.01)
    assert np.expm1(found["shape.log_major_axis"]) == pytest.approx(300, rel=0.01)
    assert found["shape.elongation"] == pytest.approx(0, abs=0.01)


def test_with_a_mask_only_the_objects_neighbourhood_counts():
    image, mask = data.camera().copy(), disc(30, 512, (300, 150))
    scribbled = image.copy()
    scribbled[220:] = 0
    assert_array_equal(*Standard(masks=True).transform([image, scribbled], [mask, mask]))
    assert not np.allclose(*Standard().transform([image, scribbled], [mask, mask]))


@pytest.mark.parametrize(
    ("descriptor", "message"),
    [
        (Standard("shape"), "Give --masks"),
        (Standard(masks=True), "give each image's mask"),
        (Standard(["color"]), "cannot be"),
        (Standard("color"), "Did you mean 'colour'"),
        (Standard([]), "cannot be"),
    ],
)
def test_refusals(descriptor, message):
    with pytest.raises(ConfigError, match=message):
        descriptor.transform([PHOTOGRAPH])
