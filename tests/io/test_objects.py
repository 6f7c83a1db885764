import json
from io import BytesIO

import numpy as np
import PIL.Image
import pytest
import roifile
import shapely
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from shapely.geometry import shape
from skimage.measure import points_in_poly

from morphotex.io.objects import encode_geojson, encode_labels, encode_roi_set
from morphotex.io.own_outputs import is_own_output
from morphotex.segmentation.overlay import object_overlay
from morphotex.segmentation.polygons import classified, outlines
from tests.segmentation.scenes import ragged_labels


def rois_of(found, folder):
    (file := folder / "rois.zip").write_bytes(encode_roi_set(found))
    return roifile.roiread(file)


@given(st.integers(0, 2**16))
def test_geojson_is_valid_and_holds_exactly_the_pixels(seed):
    labels = ragged_labels(seed)
    rows, columns = np.indices(labels.shape) + 0.5
    features = json.loads(encode_geojson(outlines(labels)))["features"]
    assert [int(feature["properties"]["name"]) for feature in features] == sorted(set(labels.flat) - {0})
    for feature in features:
        geometry, pixels = shape(feature["geometry"]), labels == int(feature["properties"]["name"])
        assert (shapely.is_valid_reason(geometry), geometry.area) == ("Valid Geometry", pixels.sum())
        assert (shapely.contains_xy(geometry, columns, rows) == pixels).all()
        assert all(part.exterior.is_ccw for part in shapely.get_parts(geometry))


@pytest.mark.parametrize("left", [0, 70_000])
def test_rois_hold_exactly_the_pixels(tmp_path, left):
    labels = ragged_labels(1)
    centres = np.argwhere(labels >= 0)[:, ::-1] + (left + 0.5, 0.5)
    rois = rois_of(outlines(np.pad(labels, ((0, 0), (left, 0)))), tmp_path)
    assert [roi.name for roi in rois] == ["3", "4", "8", "90"]
    for roi in rois:
        inside = sum(points_in_poly(centres, ring) for ring in roi.coordinates(multi=True)) % 2
        assert (inside == (labels == int(roi.name)).ravel()).all()


def test_classes_keep_their_names_and_colours(tmp_path):
    classes = ["other", '../a "b"']
    found = classified(outlines(np.array([[1, 0, 2]])), classes[::-1], classes)
    one, other = (feature["properties"] for feature in json.loads(encode_geojson(found))["features"])
    assert one["classification"] == {"name": '../a "b"', "color": [255, 150, 0]}
    assert (other["objectType"], other["classification"]["color"]) == ("detection", [0, 255, 0])
    roi = rois_of(found, tmp_path)[0]
    assert (roi.name, roi.stroke_color) == ('1 ../a "b"', bytes([255, 255, 150, 0]))
    assert b"1 ___a _b_.roi" in encode_roi_set(found)


@pytest.mark.parametrize(("count", "depth"), [(65_535, np.uint16), (65_536, np.uint32)])
def test_a_label_image_holds_every_number(count, depth):
    labels = np.minimum(np.arange(300 * 300, dtype=np.int32), count).reshape(300, 300)
    assert tifffile.imread(BytesIO(encode_labels(labels))).dtype == depth
    assert (np.asarray(PIL.Image.open(BytesIO(encode_labels(labels)))) == labels).all()


def test_the_files_are_known_as_ours_until_another_program_saves_them(tmp_path):
    found = outlines(labels := ragged_labels(0))
    files = {
        "a.tif": encode_labels(labels),
        "a.geojson": encode_geojson(found),
        "a.zip": encode_roi_set(found),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert all(is_own_output(tmp_path / name) for name in files)
    tifffile.imwrite(tmp_path / "a.tif", labels, software="Nine long")
    (tmp_path / "a.geojson").write_text(json.dumps(json.loads(files["a.geojson"])))
    roifile.roiwrite(tmp_path / "a.zip", roifile.roiread(tmp_path / "a.zip"), mode="w")
    assert not any(is_own_output(tmp_path / name) for name in files)


def test_an_overlay_parts_touching_objects_and_brightens_a_dark_field():
    labels = np.pad(np.array([[1, 2]]).repeat(20, 0).repeat(20, 1), 200)
    picture = object_overlay(np.float32(labels > 0) * 4, outlines(labels))
    assert picture[210, [190, 200, 210, 220]].tolist() == [[0] * 3, [0, 255, 0], [200] * 3, [0, 255, 0]]
    assert object_overlay(np.zeros((2, 13_000), np.uint8), []).shape == (1, 4334, 3)
