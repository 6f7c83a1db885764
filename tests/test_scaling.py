import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from morphotex.errors import ImageError
from morphotex.image import Image
from morphotex.pixels import as_image
from morphotex.scaling import ValueRange, out_of_scale, value_range
from tests.data.files import noise

RANDOM = np.random.default_rng(0)
RADIUS = np.hypot(*np.mgrid[:256, :256] - 128)
CHEST = np.where(RADIUS < 80, RANDOM.normal(40, 200, RADIUS.shape), RANDOM.normal(-1000, 10, RADIUS.shape))


@pytest.mark.parametrize("fill", [-2000, -2048, -3024, -9999, -32768])
@pytest.mark.parametrize("blur", [0, 0.7])
def test_a_filled_part_far_below_the_rest_is_padding(fill, blur):
    assert value_range(gaussian_filter(np.where(RADIUS > 128, fill, CHEST), blur).round()).is_padded


@pytest.mark.parametrize(
    "values",
    [
        CHEST,
        np.where(RADIUS < 80, CHEST, -1024),
        np.where(RADIUS < 80, CHEST + 30000, 0),
        np.where(RADIUS < 1.5, -32768, CHEST),
        RANDOM.integers(-4096, 4096, (256, 256)),
        RANDOM.normal(0, 15000, (256, 256)).clip(-32768, 32767),
    ],
    ids=["CT", "an organ on air", "a cell on black", "dead pixels", "phase", "saturated"],
)
def test_ordinary_images_have_no_padding(values):
    assert not value_range(values).is_padded


@pytest.mark.parametrize(
    ("ranges", "refused"),
    [
        ([(100, 140)] * 5 + [(100, 65535)], []),
        ([(0, 0)] * 5 + [(0, 4000)], []),
        ([(0, 1)] * 5 + [(0, 65535)], [5]),
        ([(0, 1)] * 5 + [(1e6, 1e6 + 1)], [5]),
        ([(0, 65535), (0, 1)], []),
    ],
    ids=["dim and bright", "mostly blank", "other units", "far off", "no majority"],
)
def test_only_an_image_that_would_flatten_most_others_is_out_of_scale(ranges, refused):
    assert list(out_of_scale([ValueRange(*bounds) for bounds in ranges])) == refused


def test_a_region_keeps_what_is_missing_black():
    pixels = np.array([[500, 9, 1000], [600, 700, 800]], np.uint16)
    image = Image.of(pixels, scaling=(0, 1000), missing=pixels == 9).cut(np.s_[:1, 1:])
    assert image.standard().tolist() == [[0, 255]]


@pytest.mark.parametrize("wrap", [Image.of, as_image])
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_an_array_of_four_dyes_is_not_taken_for_rgba(wrap, dtype):
    with pytest.raises(ImageError, match="last channel holds measurements"):
        wrap(noise((24, 32, 4), top=4096, dtype=dtype))


@pytest.mark.parametrize(("dtype", "solid"), [(np.int64, 255), (np.uint16, 4095), (float, 1), (float, 255)])
def test_an_opaque_array_keeps_its_colours_in_any_type(dtype, solid):
    colour = (noise((8, 9, 3)) / 255 * solid).astype(dtype)
    assert np.array_equal(Image.of(np.dstack([colour, np.full((8, 9), solid, dtype)])).array, colour)
