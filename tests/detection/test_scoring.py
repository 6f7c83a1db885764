import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from morphotex.detection.boxes import as_boxes
from morphotex.detection.scoring import Tally, hits
from tests.detection.scenes import marked


def tally(scores, hit, objects):
    boxes, truths = zip(*map(marked, hit, objects), strict=True)
    return Tally.of(boxes, scores, truths)


def test_an_object_is_found_once_and_only_from_half_overlap():
    truth = as_boxes([[0, 0, 10, 10], [0, 40, 10, 50], [0, 80, 10, 90]])
    boxes = as_boxes([[0, 0, 10, 9], [0, 0, 10, 10], [0, 40, 10, 45], [0, 85, 10, 95]])
    assert hits(boxes, truth).tolist() == [True, False, True, False]
    assert not hits(boxes, as_boxes([])).any()


def test_a_second_box_takes_the_free_one_of_two_overlapping_objects():
    assert hits(as_boxes([[0, 0, 10, 10]] * 2), as_boxes([[0, 0, 10, 10], [0, 1, 10, 11]])).all()


@given(st.integers(0, 10**6))
def test_average_precision_is_scikit_learns_scaled_by_the_objects_ever_found(seed):
    rng, sizes = np.random.default_rng(seed), [3, 0, 7, 5]
    scores = [np.sort(rng.integers(1, 6, size) / 5)[::-1] for size in sizes]
    hit = [(rng.random(size) < 0.4) | (np.arange(size) == 1) for size in sizes]
    found, missed, weights = (
        np.array([each.sum() for each in hit]),
        rng.integers(0, 3, 4),
        rng.gamma(1, size=4),
    )
    expected = average_precision_score(
        np.concatenate(hit), np.concatenate(scores), sample_weight=np.repeat(weights, sizes)
    )
    ours = tally(scores, hit, found + missed).curve(weights[None]).average_precision()
    assert ours == pytest.approx(expected * (weights @ found) / (weights @ (found + missed)))


def test_the_free_response_curve_counts_images_with_no_object():
    curve = tally([[0.9, 0.6], [0.8], [0.7], []], [[True, True], [False], [False], []], [2, 0, 2, 0]).curve()
    assert [curve.sensitivity_at(rate)[0] for rate in (0, 0.4, 0.5, 8)] == [0.25, 0.25, 0.5, 0.5]


def test_no_box_scores_zero_and_no_object_is_undefined():
    assert tally([[]], [[]], [3]).curve().average_precision() == 0
    assert np.isnan(tally([[0.9]], [[False]], [0]).curve().average_precision())
