"""ROC and decision curves, against scikit-learn and sums made by hand."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import recall_score, roc_auc_score

from morphotex.study.task import Scored
from morphotex.tasks.classify.curves import roc_table
from morphotex.tasks.classify.presentation import ClassPresentation
from morphotex.tasks.classify.scores import ClassScores
from morphotex.tasks.classify.task import Classification


def run(name="m", classes=("ill", "well"), *, is_study=True, **task):
    random = np.random.default_rng(len(name))
    truth = np.arange(120) % len(classes)
    odds = np.exp(random.normal(1.5 * np.eye(len(classes))[truth]))
    table = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=[f"p_{c}" for c in classes])
    labels, called = np.array(classes)[truth], np.array(classes)[odds.argmax(axis=1)]
    table = table.assign(label=labels, predicted=called, group=np.arange(120), fold=0)
    samples = table.assign(**{"reader.$A <b>": np.where(np.arange(120) < 90, np.roll(called, 6), "")})
    return Scored(name, Classification(**task), table, ClassScores(table).metrics(), samples, is_study)


def texts(drawing):
    return " ".join(ElementTree.fromstring(drawing.render()).itertext())


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=40))
def test_the_table_has_the_area_and_the_thresholds_of_the_curve(samples):
    cases, scores = map(np.array, zip(*samples, (True, 4), (False, 5), strict=True))
    table = roc_table(cases, scores / 10, np.arange(len(cases)))
    area = np.trapezoid(table["sensitivity"], 1 - table["specificity"])
    assert area == pytest.approx(roc_auc_score(cases, scores))
    assert table.eval("0 <= low <= sensitivity <= high <= 1 + 1e-9").all()
    for corner in table.dropna().itertuples():
        called = scores / 10 >= corner.threshold
        assert (corner.sensitivity, 1 - corner.specificity) == pytest.approx(
            (called[cases].mean(), called[~cases].mean())
        )


def test_a_reader_s_point_is_on_the_samples_that_they_called():
    own = run(positive="ill")
    roc, _ = ClassPresentation.curves([own, run("other")])
    (point,) = roc.table.query("kind == 'reader'").itertuples()
    truth, calls = own.samples["label"][:90], own.samples["reader.$A <b>"][:90]
    assert [point.sensitivity, point.specificity] == pytest.approx(recall_score(truth, calls, average=None))
    assert point.specificity_low < point.specificity < point.specificity_high
    assert all(name in texts(roc) for name in ("$A <b>", "other", f"AUC {own.metrics['auc'].value:.3f}"))


@pytest.mark.parametrize(("prevalence", "is_study"), [(None, True), (0.1, True), (0.1, False)])
def test_net_benefit_is_at_the_stated_prevalence(prevalence, is_study):
    own, share = run(positive="ill", prevalence=prevalence, is_study=is_study), prevalence or 0.5
    table = ClassPresentation.curves([own])[1].table.query("threshold == 0.2").set_index("series")
    ill = own.outcomes["label"] == "ill"
    treated = expit(logit(own.outcomes["p_ill"]) + is_study * logit(share)) >= 0.2
    assert table["net_benefit"].to_dict() == pytest.approx(
        {
            "m": share * treated[ill].mean() - (1 - share) * treated[~ill].mean() / 4,
            "treat all": share - (1 - share) / 4,
            "treat none": 0,
        }
    )


def test_the_stated_prevalence_stays_that_of_the_class_that_training_named():
    _, decision = ClassPresentation.curves([run(positive="ill", prevalence=0.1)], "well")
    assert decision.table.loc[0, ["class", "prevalence"]].tolist() == ["well", pytest.approx(0.9)]


def test_several_classes_get_a_curve_each_until_one_is_sought():
    (roc,) = ClassPresentation.curves([run(name, list("abcd")) for name in ("m", "other")])
    assert len(roc.table.query("kind == 'model'").groupby(["series", "class"])) == 8
    assert "sensitivity for 'd'" in texts(roc)
    roc, decision = ClassPresentation.curves([own := run("m", list("abcd"), positive="c")])
    assert f"AUC {roc_auc_score(own.outcomes['label'] == 'c', own.outcomes['p_c']):.3f}" in texts(roc)
    assert "prevalence of 25%" in texts(decision)
