"""Tables through the whole pipeline."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from morphotex.learners import CFSSelector, KMeansCleaner, NaiveBayesClassifier
from tests.learners.mixed_tables import kidney_table
from tests.studies import cross_validated


def score(result):
    return result.metrics["balanced_accuracy"].value


def noise(seed, rows, columns):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, columns)).round(3), random.permutation(np.arange(rows) % 2)


def saved(path, X, y):
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(path, index=False)
    return path


def plain_score(model, X, y):
    return cross_val_score(model, X, y, scoring="balanced_accuracy").mean()


@pytest.mark.parametrize("stage", ["select=cfs", "select=wrapper", "select=oner", "clean=kmeans"])
def test_random_labels_stay_near_chance(tmp_path, stage):
    path = saved(tmp_path / "noise.csv", *noise(0, 60, 2000))
    assert 0.3 < score(cross_validated(path, "classifier=naive_bayes", stage)) < 0.68


def test_selecting_before_the_split_would_not():
    X, y = noise(0, 60, 2000)
    assert plain_score(NaiveBayesClassifier(), CFSSelector().fit_transform(X, y), y) > 0.75


def test_removing_outliers_before_the_split_flatters_noise_and_the_pipeline_does_not(tmp_path):
    overrides = ["classifier=logistic", "clean=kmeans", "clean.k=2", "clean.max_share=0.95"]
    leaked, honest = [], []
    for seed in range(3):
        X, y = noise(seed, 200, 5)
        leaked.append(plain_score(LogisticRegression(), *KMeansCleaner(2, 0.95).fit_resample(X, y)))
        result = cross_validated(saved(tmp_path / "noise.csv", X, y), *overrides)
        assert len(result.outcomes) == 200
        honest.append(score(result))
    assert np.mean(leaked) > 0.9
    assert 0.42 < np.mean(honest) < 0.58


def test_a_run_counts_selections_lists_outliers_and_prints_rules(tmp_path):
    X, y = noise(0, 100, 3)
    X[:, 1] += 12 * y
    y[7] = 1 - y[7]
    result = cross_validated(saved(tmp_path / "t.csv", X, y), "classifier=garm", "select=cfs", "clean=kmeans")
    tables = {exhibit.name: exhibit.table for exhibit in result.exhibits}
    assert tables["selection"].iloc[0].tolist() == ["x1", 5, True]
    assert [rule[:6] for rule in tables["rules"]["rule"]] == ["IF x1 "] * 2
    assert [finding.files for finding in result.findings if finding.kind == "outlier"] == [("row 8",)]


@pytest.mark.parametrize("name", ["kidney_disease.csv", "chronic_kidney_disease_full.arff"])
def test_naive_bayes_with_cfs_on_the_kidney_table(real_data, name):
    result = cross_validated(real_data / "ckd" / name, "classifier=naive_bayes", "select=cfs")
    assert score(result) >= 0.95
    assert len(result.model.columns) == 24


def test_the_papers_eight_attributes_are_found_under_either_spelling(real_data):
    result = cross_validated(
        real_data / "ckd" / "kidney_disease.csv", "classifier=naive_bayes", "select=kidney_eight"
    )
    assert " ".join(result.model.predictor.selected_features()) == "sg al sc hemo pcv wc rc htn"


def test_gaps_alone_predict_the_kidney_class(real_data):
    X, y, _ = kidney_table(real_data)
    assert cross_val_score(LogisticRegression(), np.isnan(X), y, cv=10).mean() == pytest.approx(
        0.81, abs=0.03
    )
