from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, cross_validate

from morphotex.learners import GARMClassifier
from morphotex.learners.evolution import evolve, fitness
from morphotex.learners.garm import first_generation, pack_items
from tests.learners import weather

SPANS = np.array(
    [(f, code, code) for f, column in enumerate(weather.COLUMNS) for code in range(len(column.categories))]
)


def weather_quarry(label):
    """Aim at one class of the weather, as class 0."""
    return pack_items(weather.X.T.astype(int), SPANS, (label != weather.Y).astype(int), np.ones(2))


def plain_fitness(genes, label):
    matched = np.all([weather.X[:, f] == code for f, code in enumerate(genes) if code >= 0], axis=0)
    members = label == weather.Y
    right = (matched & members).sum()
    if not right or right / matched.sum() <= members.mean():
        return 0
    length = sum(code >= 0 for code in genes)
    return (right + 1) / (matched.sum() + 2) * np.sqrt(right / members.sum()) - 0.01 * length


@pytest.mark.parametrize(
    ("label", "best", "score"), [("yes", [(2, 1)], 0.6251), ("no", [(0, 0), (2, 0)], 0.5997)]
)
def test_the_search_finds_the_fittest_of_all_weather_rules(label, best, score):
    every = list(product(*(range(-1, len(column.categories)) for column in weather.COLUMNS)))[1:]
    assert max(plain_fitness(genes, label) for genes in every) == pytest.approx(score, abs=5e-5)
    quarry, random = weather_quarry(label), np.random.default_rng(0)
    rule, history = np.full(4, -1), np.empty(50)
    population = first_generation(quarry, random.integers(quarry.remaining, size=60), 4, random)
    generations = evolve(population, quarry, rule, history, random)
    assert sorted(map(tuple, SPANS[rule[rule >= 0], :2].tolist())) == best
    assert fitness(rule, quarry, np.empty_like(quarry.active))[0] == pytest.approx(score, abs=5e-5)
    assert 15 < generations < 50


def test_breeding_improves_a_poor_population_and_never_loses_its_best():
    random, history = np.random.default_rng(0), np.empty(50)
    population = np.tile([0, -1, -1, -1], (8, 1))
    generations = evolve(population, weather_quarry("yes"), np.full(4, -1), history, random)
    assert history[0] == 0
    assert history[generations - 1] > 0.5
    assert (np.diff(history[:generations]) >= 0).all()


@pytest.mark.parametrize("features", [10, 1000])
@pytest.mark.parametrize("settings", [{}, {"discretiser": "quantile", "ranges": False}])
def test_a_planted_rule_is_recovered(features, settings):
    X = np.random.default_rng(0).integers(4, size=(400, features)).astype(float)
    y = (X[:, 3] == 3) & (X[:, 7] == 0)
    rules = [rule for rule in GARMClassifier(**settings).fit(X, y).rules() if "THEN True" in rule]
    assert [rule.split(" (")[0] for rule in rules] == ["IF x3 > 2.5 AND x7 <= 0.5 THEN True"]


def test_breast_cancer_takes_few_rules():
    X, y = load_breast_cancer(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    found = cross_validate(
        GARMClassifier(), X, y, cv=folds, scoring="balanced_accuracy", return_estimator=True
    )
    assert found["test_score"].mean() >= 0.92
    assert max(len(model.rules()) for model in found["estimator"]) <= 15


def test_each_way_of_voting_follows_the_counts_of_the_matching_rules():
    X, y = load_breast_cancer(return_X_y=True)
    model = GARMClassifier(balanced=False).fit(X, y)
    features, low, high = model.conditions_.T
    met = (low < X[:, features.astype(int)]) & (X[:, features.astype(int)] <= high)
    matches = np.array([met[:, members[members >= 0]].all(axis=1) for members in model.members_]).T
    row = next(row for row, found in enumerate(matches) if len(set(model.labels_[found])) == 2)
    counts, labels = model.counts_[matches[row]], model.labels_[matches[row]]
    smoothed = (counts + 1) / (counts.sum(axis=1, keepdims=True) + 2)
    confidence = np.array([np.mean((counts[:, k] / counts.sum(axis=1))[labels == k]) for k in (0, 1)])
    expected = {
        "mean": smoothed.mean(axis=0),
        "first": smoothed[0],
        "confidence": confidence / confidence.sum(),
    }
    for voting, probabilities in expected.items():
        np.testing.assert_allclose(model.set_params(voting=voting).predict_proba(X[[row]])[0], probabilities)
    assert model.summary()["unmatched_share"] == pytest.approx(1 - matches.any(axis=1).mean())


def test_a_row_that_no_rule_matches_is_classed_like_the_training_rows_that_none_does():
    X, y = np.array([0.0] * 10 + [1] * 10 + [np.nan] * 4)[:, None], np.array([0] * 10 + [1] * 13 + [0])
    model = GARMClassifier(balanced=False).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba([[np.nan]])[0], (np.array([1, 3]) + np.array([11, 13]) / 12) / 6
    )
    assert model.deciding_rules([[np.nan]]) == ["No rule matches, so it gets the default class."]
