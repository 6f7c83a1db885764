import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import local_binary_pattern

from morphotex.detection.boxes import overlaps
from morphotex.detection.channels import channel_grid
from morphotex.detection.pyramid import Pyramid, lattices, window_shapes
from morphotex.errors import ImageError

FAMILIES = ("hog", "lbp", "haar", "colour")


@given(st.floats(16, 90), st.floats(0.3, 3), st.integers(0, 1000))
def test_some_window_fits_every_box_like_those_of_training(size, aspect, seed):
    rng = np.random.default_rng(seed)
    sides = size * rng.uniform(0.8, 1.25, (20, 2)) * np.sqrt([aspect, 1 / aspect])
    corners = rng.uniform(0, 240 - sides)
    boxes = np.hstack([corners, corners + sides])
    grids = lattices((240, 240), window_shapes(boxes, 1.25))
    for box in boxes[:4]:
        assert max(overlaps(grid.boxes(grid.around(box)), box[None]).max() for grid in grids) > 0.55


def test_windows_reach_every_edge_of_the_image_and_no_further():
    (lattice,) = lattices((100, 150), np.array([[40.0, 24.0]]))
    boxes = lattice.boxes(np.arange(len(lattice)))
    np.testing.assert_allclose(boxes[[0, 1, -1]], [[0, 0, 40, 24], [0, 3, 40, 27], [60, 126, 100, 150]])


def test_a_windows_features_are_those_of_its_own_surroundings():
    image = np.random.default_rng(0).integers(0, 256, (200, 240, 3), np.uint8)
    features = []
    for view, box in ((image, [80, 120, 112, 152]), (image[20:, 40:].copy(), [60, 80, 92, 112])):
        (lattice,) = lattices(view.shape, np.array([[32.0, 32.0]]))
        features.append(Pyramid(view, FAMILIES).level(lattice).features(lattice.around(np.array(box), 0)))
    assert features[0].std() > 1
    np.testing.assert_allclose(*features, atol=2e-3)


def test_hog_channels_follow_the_direction_of_an_edge():
    rows, columns = np.indices((48, 48))
    for ramp, orientation in ((columns, 0), (rows + columns, 2), (rows, 4)):
        assert channel_grid((2 * ramp).astype(np.uint8), ["hog"])[6, 6, :9].argmax() == orientation


def test_lbp_channels_count_the_patterns_of_eight_by_eight_pixels():
    # With stripes, the square ring and scikit-image's circle see the same signs.
    image = np.tile(np.random.default_rng(0).permutation(48).astype(np.uint8) * 5, (48, 1))
    theirs = np.unique(local_binary_pattern(image, 8, 1, "nri_uniform")[20:28, 20:28], return_counts=True)[1]
    ours = 4 * channel_grid(image, ["lbp"])[6, 6]
    assert sorted(ours[ours > 0]) == sorted(theirs)


def test_haar_channels_are_rectangle_differences_that_ignore_brightness():
    image = np.where(np.indices((64, 64))[1] < 32, 40, 120).astype(np.uint8)
    cell = channel_grid(image, ["haar"])[8, 8]
    deviation = np.std([40] * 4 + [120] * 5) + 2
    np.testing.assert_allclose(cell[:2], [0, 80 / deviation], rtol=1e-5)
    np.testing.assert_allclose(channel_grid(image + 90, ["haar"])[8, 8], cell, atol=1e-3)


def test_a_flat_image_has_finite_features():
    assert np.isfinite(channel_grid(np.zeros((48, 48), np.uint8), FAMILIES)).all()


def test_tiny_objects_in_a_huge_image_are_refused():
    with pytest.raises(ImageError, match=r"6000 x 4000 pixels.*tiles"):
        lattices((4000, 6000), np.array([[10.0, 10.0]]))
