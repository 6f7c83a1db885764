import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from morphotex.errors import InputError
from morphotex.segmentation.matching import f1, match, panoptic_quality


def test_scores_of_a_worked_example():
    true = np.array([[7, 7, 7, 7, 0, 900, 900, 0, 3, 3]])
    found = np.array([[2, 2, 2, 0, 0, 5, 0, 0, 1, 1]])
    matches = match(found, true)
    # An IoU of exactly a half is no match, or one object could have two.
    assert matches.pairs.tolist() == [[1, 3], [2, 7]]
    assert matches.ious.tolist() == [1, 0.75]
    assert f1([matches.tally()]) == pytest.approx(2 / 3)
    assert panoptic_quality([matches.tally()]) == pytest.approx(1.75 / 3)


def test_what_is_found_on_ignored_pixels_does_not_count():
    matches = match(np.array([[1, 1, 1, 2, 2, 2, 3, 3]]), np.array([[4, -1, -1, -1, -1, 0, -1, 0]]))
    assert (matches.found.tolist(), matches.true.tolist(), matches.ious.tolist()) == ([1, 3], [4], [1])


def test_finding_nothing_is_right_only_where_there_is_nothing():
    empty, full = np.zeros((2, 2), np.int32), np.ones((2, 2), np.int32)
    for score in (f1, panoptic_quality):
        assert [score([match(empty, true).tally()]) for true in (empty, full)] == [1, 0]


def test_images_of_two_sizes_are_refused():
    with pytest.raises(InputError, match="cannot be compared"):
        match(np.zeros((2, 3), int), np.zeros((3, 2), int))


@given(*[arrays(np.int64, (4, 5), elements=st.sampled_from([0, 1, 9, 2**40]))] * 2)
def test_pairs_are_those_of_comparing_every_two_objects(found, true):
    ious = {
        (a, b): np.sum((found == a) & (true == b)) / np.sum((found == a) | (true == b))
        for a in np.unique(found[found > 0])
        for b in np.unique(true[true > 0])
    }
    matches = match(found, true)
    expected = {pair: iou for pair, iou in ious.items() if iou > 0.5}
    assert dict(zip(map(tuple, matches.pairs), matches.ious, strict=True)) == expected
    assert matches.found.tolist() == sorted(set(found.ravel()) - {0})
