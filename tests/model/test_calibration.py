import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit

from morphotex.model.calibration import calibrated
from tests.studies import cross_validated


@given(arrays(float, (6, 3), elements=st.floats(0, 1)), st.floats(0.01, 1000))
def test_calibration_keeps_the_most_probable_class(weights, temperature):
    probabilities = (weights + 1e-300) / (weights + 1e-300).sum(axis=1, keepdims=True)
    adjusted = calibrated(probabilities, temperature)
    assert (adjusted.argmax(axis=1) == probabilities.argmax(axis=1)).all()
    np.testing.assert_allclose(adjusted.sum(axis=1), 1)


@pytest.fixture
def echoes(tmp_path):
    """Ten copies of one measurement, which naive Bayes counts ten times. One row in five is ill."""
    rng = np.random.default_rng(0)
    ill = np.arange(600) % 5 == 0
    signal = rng.normal(size=600) + np.where(ill, 0.75, -0.75)
    frame = pd.DataFrame(signal[:, None] + rng.normal(0, 0.01, (600, 10))).add_prefix("x")
    frame.assign(label=np.where(ill, "ill", "well")).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv", frame


@pytest.mark.parametrize(
    ("overrides", "odds"), [((), 1 / 4), (("task.prevalence=equal",), 1), (("task.prevalence=2%",), 1 / 49)]
)
def test_an_overconfident_classifier_comes_near_the_true_probabilities(echoes, overrides, odds):
    path, frame = echoes
    result = cross_validated(
        path, "classifier=naive_bayes", "task.importance=none", *overrides, positive="ill"
    )
    stated = [answer.probabilities["ill"] for answer in result.model.predict(frame)]
    assert np.abs(stated - expit(1.5 * frame["x0"] + np.log(odds))).mean() < 0.03
    assert np.abs(result.outcomes["p_ill"] - expit(1.5 * frame["x0"] + np.log(1 / 4))).mean() < 0.03


def test_selection_among_noise_does_not_make_a_model_sure(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 400))).add_prefix("x")
    frame.assign(label=np.resize(["a", "b"], 60)).to_csv(tmp_path / "noise.csv", index=False)
    outcomes = cross_validated(
        tmp_path / "noise.csv", "classifier=naive_bayes", "select=oner", "task.importance=none"
    ).outcomes
    assert outcomes[["p_a", "p_b"]].max(axis=1).mean() < 0.65


@pytest.mark.parametrize("overrides", [(), ("task.sensitivity=0.95",)])
def test_a_label_follows_the_threshold_and_its_rule_says_so(echoes, overrides):
    path, frame = echoes
    model = cross_validated(path, "classifier=oner", "task.importance=none", *overrides, positive="ill").model
    overruled, threshold = 0, model.predictor.summary().get("threshold", model.predictor.thresholds()[0])
    for answer in model.predict(frame):
        assert (answer.predicted == "ill") == (answer.probabilities["ill"] >= threshold - 1e-12)
        agrees = f"THEN {answer.predicted} " in answer.details["rule"]
        assert agrees != ("overrules" in answer.details["rule"])
        overruled += not agrees
    assert bool(overruled) == bool(overrides)
