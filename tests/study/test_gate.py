from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.errors import ConfigError
from morphotex.study.difference import Difference
from morphotex.study.gate import Gate
from morphotex.study.pairing import Changes, Pairing, shared_samples
from morphotex.tasks.classify.scores import ClassScores
from morphotex.tasks.classify.task import Classification
from tests.tasks.test_metrics import outcomes

LABELS = np.tile(["a", "b"], 50)
ANOTHER_RECIPE = Changes(kept=100)
RETRAINING = Changes(kept=80, new=20, same_decisions=True, same_recipe=True)


def wrong_on(rows):
    predicted = LABELS.copy()
    predicted[rows] = np.where(LABELS[rows] == "a", "b", "a")
    return outcomes(LABELS, predicted)


def judged(challenger, champion, changes=ANOTHER_RECIPE, tries=1):
    return Gate().beats(Classification(), Pairing.of((challenger, champion)), changes, tries)


@pytest.mark.parametrize(
    ("challenger", "champion", "passed", "words"),
    [
        (np.s_[:10], np.s_[:24], True, "better than"),
        (np.s_[:24], np.s_[:10], False, "worse than"),
        (np.s_[:10], np.s_[:10], False, "not enough evidence"),
        (np.s_[:10], np.s_[20:31], False, "not enough evidence"),
    ],
)
def test_a_refusal_tells_worse_from_unproven(challenger, champion, passed, words):
    check = judged(wrong_on(challenger), wrong_on(champion))
    assert check.passed == passed
    assert words in check.reason


def test_outcomes_are_paired_by_sample_not_by_order():
    gap = Difference.between(Classification(), wrong_on(np.s_[:10]), wrong_on(np.s_[:10]).iloc[::-1])
    assert not gap.draws.any()


def test_a_retraining_passes_unless_it_is_shown_worse():
    assert judged(wrong_on(np.s_[:1])[:24], wrong_on(np.s_[:0])[:24], RETRAINING).passed
    assert "worse than" in judged(wrong_on(np.s_[:24]), wrong_on(np.s_[:10]), RETRAINING).reason


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"lost": 10}, "lacks 10 of the champion's 90"),
        ({"relabelled": 9}, "labels of 9 of the 80"),
        ({"inputs": "It takes masks."}, "takes masks"),
        ({"new": 0}, "not enough evidence"),
        ({"new": 0, "same_seed": False}, "seed"),
        ({"same_decisions": False}, "not enough evidence"),
    ],
)
def test_what_is_no_retraining_must_be_shown_better(change, words):
    check = judged(wrong_on(np.s_[:10]), wrong_on(np.s_[:10]), replace(RETRAINING, **change))
    assert not check.passed
    assert words in check.reason


def test_a_gain_on_new_samples_does_not_hide_a_loss_on_the_champion_s():
    right, wrong = wrong_on(np.s_[:0]), wrong_on(np.s_[:])
    pairing = Pairing.of((right[:0], right[:0]), new=(right, wrong), lost=(wrong[:20], right[:20]))
    check = Gate().beats(Classification(), pairing, ANOTHER_RECIPE)
    assert "worse than the champion on the champion's own samples: -1.000 on 20 samples" in check.reason


def test_each_try_raises_the_bar_and_all_share_one_risk():
    first, later = (judged(wrong_on(np.s_[:10]), wrong_on(np.s_[:14]), tries=n) for n in (1, 5))
    assert (first.passed, later.passed) == (True, False)
    assert "try 5" in later.reason
    assert sum(Gate(confidence=0.8).risk(n) for n in range(1, 10_000)) == pytest.approx(0.2, abs=1e-4)


def samples(prefix, rows):
    return pd.DataFrame(
        [(f"{prefix}{n}", *row) for n, row in enumerate(rows)], columns=["sample", "content", "target"]
    )


ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xy")), min_size=1, max_size=12)


@given(ROWS, ROWS)
def test_samples_are_matched_one_to_one_and_relabelled_only_if_they_must_be(first, second):
    shared = shared_samples(samples("p", first), samples("q", second))
    contents = [Counter(content for content, _ in rows) for rows in (first, second)]
    assert len(shared) == (contents[0] & contents[1]).total()
    assert shared["sample"].is_unique
    assert shared["sample_champion"].is_unique
    assert (shared["target"] == shared["target_champion"]).sum() == (Counter(first) & Counter(second)).total()


def test_floors():
    metrics = ClassScores(wrong_on(np.s_[:20:2])).metrics()
    checks = Gate(floors={"sensitivity.a": 0.9, "sensitivity.b": 0.9}).floors_met(metrics)
    assert [check.passed for check in checks] == [False, True]
    with pytest.raises(ConfigError, match=r"Did you mean 'sensitivity\.a'"):
        Gate(floors={"sensitivty.a": 0.9}).floors_met(metrics)


def test_one_patient_is_no_evidence():
    first, second = (table.assign(group="only") for table in (wrong_on(np.s_[:0]), wrong_on(np.s_[:20])))
    assert "1 groups" in judged(first, second).reason


def test_a_loss_cannot_have_a_floor():
    with pytest.raises(ConfigError, match="lower is better"):
        Gate(floors={"log_loss": 0.5}).floors_met(ClassScores(wrong_on(np.s_[:5])).metrics())
