"""Paired differences, against DeLong's test and against each task's own metrics."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri
from scipy.stats import norm

from benchmarks.paired_coverage import coverage, scored, simulate
from morphotex.study.difference import Difference
from morphotex.tasks.classify.scores import ClassScores
from morphotex.tasks.detect.scores import BoxScores, box_outcome
from morphotex.tasks.segment.scores import MaskScores


def delong(cases, first, second):
    """Return the difference of two AUCs and its standard error, from every pair of a case and a control."""
    wins = [(np.sign(own[cases][:, None] - own[~cases]) + 1) / 2 for own in (first, second)]
    gaps = wins[0] - wins[1]
    variance = sum(part.var(ddof=1) / len(part) for part in (gaps.mean(axis=0), gaps.mean(axis=1)))
    return gaps.mean(), np.sqrt(variance)


def pair(design, areas, seed=0):
    cases, groups, (study,) = simulate(design, 2**0.5 * ndtri(areas), 1, np.random.default_rng(seed))
    return cases, groups, study


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("areas", [(0.75, 0.75), (0.85, 0.8), (0.93, 0.88)])
@pytest.mark.parametrize("design", [(100, 100, 1), (300, 80, 1)])
def test_auc_differences_agree_with_delong(design, areas, decimals):
    cases, groups, study = pair(design, areas)
    study = study.round(decimals)
    found = Difference.of(*(scored(cases, groups, each) for each in study), "auc").summary()
    value, error = delong(cases, *study)
    assert found["value"] == pytest.approx(value)
    assert (found["low"], found["high"]) == pytest.approx(
        (value - 1.96 * error, value + 1.96 * error), abs=0.2 * error
    )
    assert found["p"] == pytest.approx(2 * norm.sf(abs(value) / error), rel=0.05, abs=0.03)
    assert (found["p"] < 0.05) == (found["low"] * found["high"] > 0)


def test_copies_of_a_patient_s_sample_add_no_evidence():
    cases, groups, study = pair((40, 40, 1), (0.85, 0.75))
    once, copied = (
        Difference.of(*(scored(cases.repeat(n), groups.repeat(n), each.repeat(n)) for each in study), "auc")
        for n in (1, 5)
    )
    assert copied.summary() == pytest.approx(once.summary(), abs=0.01)


def test_two_models_that_are_both_right_on_few_samples_are_not_shown_equal():
    cases, groups = np.arange(20) >= 10, np.arange(20)
    first, second = (scored(cases, groups, np.where(cases, high, 0.1)) for high in (0.8, 0.9))
    found = Difference.of(first, second, "sensitivity.b").summary()
    assert (found["value"], found["p"]) == (0, 1)
    assert found["low"] < -0.15 < 0.15 < found["high"]
    assert Difference.of(first, first).summary() == {"value": 0, "low": 0, "high": 0, "p": 1}
    few = (scored(cases[8:12], groups[8:12], np.full(4, given)) for given in (0.2, 0.8))
    assert np.isnan(Difference.of(*few).summary()["p"])


def classes(random):
    table = pd.DataFrame(random.dirichlet([1, 1, 1], 30), columns=["p_a", "p_b", "p_c"])
    return ClassScores(table.assign(label=list("abc") * 10, predicted=random.choice(list("abc"), 30)), "b")


def masks(random):
    table = pd.DataFrame(random.random((30, 3)), columns=["dice", "precision", "true_share"])
    return MaskScores(table.assign(label=list("ab") * 15, precision=table["precision"][3:]))


def boxes(random):
    candidates, truth = np.array([[0, 0, 9, 9], [20, 20, 29, 29]]), np.array([[0, 0, 9, 9]])
    return BoxScores(pd.DataFrame(box_outcome(candidates, random.random(2), truth, 0.5) for _ in range(30)))


@pytest.mark.parametrize("make", [classes, masks, boxes])
def test_every_metric_of_a_task_has_a_difference(make):
    first, second = (make(np.random.default_rng(seed)) for seed in (0, 1))
    for scores in (first, second):
        scores.outcomes["group"] = np.arange(30)
    others = second.metrics()
    for name, metric in first.metrics().items():
        found = Difference.of(first, second, name).summary()
        assert found["value"] == pytest.approx(metric.value - others[name].value), name
        assert found["low"] <= found["value"] <= found["high"], name


def test_intervals_and_bands_hold_the_truth_with_few_patients_of_many_samples():
    assert min(coverage((10, 10, 5), (0.85, 0.75), 40, 0).values()) >= 0.92
