import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from benchmarks.number_coverage import table
from morphotex.model.conformal import error_range
from morphotex.tasks.grade.scores import PLACES, GradeScores
from morphotex.tasks.grade.task import Grading
from morphotex.tasks.regress.scores import NumberScores

NUMBERS = {
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "rmse": metrics.root_mean_squared_error,
}
GRADES = {
    "kappa": lambda *both, **kw: metrics.cohen_kappa_score(*both, labels=range(5), weights="quadratic", **kw),
    "accuracy": metrics.accuracy_score,
    "mae": metrics.mean_absolute_error,
}


def scores_of(kind, truth, predicted):
    columns = PLACES if kind is GradeScores else ("label", "predicted", "low", "high")
    values = dict(zip(columns, (truth, predicted, predicted - 1, predicted + 1), strict=True))
    return kind(pd.DataFrame(values).assign(group=np.arange(len(truth)) // 2))


@pytest.mark.parametrize(("kind", "references"), [(NumberScores, NUMBERS), (GradeScores, GRADES)])
@given(seed=st.integers(0, 999))
def test_metrics_equal_scikit_learns_under_any_weights(kind, references, seed):
    rng = np.random.default_rng(seed)
    truth, predicted = (
        rng.integers(5, size=(2, 40)) if kind is GradeScores else 1e6 + rng.normal(size=(2, 40))
    )
    scores, weights = scores_of(kind, truth, predicted), rng.random((1, 40))
    for name, reference in references.items():
        assert scores.measure(name, weights)[0] == pytest.approx(
            reference(truth, predicted, sample_weight=weights[0])
        )
    main, reference = next(iter(references.items()))
    assert scores.weighted(weights) == pytest.approx(scores.measure(main, weights))
    assert scores.value() == pytest.approx(reference(truth, predicted))


def test_no_constant_beats_the_baseline_of_skewed_numbers():
    truth = np.random.default_rng(0).lognormal(size=400)
    found = [scores_of(NumberScores, truth, np.full(400, c)).main() for c in (truth.mean(), np.median(truth))]
    assert found[0].value > found[0].chance == pytest.approx(found[1].value)
    assert not any(score.beats_chance or score.higher_is_better for score in found)


def test_what_one_value_cannot_show_is_undefined():
    truth, predicted = np.full(12, 2), np.arange(12) % 3
    assert np.isnan(scores_of(NumberScores, truth, predicted).metrics()["r2"].value)
    assert np.isnan(scores_of(GradeScores, truth, predicted).metrics()["kappa"].value)


def test_a_few_right_grades_do_not_prove_perfect_agreement():
    kappa = scores_of(GradeScores, *[np.arange(20) % 5] * 2).main()
    assert 0 < kappa.low < 0.9 < kappa.value == kappa.high == 1


@pytest.mark.parametrize("size", [1, 8])
def test_prediction_intervals_hold_skewed_errors_that_groups_share(size):
    rng, groups = np.random.default_rng(0), np.arange(24 * size) // size
    ends = np.array([error_range(rng.exponential(size=24)[groups] - 1, groups, 0.9) for _ in range(400)])
    below = 1 - np.exp(-np.maximum(ends + 1, 0))
    assert 0.87 < np.diff(below).mean() < 0.95


@pytest.mark.parametrize("graded", [False, True])
def test_intervals_cover_and_noise_stays_out_in_simulation(graded):
    found = table(40, 0, graded, [((100, 5), "heavy tails", 0), ((30, 1), "skewed", 0.5)])
    assert found.iloc[:, :3].mean().min() >= 0.92
    assert found["predictions"].between(0.87, 0.95).all()
    assert found.xs(0, level="explained")["gate"].item() <= 0.03


def test_an_error_in_small_units_keeps_its_digits():
    truth = np.arange(20) * 1e-4
    assert str(scores_of(NumberScores, truth, truth + 5e-5).main()).startswith("0.00005 ")


def test_the_parts_of_a_trials_kappa_have_that_of_scikit_learn_as_their_mean():
    truth, scores = np.array([0, 0, 1, 1, 2, 3.0]), np.array([0.1, 0.9, 0.5, 2.5, 2.0, 4.0])
    expected = metrics.cohen_kappa_score(truth, [0, 1, 0, 2, 1, 3], weights="quadratic")
    assert Grading().trial_score(truth, scores).mean() == pytest.approx(expected)
