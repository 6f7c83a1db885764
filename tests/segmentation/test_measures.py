from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label, regionprops_table

from morphotex.image import Image
from morphotex.segmentation.measures import measure_objects
from tests.segmentation.scenes import ragged_labels

seeds = st.integers(0, 2**16)


@given(seeds, st.sampled_from(["uint8", "uint16", "int16", "float32"]))
def test_measures_equal_those_of_scikit_image(seed, dtype):
    labels = ragged_labels(seed)
    pixels = np.random.default_rng(seed).uniform(0, 250, (*labels.shape, 2)).astype(dtype)
    ours = measure_objects(labels, Image(pixels, "YXC", channels=("DAPI", "GFP")))
    names = {"object": "label", "row": "centroid-0", "column": "centroid-1"}
    names |= {name: name for name in ("area", "solidity", "extent")}
    names |= {f"{axis}_axis": f"axis_{axis}_length" for axis in ("major", "minor")}
    names |= {edge: f"bbox-{place}" for place, edge in enumerate(("top", "left", "bottom", "right"))}
    for place, channel in enumerate(("DAPI", "GFP")):
        names |= {f"{name}_{channel}": f"intensity_{name}-{place}" for name in ("mean", "min", "max")}
        names[f"sd_{channel}"] = f"intensity_std-{place}"
    theirs = regionprops_table(labels, pixels.astype(float), {name.split("-")[0] for name in names.values()})
    for name, their_name in names.items():
        assert ours[name] == pytest.approx(theirs[their_name], abs=1e-6), name
    assert ours["sum_GFP"] == pytest.approx(ndimage.sum_labels(pixels[..., 1], labels, ours["object"]))
    assert np.isnan(ours["red_share"]).all()


@given(seeds)
def test_chains_hulls_and_moments_equal_those_of_opencv(seed):
    ours = measure_objects(labels := ragged_labels(seed))
    for place, number in enumerate(ours["object"]):
        parts = label(labels == number)
        chains = [
            cv2.findContours(np.uint8(parts == part), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0]
            for part in range(1, parts.max() + 1)
        ]
        perimeter, points = sum(cv2.arcLength(chain, True) for chain in chains), np.concatenate(chains)[:, 0]
        radii = np.hypot(*(points - np.argwhere(parts).mean(axis=0)[::-1]).T)
        radii /= radii.max() or 1
        hu = cv2.HuMoments(cv2.moments(np.uint8(parts > 0), binaryImage=True))[:, 0]
        expected = {
            "perimeter": perimeter,
            "convexity": cv2.arcLength(cv2.convexHull(points), True) / perimeter if perimeter else np.nan,
            "radius_mean": radii.mean(),
            "radius_sd": radii.std(),
        } | {f"hu{n}": -np.sign(h) * np.log10(abs(h)) if abs(h) > 1e-12 else 0 for n, h in enumerate(hu, 1)}
        assert {name: ours[name][place] for name in expected} == pytest.approx(expected, 1e-5, nan_ok=True)


def test_sizes_in_micrometres_follow_pixels_that_are_not_square():
    labels = ragged_labels(0)
    image = Image(np.zeros(labels.shape, np.uint8), spacing=(0.002, 0.0005))
    ours = measure_objects(labels, image)
    theirs = regionprops_table(labels, properties=["area", "axis_major_length"], spacing=(2, 0.5))
    assert ours["area_um2"] == pytest.approx(theirs["area"])
    assert ours["major_axis_um"] == pytest.approx(theirs["axis_major_length"])
    assert "area_um2" not in measure_objects(labels, replace(image, spacing=None))
    labels[:] = 0
    labels[2:5, 3:14] = 1
    assert measure_objects(labels, image)["perimeter_um"].tolist() == [2 * (2 * 2 + 10 * 0.5)]


def test_pixels_that_hold_no_measurement_do_not_count():
    pixels = np.array([[1e9 + 1, 1e9 + 3, 1e31, 1e31]])
    found = measure_objects(np.array([[1, 1, 1, 2]]), Image.of(pixels))
    assert found["mean_intensity"] == pytest.approx([1e9 + 2, np.nan], abs=1e-6, nan_ok=True)
    assert found["sd_intensity"][0] == pytest.approx(1)


def test_numbers_may_be_huge_and_a_field_empty():
    found = measure_objects(np.array([[0, 0, 0], [2**31 - 1, 7, 0], [0, -1, 0]]))
    assert (found["object"].tolist(), found["on_border"].tolist()) == ([7, 2**31 - 1], [False, True])
    empty = measure_objects(np.zeros((4, 4), int), Image.of(np.zeros((4, 4, 3), np.uint8)))
    assert {len(values) for values in empty.values()} == {0}
