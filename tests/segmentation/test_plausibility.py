import numpy as np
import pytest

from morphotex.segmentation.overlay import overlay
from morphotex.segmentation.plausibility import doubt
from tests.segmentation.scenes import drawn, stained

CELL = drawn([((48, 48), 30)], [((48, 48), 10)])
CUT = drawn([((5, 48), 30)], [((5, 48), 10)])


@pytest.mark.parametrize(
    ("shown", "mask", "usual", "message"),
    [
        (CELL, 0 * CELL, None, "Nothing was found"),
        (CELL, np.minimum(CELL, 1), None, "No nucleus"),
        (CELL, 2 - CELL, None, "may be the background"),
        (0 * CELL, CELL, None, "may be noise"),
        (CUT, CUT, None, "cut by the border"),
        (CELL, CELL, (0.1, 0.2), "covers 3.44% of the image; in training, 10.00% to 20.00%"),
        (CELL, CELL, (0.001, 0.01), "covers 3.44%"),
    ],
)
def test_an_implausible_mask_is_explained(shown, mask, usual, message):
    assert message in doubt(stained(shown), mask, True, usual)


def test_plausible_masks_pass():
    assert doubt(stained(CELL), CELL, True) is None
    assert doubt(stained(CUT), CUT, True, (0.02, 0.04)) is None
    assert doubt(stained(CELL), np.minimum(CELL, 1), False) is None


def test_an_overlay_outlines_each_region_on_an_enlarged_copy():
    image = np.full(CELL.shape, 90, np.uint8)
    picture = overlay(image, CELL, drawn([((48, 48), 40)], []))
    assert picture.shape == (384, 384, 3)
    along_a_radius = [picture[4 * 48, 4 * (48 - radius)].tolist() for radius in (0, 10, 30, 40)]
    assert along_a_radius == [[90, 90, 90], [0, 255, 0], [0, 220, 255], [255, 0, 0]]
    assert (image == 90).all()
