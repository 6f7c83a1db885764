"""For numbers and grades: how often intervals hold the truth, and noise passes the gate, by simulation.

The arguments are the number of studies in each setting, and a seed. The constants were chosen on seed 1.
A study is five folds of whole groups, with linear ridge regression; the truth is the score of the model of
all its samples on 4,000 new ones.
"""

import sys
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd

from morphotex.data.targets import Grades, Numbers
from morphotex.learners.kernels.labels import Amounts
from morphotex.learners.kernels.least_squares import RidgeFit
from morphotex.model.predictors.regressor import GradePredictor, NumberPredictor
from morphotex.study.intervals import estimates
from morphotex.tasks.grade.scores import PLACES, GradeScores
from morphotex.tasks.regress.scores import NumberScores

#: Each has mean 0 and variance 1.
ERRORS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: (rng.lognormal(0, 0.8, n) - np.exp(0.32)) / 1.304,
    "heavy tails": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
}
#: Samples, and samples in a group. Groups share 70% of the variance of the features and of the error.
SIZES = ((30, 1), (100, 1), (400, 1), (30, 3), (100, 5), (400, 10))
EXPLAINED = (0, 0.5, 0.9)
FEATURES, PENALTY, NEW, DRAWS = 5, 3.0, 4000, 300
GRADES, CUTS = tuple("01234"), (-0.8, -0.2, 0.4, 1.1)


def drawn(rng, n, size, errors, explained):
    groups, shared = np.arange(n) // size, 0.7 * (size > 1)
    X = shared**0.5 * rng.normal(size=(n, FEATURES))[groups] + (1 - shared) ** 0.5 * rng.normal(
        size=(n, FEATURES)
    )
    noise = shared**0.5 * ERRORS[errors](rng, n)[groups] + (1 - shared) ** 0.5 * ERRORS[errors](rng, n)
    return X, explained**0.5 * X[:, 0] + (1 - explained) ** 0.5 * noise, groups


def fitted(X, y, groups, graded):
    """Return a function from features to the product's answers and their intervals."""
    fit = RidgeFit(X @ X.T, Amounts.of(y - y.mean(), groups), PENALTY)
    target = Grades(y.astype(int).astype(str), y, GRADES) if graded else Numbers(y, y)
    predictor = (GradePredictor if graded else NumberPredictor)(
        SimpleNamespace(task=SimpleNamespace(params={})), None
    )
    predictor.floor_ = None
    predictor.calibrate(y - fit.left_out_residuals()[:, 0], target, target, groups)
    return lambda new: predictor.decide(new @ (X.T @ fit.dual[:, 0]) + fit.dual.sum() + y.mean())


def scored(y, answers, groups, graded):
    columns = PLACES if graded else ("label", "predicted", "low", "high")
    return (GradeScores if graded else NumberScores)(
        pd.DataFrame(np.vstack([y, answers]).T, columns=columns).assign(group=groups)
    )


def study(rng, n, size, errors, explained, graded):
    (X, y, groups), (new, truth, _) = (drawn(rng, each, size, errors, explained) for each in (n, NEW))
    if graded:
        y, truth = (np.searchsorted(CUTS, each).astype(float) for each in (y, truth))
    answers = np.empty((3, n))
    for test in (groups % 5 == fold for fold in range(5)):
        answers[:, test] = fitted(X[~test], y[~test], groups[~test], graded)(X[test])
    scores = scored(y, answers, groups, graded)
    found = estimates(scores.bounds, np.zeros(n), groups, scores.chance(), ("mae", "rmse"), DRAWS)
    final = scored(truth, fitted(X, y, groups, graded)(new), 0, graded)
    truths = {name: ends[0][0] for name, ends in final.bounds(np.ones((1, NEW)), np.zeros((1, 1))).items()}
    main = next(iter(found.values()))
    held = {name: each.low <= truths[name] <= each.high for name, each in found.items()}
    return held | {
        "predictions": truths["coverage"],
        "gate": main.beats_chance,
        "width": main.high - main.low,
    }


def table(count, seed, graded, settings=None):
    """Return each setting's means."""
    settings = settings or list(product(SIZES, ERRORS, EXPLAINED))
    rng = np.random.default_rng(seed)
    rows = [
        {"n": n, "size": size, "errors": errors, "explained": explained}
        | study(rng, n, size, errors, explained, graded)
        for (n, size), errors, explained in settings
        for _ in range(count)
    ]
    return pd.DataFrame(rows).groupby(["n", "size", "errors", "explained"]).mean()


def main(count=100, seed=2):
    for graded in (False, True):
        found = table(count, seed, graded)
        summaries = {
            "By size and errors": found.groupby(["n", "size", "errors"])
            .mean()
            .drop(columns=["gate", "width"]),
            "Over settings": found.drop(columns=["gate", "width"]).agg(["min", "mean", "max"]),
            "Noise passes the gate": found.xs(0, level="explained")["gate"].agg(["mean", "max"]),
            "Gate and width": found.pivot_table(["gate", "width"], ["n", "size"], "explained"),
        }
        for title, summary in summaries.items():
            print(
                f"{'Grades' if graded else 'Numbers'}. {title}",
                summary.round(3).to_string(),
                sep="\n",
                end="\n\n",
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
