import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label, regionprops

from morphotex.descriptors import Shape
from morphotex.errors import ConfigError, ImageError
from tests.segmentation.scenes import disc, drawn


def measured(mask, features="all", image=None):
    shape = Shape(features)
    values = shape.transform([np.zeros(mask.shape, np.uint8) if image is None else image], [mask])[0]
    return {
        name.removeprefix("shape."): value
        for name, value in zip(shape.get_feature_names_out(), values, strict=True)
    }


def blob(seed):
    field = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(40, 50)), (0, 0), 3)
    numbers = label(field > np.median(field))
    return numbers == np.bincount(numbers.ravel())[1:].argmax() + 1


def test_a_rectangle_has_its_known_measures():
    values = measured(np.pad(np.ones((10, 20), bool), 5))
    expected = {
        "area": 200,
        "perimeter": 56,
        "circularity": 0.8014,
        "major_axis": 23.0651,
        "minor_axis": 11.4891,
    }
    expected |= {"eccentricity": 0.8671, "solidity": 1, "extent": 1, "convexity": 1, "hu1": -np.log10(0.2075)}
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_a_disc_has_its_known_measures():
    values = measured(disc((40, 40), 20))
    expected = {
        "area": 1257,
        "perimeter": 131.882,
        "circularity": 0.9082,
        "solidity": 0.9632,
        "radius_entropy": 0,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 2**16))
def test_measures_equal_those_of_scikit_image(seed):
    mask = blob(seed)
    values, (theirs,) = measured(mask), regionprops(mask.astype(int))
    names = {"major_axis": "axis_major_length", "minor_axis": "axis_minor_length"}
    for name in ("area", "major_axis", "minor_axis", "eccentricity", "solidity", "extent"):
        assert values[name] == pytest.approx(theirs[names.get(name, name)])
    assert [10 ** -abs(values[f"hu{n}"]) for n in (2, 3, 4)] == pytest.approx(theirs.moments_hu[1:4])


@given(st.integers(0, 2**16), st.integers(1, 3))
def test_shifts_and_quarter_turns_change_nothing(seed, turns):
    moved = np.pad(np.rot90(blob(seed), turns), ((7, 0), (2, 9)))
    assert measured(moved, "outline") == pytest.approx(measured(blob(seed), "outline"), abs=1e-6)


def test_colour_shares_are_of_the_object_alone():
    mask = disc((40, 40), 20)
    image = np.where(mask[..., None], (100, 60, 40), (0, 255, 0)).astype(np.uint8)
    values = measured(mask, "basic", image)
    assert list(values) == ["area", "perimeter", "red_share", "green_share", "blue_share"]
    assert list(values.values())[2:] == pytest.approx([50, 30, 20])
    assert measured(mask, "basic")["red_share"] == pytest.approx(100 / 3)


def test_the_nucleus_is_measured_against_its_own_cell():
    mask = drawn([((40, 40), 20), ((80, 80), 8)], [((40, 50), 5), ((80, 80), 4)])
    values = measured(mask)
    assert (values["area"], values["nucleus_area"], values["nucleus_lobes"]) == (1257, 81, 1)
    assert values["nucleus_to_cell"] == pytest.approx(81 / 1257)
    assert values["nucleus_to_cytoplasm"] == pytest.approx(81 / 1176)
    assert values["nucleus_offset"] == pytest.approx(0.5, abs=1e-3)
    assert np.isnan(measured(mask > 0)["nucleus_to_cell"])


def test_particles_are_counted_and_averaged():
    mask = disc((20, 20), 5) | disc((60, 60), 20) | disc((90, 5), 0)
    values = measured(mask, "particles")
    assert values["particles"] == 3
    assert (values["area_mean"], values["area_sd"]) == pytest.approx((1339 / 3, np.std([81, 1257, 1])))
    assert np.isfinite(list(values.values())).all()


def test_an_empty_or_absent_mask_is_refused():
    with pytest.raises(ImageError, match="mask is empty"):
        measured(np.zeros((9, 9), bool))
    with pytest.raises(ConfigError, match="need a mask"):
        Shape().transform([np.zeros((9, 9))])


def test_a_field_gives_the_median_of_its_whole_cells():
    mask = disc((20, 20), 5) | disc((20, 50), 6) | disc((20, 80), 8) | disc((95, 50), 30)
    (values,) = Shape("basic", objects="each").transform([np.zeros(mask.shape, np.uint8)], [mask])
    assert values[0] == disc((20, 50), 6).sum()
    (cut,) = Shape("basic", objects="each").transform([np.zeros((96, 96), np.uint8)], [disc((95, 50), 30)])
    assert cut[0] == disc((95, 50), 30).sum()


def test_the_sizes_of_particles_are_brought_to_millimetres():
    shape = Shape("particles")
    scales = dict(zip(shape.get_feature_names_out(), shape.in_millimetres(np.ones(39), 0.1), strict=True))
    names = ("area_mean", "perimeter_sd", "radius_mean_mean", "particles")
    assert [scales[f"shape.{name}"] for name in names] == pytest.approx([0.01, 0.1, 1, 1])
