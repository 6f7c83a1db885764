import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from morphotex.config.catalog import Catalog
from morphotex.data.targets import Classes
from morphotex.errors import ConfigError
from morphotex.model.bundle import load_bundle, save_bundle
from morphotex.model.prevalence import class_shares
from morphotex.tasks.classify.presentation import ClassPresentation
from tests.studies import cross_validated

QUICK = ("task.importance=none", "evaluation.folds=2")
RARE, THREE = {"well": 0.95, "cancer": 0.05}, {"well": 0.7, "benign": 0.2, "cancer": 0.1}


def patients(count, shares=RARE, seed=0, signal=1.2):
    """Each class but the first raises three measurements of its own."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(range(len(shares)), [round(count * share) for share in shares.values()]))
    X = rng.normal(size=(len(y), 6)) + signal * (np.arange(6) // 3 + 1 == y[:, None])
    return pd.DataFrame(X).add_prefix("x").assign(label=np.array(list(shares))[y])


def trained(folder, frame, *overrides, **options):
    frame.to_csv(folder / "table.csv", index=False)
    return cross_validated(folder / "table.csv", *QUICK, *overrides, **options)


def answered(model, frame):
    return pd.DataFrame(answer.to_row() for answer in model.predict(frame))


@pytest.mark.parametrize("classifier", sorted(set(Catalog().options("classifier")) - {"nucleus_rules"}))
def test_probabilities_hold_at_a_low_prevalence(tmp_path, classifier):
    few_trees = ["classifier.trees=30"] * (classifier == "forest")
    result, new = (
        trained(tmp_path, patients(1000), f"classifier={classifier}", *few_trees),
        patients(4000, seed=1),
    )
    answers, ill = answered(result.model, new), new["label"] == "cancer"
    assert answers["p_cancer"].mean() == pytest.approx(0.05, abs=0.015)
    assert np.mean((answers["p_cancer"] - ill) ** 2) < 0.05 * 0.95
    assert result.metrics["brier"].value < 0.05 * 0.95


@pytest.mark.parametrize("shares", [RARE, THREE])
@pytest.mark.parametrize("overrides", [(), ("task.sensitivity=0.9",), ("task.sensitivity=0.1",)])
def test_prevalence_changes_no_label_and_each_answer_names_its_threshold(tmp_path, shares, overrides):
    frame, new = patients(400, shares), patients(600, shares, seed=1)
    before, *results = (
        trained(tmp_path, frame, "classifier=logistic", f"task.prevalence={p}", *overrides, positive="cancer")
        for p in ("unadjusted", "null", "0.9")
    )
    explained = 0
    for result in results:
        assert result.outcomes["predicted"].equals(before.outcomes["predicted"])
        save_bundle(result.model, tmp_path / "model")
        answers = load_bundle(tmp_path / "model", result.model.catalog).predict(new)
        assert [answer.predicted for answer in answers] == answered(before.model, new)["predicted"].tolist()
        thresholds = dict(zip(sorted(shares), result.model.predictor.thresholds(), strict=True))
        for answer in answers:
            given, decision, threshold = answer.probabilities, answer.remark, answer.details["threshold"]
            assert decision == (answer.details["decision"] or "")
            if not decision:
                assert answer.predicted == max(given, key=given.get)
                continue
            explained += 1
            assert decision.endswith(f"threshold {threshold:.3g}")
            named = decision.split()[3]
            assert (named == answer.predicted) == ("is below" not in decision)
            if "highest" in decision:
                rivals = [name for name in given if name != "cancer" or not overrides]
                assert named == max(rivals, key=lambda name: given[name] / thresholds[name])
            else:
                assert (given[named] >= threshold) == ("reaches" in decision)
    assert explained > 20


def test_a_case_control_study_is_stated_for_the_population_that_is_expected(tmp_path):
    frame = patients(400, {"well": 0.5, "cancer": 0.5})
    result = trained(tmp_path, frame, "task.prevalence={Cancer:5%}")
    assert answered(result.model, patients(4000, seed=1))["p_cancer"].mean() == pytest.approx(0.05, abs=0.015)
    assert result.metrics["brier"].value < 0.15
    assert "a chosen prevalence (cancer 0.05, well 0.95)" in ClassPresentation(result).output()
    assert "'cancer' is called from 0.05." in ClassPresentation(result).output()


def test_the_folds_own_class_shares_do_not_lower_the_pooled_auc(tmp_path):
    """The measurement says nothing, and one large patient leaves a fold with most of the cases."""
    patient = np.append(np.zeros(20, int), np.arange(1, 101))
    frame = pd.DataFrame({"x": np.arange(120) % 2, "patient": patient}).assign(
        label=np.where(np.arange(120) < 24, "cancer", "well")
    )
    outcomes = trained(tmp_path, frame, "classifier=min_distance", group="patient").outcomes
    assert roc_auc_score(outcomes["label"] == "cancer", outcomes["p_cancer"].round(3)) > 0.4
    assert outcomes.groupby("fold")["p_cancer"].mean().tolist() == pytest.approx([0.2, 0.2], abs=0.03)


def test_a_label_is_not_doubted_for_being_rare(tmp_path):
    frame = patients(1000, signal=0.8)
    findings = trained(tmp_path, frame, "classifier=logistic").findings
    unadjusted = trained(tmp_path, frame, "classifier=logistic", "task.prevalence=unadjusted").findings
    doubted = [
        [name for each in found if each.kind == "doubtful_label" for name in each.files]
        for found in (findings, unadjusted)
    ]
    assert len(set(doubted[0]) & set(doubted[1])) >= 15


@given(st.lists(st.integers(1, 50), min_size=2, max_size=6), st.floats(0.001, 0.999))
def test_unnamed_classes_divide_the_rest_as_in_the_data(sizes, share):
    labels = np.repeat(list("abcdef"[: len(sizes)]), sizes)
    shares = class_shares(Classes(labels, labels), {"a": share})
    np.testing.assert_allclose(shares, [share, *(1 - share) * np.divide(sizes[1:], sum(sizes[1:]))])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("5", "between 0 and 1"),
        ("0", "between 0 and 1"),
        ("rare", "or equal"),
        ("cancer:0.05", "in quotes"),
        ("[0.05,0.95]", "shares by class"),
        ("0.05", r"Add --positive CLASS, or name it: task.prevalence=\{cancer:0.05\}"),
        ("{cancr:0.05}", "not a class.*cancer"),
        ("{cancer:0.05,well:0.5}", "add up to 0.55"),
    ],
)
def test_a_prevalence_that_cannot_be_is_refused(tmp_path, value, message):
    with pytest.raises(ConfigError, match=message):
        trained(tmp_path, patients(200), f"task.prevalence={value}")


def test_numbered_classes_can_be_named(tmp_path):
    frame = patients(100, {0: 0.5, 1: 0.5})
    assert trained(tmp_path, frame, "task.prevalence={1:0.1}").model.predictor.prevalence_ == pytest.approx(
        [0.9, 0.1]
    )
