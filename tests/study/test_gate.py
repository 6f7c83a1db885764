import numpy as np
import pytest

from morphotex.errors import ConfigError
from morphotex.study.gate import Difference, Gate
from morphotex.study.metric import Metric
from morphotex.tasks.classify.scores import ClassScores
from morphotex.tasks.classify.task import Classification
from tests.tasks.test_metrics import outcomes

LABELS = np.tile(["a", "b"], 50)


def wrong_on(rows):
    predicted = LABELS.copy()
    predicted[rows] = np.where(LABELS[rows] == "a", "b", "a")
    return outcomes(LABELS, predicted)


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
    check = Gate().better(Difference.between(Classification(), wrong_on(challenger), wrong_on(champion)))
    assert check.passed == passed
    assert words in check.reason


def test_outcomes_are_paired_by_sample_not_by_order():
    gap = Difference.between(Classification(), wrong_on(np.s_[:10]), wrong_on(np.s_[:10]).iloc[::-1])
    assert not gap.draws.any()


def test_the_same_recipe_on_other_data_passes_unless_it_is_wholly_below():
    champion = Metric(0.9, 0.85, 0.94, 100, 0.5)
    assert Gate().holds_up(Metric(0.86, 0.8, 0.91, 200, 0.5), champion).passed
    assert not Gate().holds_up(Metric(0.8, 0.75, 0.89, 200, 0.5), champion).passed


def test_floors():
    metrics = ClassScores(wrong_on(np.s_[:20:2])).metrics()
    checks = Gate(floors={"sensitivity.a": 0.9, "sensitivity.b": 0.9}).floors_met(metrics)
    assert [check.passed for check in checks] == [False, True]
    with pytest.raises(ConfigError, match=r"Did you mean 'sensitivity\.a'"):
        Gate(floors={"sensitivty.a": 0.9}).floors_met(metrics)


def test_one_patient_is_no_evidence():
    first, second = (table.assign(group="only") for table in (wrong_on(np.s_[:0]), wrong_on(np.s_[:20])))
    assert "1 groups" in Gate().better(Difference.between(Classification(), first, second)).reason


def test_a_loss_cannot_have_a_floor():
    with pytest.raises(ConfigError, match="lower is better"):
        Gate(floors={"log_loss": 0.5}).floors_met(ClassScores(wrong_on(np.s_[:5])).metrics())
