"""Selectors and rule models beside scikit-learn, and at ten times the rows."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.naive_bayes import GaussianNB

from benchmarks.timing import Row, cpu_seconds, print_rows
from morphotex.data.options import DataOptions
from morphotex.data.tables.training import read_table
from morphotex.learners import CFSSelector, GARMClassifier, OneRSelector, RoughSetClassifier, WrapperSelector


def table(rows, columns):
    """Three classes. A third of the columns mix the informative ones, so a selector has much to weigh."""
    return make_classification(
        rows,
        columns,
        n_informative=min(20, columns // 3),
        n_redundant=columns // 3,
        n_classes=3,
        random_state=0,
    )


def fit_seconds(model, data, repeats=3, warm_up=True):
    return cpu_seconds(lambda: model.fit(*data), repeats=repeats, warm_up=warm_up)


def beside_a_forest(models, rows, columns):
    small, large = table(rows, columns), table(10 * rows, columns)
    forest = fit_seconds(RandomForestClassifier(random_state=0), small, repeats=1, warm_up=False)
    for name, model in models.items():
        ours = fit_seconds(model, small)
        yield Row(f"{name}, {rows:,} × {columns:,}", "RandomForestClassifier", forest, ours, target=0.5)
        larger = fit_seconds(model, large, repeats=2, warm_up=False)
        peer = f"15 times our time on {rows:,} rows"
        yield Row(f"{name}, {10 * rows:,} × {columns:,}", peer, 15 * ours, larger, target=1)


def wrapper_row():
    data = load_breast_cancer(return_X_y=True)
    wrapper = WrapperSelector()
    ours = fit_seconds(wrapper, data)
    chosen = int(wrapper.support_.sum())
    peer = fit_seconds(
        SequentialFeatureSelector(GaussianNB(), n_features_to_select=chosen), data, repeats=1, warm_up=False
    )
    job = "Naive Bayes wrapper, 569 × 30"
    return Row(job, "SequentialFeatureSelector(GaussianNB)", peer, ours, 20, f"{chosen} features each")


def reading_seconds(rows, folder):
    X, y = table(rows, 30)
    frame = pd.DataFrame(np.where(X > 2, np.nan, X.round(4))).add_prefix("x").assign(label=y)
    frame.to_csv(path := Path(folder) / f"{rows}.csv")
    return cpu_seconds(lambda: read_table(DataOptions(path=path), "", {}), repeats=2)


def rows():
    selectors = {
        "CFS": CFSSelector(),
        "OneR ranking": OneRSelector(),
        "Naive Bayes wrapper": WrapperSelector(),
    }
    yield from beside_a_forest(selectors, 500, 3363)
    yield from beside_a_forest({"GARM": GARMClassifier(), "Rough sets": RoughSetClassifier()}, 5000, 30)
    yield wrapper_row()
    with tempfile.TemporaryDirectory() as folder:
        small, large = reading_seconds(5000, folder), reading_seconds(50_000, folder)
    yield Row(
        "Reading a CSV file, 50,000 × 30", "15 times our time on 5,000 rows", 15 * small, large, target=1
    )


if __name__ == "__main__":
    print_rows(rows())
