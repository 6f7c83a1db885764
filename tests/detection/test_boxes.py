import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.detection import draw_boxes
from morphotex.detection.boxes import as_boxes, corrected, corrections, overlaps, suppress
from morphotex.detection.drawing import FOUND_COLOUR, TRUE_COLOUR
from morphotex.errors import InputError

corner, side = st.integers(0, 20), st.integers(1, 12)
box = st.builds(lambda y, x, h, w: (y, x, y + h, x + w), corner, corner, side, side)


def painted(top, left, bottom, right):
    canvas = np.zeros((32, 32), bool)
    canvas[top:bottom, left:right] = True
    return canvas


def test_two_squares_half_a_side_apart_overlap_by_a_third():
    assert overlaps(as_boxes([0, 0, 10, 10]), as_boxes([0, 5, 10, 15])) == pytest.approx(1 / 3)


@given(box, box)
def test_overlap_is_the_count_of_shared_pixels_over_all_pixels(first, second):
    a, b = painted(*first), painted(*second)
    assert overlaps(as_boxes(first), as_boxes(second)) == pytest.approx((a & b).sum() / (a | b).sum())


def test_suppression_merges_copies_drops_parts_and_keeps_neighbours():
    copies, part, neighbour = [[0, 0, 20, 20], [0, 2, 20, 22]], [5, 5, 10, 10], [0, 18, 20, 38]
    boxes, scores = suppress(as_boxes([neighbour, part, *copies]), np.array([0.6, 0.7, 0.8, 0.8]), 0.3, 10)
    np.testing.assert_allclose(boxes, [[0, 1, 20, 21], neighbour])
    np.testing.assert_allclose(scores, [0.8 + 0.03 * np.log(2), 0.6])


@given(st.lists(box, max_size=30), st.integers(1, 40))
def test_suppression_ranks_its_boxes_and_does_not_depend_on_their_order(listed, most):
    boxes, scores = as_boxes(listed), np.linspace(0.4, 0.99, len(listed))
    kept, kept_scores = suppress(boxes, scores, 0.3, most)
    assert bool(listed) <= len(kept) <= min(most, len(listed))
    assert (np.diff(kept_scores) <= 0).all()
    assert (kept_scores <= 1).all()
    np.testing.assert_array_equal(suppress(boxes[::-1], scores[::-1], 0.3, most)[0], kept)


def test_a_correction_leads_to_its_target_and_never_turns_a_box_over():
    window, target = as_boxes([10, 10, 30, 50]), as_boxes([12, 6, 33, 45])
    np.testing.assert_allclose(corrected(window, corrections(window, target)), target)
    np.testing.assert_allclose(corrected(window, np.array([9, 9, -9, -9])), [[17, 24, 23, 36]])


@pytest.mark.parametrize("boxes", [[1, 2, 3], [10, 0, 5, 5], [0, 0, np.nan, 4]])
def test_malformed_boxes_are_refused(boxes):
    with pytest.raises(InputError, match="top, left, bottom, right"):
        as_boxes(boxes)


def test_drawing_outlines_the_boxes_on_a_copy():
    image = np.zeros((60, 80, 3), np.uint8)
    drawn = draw_boxes(image, [[30, 10, 50, 40]], [0.9], truth=[[5, 50, 20, 70]])
    assert not image.any()
    assert tuple(drawn[49, 39]) == FOUND_COLOUR
    assert tuple(drawn[19, 69]) == TRUE_COLOUR
    assert not drawn[31:49, 11:39].any()
    assert drawn[20:29, 10:25].any()
