"""The figures of docs/exports.md: what the default for tables gives up by keeping no rows."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

import morphotex
from benchmarks.timing import real_data
from morphotex.learners import FeatureEncoder, KernelRidgeClassifier, RBFNetworkClassifier

SEEDS = range(5)
#: The columns of public label tables that do not give the label away.
CLINICAL = {
    "lidc_nodules": "diameter|(?<!Malignancy)_value",
    "ham10000": "^(age|sex|localization)$",
    "covid_cxr": "^(offset|sex|age|view|survival|intubated|went_icu|in_icu|temperature|pO2_saturation)$",
}


def read(path):
    data = morphotex.load_dataset(path)
    return data.table.values, np.array(data.labels), data.table.columns


def tables(scratch):
    yield "Kidney, ARFF", *read(real_data("ckd") / "chronic_kidney_disease_full.arff")
    yield "Kidney, CSV", *read(real_data("ckd") / "kidney_disease.csv")
    for name, pattern in CLINICAL.items():
        pd.read_csv(real_data(name) / "labels.csv").filter(regex=f"^label$|{pattern}").to_csv(
            scratch, index=False
        )
        yield name, *read(scratch)
    for name in ("breast_cancer", "wine", "iris", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True), None
    X, progression = datasets.load_diabetes(return_X_y=True)
    yield "diabetes, above the median", X, progression > np.median(progression), None
    made = datasets.make_classification
    yield "Simulated, wide", *made(100, 2000, n_informative=20, n_redundant=300, random_state=0), None
    yield (
        "Simulated, six clusters",
        *made(300, 50, n_informative=15, n_clusters_per_class=3, random_state=0),
        None,
    )


def measured(learner, X, y, columns):
    scores, seconds = [], []
    for seed in SEEDS:
        answers = np.empty_like(y)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            encoded, start = FeatureEncoder().fit(X[train], columns=columns).transform(X), time.process_time()
            answers[test] = learner.fit(encoded[train], y[train]).predict(encoded[test])
            seconds.append(time.process_time() - start)
        scores.append(balanced_accuracy_score(y, answers))
    return f"{np.mean(scores):.3f}, {1000 * np.median(seconds):.0f} ms"


if __name__ == "__main__":
    print("| Table | Rows × columns | `kernel_ridge` | `rbf_network` |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, X, y, columns in tables(Path(folder) / "table.csv"):
            cells = (
                measured(each, X, y, columns) for each in (KernelRidgeClassifier(), RBFNetworkClassifier())
            )
            print(f"| {name} | {len(X):,} × {X.shape[1]:,} | {' | '.join(cells)} |", flush=True)
