"""The whole job as an expert would script it: features once, nested search on all cores, one logged model.

Usage: tune_by_hand.py DATA FOLDS.csv svm|rvm TRIALS INNER_FOLDS
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import optuna
from joblib import Parallel, delayed
from scipy.spatial.distance import pdist
from skimage.feature import local_binary_pattern
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC


def describe(file):
    codes = local_binary_pattern(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE), 8, 1)[1:-1, 1:-1]
    return np.sqrt(np.bincount(codes.astype(int).ravel(), minlength=256) / codes.size)


def tuned(kind, X, y, trials, folds):
    median = np.median(pdist(X))

    def model(width, C=None):
        gamma = 1 / (2 * (width * median) ** 2)
        if kind == "svm":
            return SVC(C=C, gamma=gamma, class_weight="balanced")
        from fastrvm import RVC

        return RVC(kernel="rbf", gamma=gamma, max_iter=100)

    def objective(trial):
        width = trial.suggest_float("width", 0.25, 4, log=True)
        candidate = model(width, trial.suggest_float("C", 0.1, 1000, log=True) if kind == "svm" else None)
        inner = StratifiedKFold(folds, shuffle=True, random_state=0)
        return cross_val_score(candidate, X, y, cv=inner, scoring="balanced_accuracy").mean()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, trials)
    best = model(**study.best_params)
    return (CalibratedClassifierCV(best, ensemble=False) if kind == "svm" else best).fit(
        X, y
    ), study.best_params


def main(data, folds, kind, trials, inner):
    import mlflow.sklearn
    import pandas as pd

    table, parallel = pd.read_csv(folds), Parallel(n_jobs=-1)
    X = np.array(parallel(delayed(describe)(Path(data, sample)) for sample in table["sample"]))
    y, held_out = (
        np.unique(table["label"], return_inverse=True)[1],
        [table["fold"] == k for k in set(table["fold"])],
    )
    trainings = [np.ones(len(y), bool), *(~test for test in held_out)]
    (final, params), *fitted = parallel(
        delayed(tuned)(kind, X[rows], y[rows], int(trials), int(inner)) for rows in trainings
    )
    predicted = np.empty_like(y)
    for (model, _), test in zip(fitted, held_out, strict=True):
        predicted[test] = model.predict(X[test])
    score = balanced_accuracy_score(y, predicted)
    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    with mlflow.start_run():
        mlflow.log_params(params)
        mlflow.log_metric("balanced_accuracy", score)
        mlflow.sklearn.log_model(
            final,
            name="model",
            registered_model_name="m",
            serialization_format="cloudpickle",
            pip_requirements=["scikit-learn"],
        )
    print(score)


if __name__ == "__main__":
    main(*sys.argv[1:])
