"""What OneR, GARM and the rough-set classifier print is what they do."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import recall_score

from morphotex.learners import GARMClassifier, OneRClassifier, RoughSetClassifier
from tests.learners.mixed_tables import mixed_table

MODELS = [OneRClassifier, GARMClassifier, RoughSetClassifier]
RULE = re.compile(r"IF (.+) THEN (\d) \(support \d+%, (\d+) of (\d+); confidence \d+%, (\d+) of (\d+)\)")


def holds(premise, row):
    """Read a premise as a person would."""
    text = premise.replace("AND", "and").replace(" = ", " == ")
    text = re.sub(r"(\w) is present", r"\1 == \1", re.sub(r"(\w) is missing", r"\1 != \1", text))
    return eval(text, dict(zip("abcde", row, strict=True)) | {"p": 0, "q": 1, "r": 2})


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=10)
@given(seed=st.integers(0, 999), balanced=st.booleans())
def test_printed_bounds_and_counts_are_true_of_the_training_rows(model, seed, balanced):
    X, y, columns = mixed_table(seed)
    fitted = model(balanced=balanced).fit(X, y, columns=columns)
    confidences = []
    for rule in fitted.rules():
        premise, label, *counts = RULE.fullmatch(rule).groups()
        matched, members = np.array([holds(premise, row) for row in X]), y == int(label)
        right = (matched & members).sum()
        assert list(map(int, counts)) == [right, members.sum(), right, matched.sum()]
        confidences.append(right / matched.sum())
    assert confidences
    assert balanced or confidences == sorted(confidences, reverse=True)


@pytest.mark.parametrize("model", MODELS)
def test_the_deciding_rule_holds_for_its_row_and_names_its_class(model):
    X, y, columns = mixed_table(0)
    fitted, (new, _, _) = model().fit(X, y, columns=columns), mixed_table(1)
    explained = 0
    for row, label, rule in zip(new, fitted.predict(new), fitted.deciding_rules(new), strict=True):
        if parts := RULE.fullmatch(rule):
            assert holds(parts[1], row)
            assert int(parts[2]) == label
            explained += 1
        else:
            assert not any(holds(RULE.fullmatch(line)[1], row) for line in fitted.rules())
    assert explained > 40


@pytest.mark.parametrize("model", MODELS)
def test_a_rare_class_is_found_by_default(model):
    random = np.random.default_rng(0)
    y = np.arange(2000) % 20 == 0
    X = random.normal(size=(2000, 2)) + y[:, None] * [1.5, 0]
    recalls = [
        recall_score(y[1000:], m.fit(X[:1000], y[:1000]).predict(X[1000:]))
        for m in (model(), model(balanced=False))
    ]
    assert recalls[0] > 0.5 > recalls[1]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_features_that_say_nothing_give_the_prior(model, value):
    X, y = np.full((20, 2), value), np.arange(20) < 5
    np.testing.assert_allclose(model().fit(X, y).predict_proba(X), 0.5)
    fitted = model(balanced=False).fit(X, y)
    np.testing.assert_allclose(fitted.predict_proba(X)[:, 1], 0.25, atol=0.03)
    assert len(fitted.deciding_rules(X)) == 20
