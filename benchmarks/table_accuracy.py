"""The figures of docs/tables.md and docs/systems/kidney.md that no single command gives."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from benchmarks.timing import real_data
from morphotex.learners import CFSSelector, KMeansCleaner, NaiveBayesClassifier, OneRSelector, WrapperSelector
from tests.learners.mixed_tables import kidney_table
from tests.studies import cross_validated
from tests.workflows.test_tables import noise, plain_score, saved, score

SEEDS = range(10)


def selected_first(selector):
    return lambda X, y: plain_score(NaiveBayesClassifier(), selector.fit_transform(X, y), y)


def cleaned_first(cleaner):
    return lambda X, y: plain_score(LogisticRegression(), *cleaner.fit_resample(X, y))


NOISE = [
    ("classifier=naive_bayes select=cfs", (60, 2000), selected_first(CFSSelector())),
    ("classifier=naive_bayes select=wrapper", (60, 2000), selected_first(WrapperSelector())),
    ("classifier=naive_bayes select=oner", (60, 2000), selected_first(OneRSelector())),
    ("classifier=logistic clean=kmeans", (200, 5), cleaned_first(KMeansCleaner())),
    (
        "classifier=logistic clean=kmeans clean.k=2 clean.max_share=0.95",
        (200, 5),
        cleaned_first(KMeansCleaner(2, 0.95)),
    ),
]


def spread(values):
    return f"{np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def random_labels(path):
    print("| Recipe | Rows × columns | Inside the folds | Before the split |\n|---|---|---|---|")
    for recipe, shape, leaky in NOISE:
        tables = [noise(seed, *shape) for seed in SEEDS]
        honest = [score(cross_validated(saved(path, *table), *recipe.split())) for table in tables]
        leaked = [leaky(*table) for table in tables]
        print(f"| `{recipe}` | {shape[0]} × {shape[1]:,} | {spread(honest)} | {spread(leaked)} |", flush=True)


def breast_cancer():
    print("\n| Recipe | Balanced accuracy | Rules |\n|---|---|---|")
    for name in ("naive_bayes", "min_distance", "oner", "rough_set", "garm", "garm clean=kmeans"):
        overrides = f"data=table classifier={name}".split()
        results = [cross_validated(None, *overrides, f"seed={seed}") for seed in SEEDS]
        rules = max(len(result.model.head.rules()) for result in results)
        print(f"| `classifier={name}` | {spread(list(map(score, results)))} | {rules or ''} |", flush=True)


def kidney_gaps():
    X, y, _ = kidney_table(real_data("ckd").parent)
    accuracy = cross_val_score(LogisticRegression(), np.isnan(X), y, cv=10).mean()
    print(f"\nAccuracy on the kidney table from which cells are missing: {accuracy:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        random_labels(Path(folder) / "noise.csv")
    breast_cancer()
    kidney_gaps()
