import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.study.learning_curve import thinned
from tests.studies import cross_validated

CURVE = ("evaluation=learning_curve", "classifier=min_distance", "task.importance=none")


def studied(tmp_path, features, gap, *overrides, rows=300):
    labels = np.arange(rows) % 2
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, features)) + gap * labels[:, None])
    frame.add_prefix("x").assign(label=np.array(["a", "b"])[labels]).to_csv(tmp_path / "t.csv", index=False)
    result = cross_validated(tmp_path / "t.csv", *CURVE, *overrides)
    (advice,) = (finding.message for finding in result.findings if finding.kind == "learning_curve")
    return result, result.exhibits[-1].table, advice


@given(st.integers(0, 2**32 - 1), st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_thinning_keeps_whole_groups_and_every_class_and_is_nested(seed, first, second):
    random = np.random.default_rng(seed)
    strata, groups = random.integers(0, 3, 40), random.integers(0, 25, 40)
    fewer, more = (thinned(strata, groups, share, seed) for share in sorted((first, second)))
    assert more[fewer].all()
    assert set(strata[fewer]) == set(strata)
    assert not set(groups[fewer]) & set(groups[~fewer])


def test_many_weak_features_need_more_samples(tmp_path):
    result, curve, advice = studied(tmp_path, 400, 0.16, "evaluation.shares=[0.1]")
    assert list(curve.training_samples) == [24, 240]
    assert curve.balanced_accuracy.iloc[-1] == result.score.value
    # Theory for the nearest mean: Φ(d² / (2 sqrt(d² + 4 p / n))), with d² = 400 × 0.16².
    assert list(curve.balanced_accuracy) == pytest.approx([0.72, 0.89], abs=0.06)
    assert advice.startswith("More samples would probably help")


def test_an_easy_task_needs_no_more(tmp_path):
    _, curve, advice = studied(tmp_path, 2, 10)
    assert list(curve.training_samples) == [30, 60, 120, 180, 240]
    assert advice.startswith("More samples of the same kind would add little")


def test_a_flat_curve_at_chance_is_not_called_saturated(tmp_path):
    assert "not been shown to beat chance" in studied(tmp_path, 2, 0, "evaluation.shares=[0.5]")[2]


def test_data_too_small_to_thin_is_said_to_be(tmp_path):
    _, curve, advice = studied(tmp_path, 2, 10, rows=6)
    assert len(curve) == 1
    assert "too small" in advice
