import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import pearsonr

from morphotex.descriptors import Intensity, Radiomics, Shape, Standard
from morphotex.image import Image
from tests.data.files import noise

NAMES = ("a", "b")


def measured(array, mask=None, **fields):
    fields = {"channels": NAMES, "channel_scalings": ((0, 1), (0, 1))} | fields
    descriptor = Intensity(NAMES)
    values = descriptor.measure(Image(array, "ZYXC"[-array.ndim :], **fields), mask)
    return dict(zip(descriptor.get_feature_names_out(), values, strict=True))


@given(background=st.integers(0, 5000), level=st.integers(100, 60000), side=st.integers(2, 12))
@pytest.mark.parametrize("shape", [(30, 40), (14, 30, 40)])
@pytest.mark.parametrize("masked", [False, True])
def test_the_total_is_the_sum_above_the_background_and_is_never_clipped(
    shape, masked, background, level, side
):
    mask = np.zeros(shape, np.uint8)
    mask[(slice(1, 1 + side),) * len(shape)] = 1
    array = np.stack([mask * float(level) + background, 0 * mask], axis=-1)
    found = measured(array, mask if masked else None, spacing=(0.5,) * len(shape))
    assert np.exp(found["a.total.log_intensity"]) == pytest.approx(level * (side / 2) ** len(shape), rel=0.01)
    assert np.exp(found["a.intensity.log_stained_mean"]) == pytest.approx(level, rel=1e-3)
    assert np.isfinite([*found.values()]).all()


@pytest.mark.parametrize(("shape", "tolerance"), [((30, 40), 1e-5), ((700, 800), 0.01)])
def test_colocalisation_is_pearson_s_coefficient_inside_the_mask(shape, tolerance):
    first, inside = noise(shape).astype(float), noise(shape, seed=2) > 50
    second = np.where(inside, first, -first) + noise(shape, seed=1)
    found = measured(np.dstack([first, second]), inside.view(np.uint8))["colocalisation.a.with.b"]
    assert_allclose(found, pearsonr(first[inside], second[inside])[0], atol=tolerance)


@pytest.mark.parametrize(
    ("descriptor", "once"),
    [(Standard(masks=True), "shape"), (Radiomics(), "radiomics.morph"), (Shape(), "shape")],
)
def test_a_mask_is_measured_once_however_many_channels_there_are(descriptor, once):
    each = descriptor.for_channels(["a", "b", "c"])
    assert sum(any(column.block == once for column in own.columns()) for own in each) == 1


def test_chosen_blocks_are_all_that_each_channel_gets():
    each = Standard(blocks=["colour", "texture"]).for_channels(NAMES)
    assert [(own.channel, own.blocks) for own in each] == [(name, ["colour", "texture"]) for name in NAMES]
