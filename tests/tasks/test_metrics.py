import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from benchmarks.interval_coverage import measured
from benchmarks.simulated_studies import discriminant
from morphotex.tasks.classify.scores import ClassScores, weighted_auc


def outcomes(labels, predicted, probabilities=None, groups=None):
    classes = np.unique(labels)
    if probabilities is None:
        probabilities = np.asarray(predicted)[:, None] == classes
    names = np.arange(len(labels)).astype(str)
    table = {
        "sample": names,
        "group": names if groups is None else groups,
        "label": labels,
        "predicted": predicted,
    }
    return pd.DataFrame(table | {f"p_{name}": probabilities[:, k] * 1.0 for k, name in enumerate(classes)})


@given(st.integers(0, 999), st.integers(2, 4))
def test_weighted_metrics_equal_scikit_learn_s(seed, count):
    random = np.random.default_rng(seed)
    classes = np.array(list("abcd"[:count]))
    labels, predicted = (np.concatenate([classes, random.choice(classes, 30)]) for _ in range(2))
    tallies = random.integers(1, 5, (len(labels), count))
    probabilities, weights = tallies / tallies.sum(axis=1, keepdims=True), random.gamma(1, size=len(labels))
    found = ClassScores(outcomes(labels, predicted, probabilities)).bounds(
        weights[None], np.zeros((1, count))
    )
    scores = probabilities[:, 1] if count == 2 else probabilities
    expected = {
        "balanced_accuracy": peer.balanced_accuracy_score(labels, predicted, sample_weight=weights),
        "accuracy": peer.accuracy_score(labels, predicted, sample_weight=weights),
        "macro_f1": peer.f1_score(labels, predicted, average="macro", sample_weight=weights),
        "mcc": peer.matthews_corrcoef(labels, predicted, sample_weight=weights),
        "auc": peer.roc_auc_score(labels, scores, multi_class="ovr", sample_weight=weights),
        "log_loss": peer.log_loss(labels, probabilities, sample_weight=weights),
        "brier": peer.brier_score_loss(labels, probabilities, sample_weight=weights),
    }
    assert {name: found[name][0][0] for name in expected} == pytest.approx(expected)


def test_the_waste_paper_s_table():
    found = ClassScores(outcomes(["a"] * 11 + ["b"] * 12, ["a"] * 12 + ["b"] * 11)).metrics()
    rates = ("sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative", "prevalence")
    assert [found[f"{rate}.a"].value for rate in rates] == pytest.approx(
        [1, 0.9167, 0.9167, 1, 12, 0, 0.4783], abs=1e-4
    )
    assert found["accuracy"].value == pytest.approx(0.9565, abs=1e-4)
    assert found["lr_positive.b"].value == np.inf


def test_tied_scores_count_half():
    cases, scores = np.array([0, 0, 0, 1, 1, 1], bool), np.array([0.1, 0.4, 0.6, 0.4, 0.7, 0.9])
    assert weighted_auc(cases, scores, np.ones((1, 6))) == pytest.approx(0.8333, abs=1e-4)
    assert weighted_auc(cases, np.zeros(6), np.ones((1, 6))) == 0.5


@pytest.mark.parametrize(("n", "low"), [(10, 0.61), (30, 0.84), (100, 0.95), (400, 0.99)])
def test_a_perfect_score_keeps_an_interval(n, low):
    labels = np.repeat(["a", "b"], n // 2)
    score = ClassScores(outcomes(labels, labels)).metrics()["balanced_accuracy"]
    assert (score.value, score.high, score.n, score.chance) == (1, 1, n, 0.5)
    assert score.low == pytest.approx(low, abs=0.01)


def test_the_interval_counts_groups_not_samples():
    labels, predicted = np.repeat(["a", "b"], 50), np.repeat(["a", "b", "b", "a"], [40, 10, 40, 10])
    alone = ClassScores(outcomes(labels, predicted)).metrics()["balanced_accuracy"]
    assert (alone.low, alone.high) == pytest.approx((0.68, 0.89), abs=0.011)
    copies = outcomes(labels.repeat(5), predicted.repeat(5), groups=np.arange(100).repeat(5))
    grouped = ClassScores(copies).metrics()["balanced_accuracy"]
    assert (grouped.low, grouped.high) == pytest.approx((alone.low, alone.high), abs=0.005)


def test_an_undefined_rate_stays_undefined():
    found = ClassScores(outcomes(["a", "a", "b", "b"], ["a"] * 4)).metrics()
    assert np.isnan([found["ppv.b"].value, found["ppv.b"].low, found["mcc"].value]).all()


@pytest.mark.parametrize("classes", [2, 4])
def test_a_perfect_auc_is_no_less_sure_than_its_balanced_accuracy(classes):
    labels = np.repeat(list("abcd"[:classes]), 32 // classes)
    found = ClassScores(outcomes(labels, labels)).metrics()
    assert 0.75 < found["balanced_accuracy"].low <= found["auc"].low + 0.005 < 0.95


def test_a_class_s_own_rate_does_not_depend_on_the_number_of_classes():
    def sensitivity(classes):
        labels = np.repeat(list(classes), 10)
        return ClassScores(outcomes(labels, labels)).metrics()["sensitivity.a"]

    assert sensitivity("abcdefg").low == pytest.approx(sensitivity("ab").low, abs=0.03)


@pytest.mark.parametrize("design", ["A rare class", "Seven classes", "Patients, four classes"])
def test_intervals_hold_the_final_model_s_true_scores(design):
    for row in measured((design, 30, 1, discriminant), count=200, seed=0):
        # 92%, less two standard errors of this many studies.
        assert row["covered"] >= 0.88, row


def test_losses_are_those_at_the_data_s_prevalence_against_answering_the_class_shares():
    labels = np.repeat(["common", "rare"], [95, 5])
    found = ClassScores(outcomes(labels, ["common"] * 100, np.tile([0.95, 0.05], (100, 1)))).metrics()
    assert (found["brier"].value, found["brier"].chance) == pytest.approx((0.0475, 0.0475))
    assert found["log_loss"].value == pytest.approx(found["log_loss"].chance)


@pytest.mark.parametrize("classes", [2, 5])
def test_the_main_metric_alone_is_the_first_of_all(classes):
    random = np.random.default_rng(classes)
    truth, predicted = np.array(list("abcde"))[random.integers(0, classes, (2, 60))]
    scores = ClassScores(outcomes(truth, predicted).assign(group=np.arange(60) // 3))
    assert vars(scores.main()) == pytest.approx(vars(scores.metrics()["balanced_accuracy"]))
