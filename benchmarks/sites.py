"""Sites, readers and groups: how often their intervals hold the truth.

Name parts to run only those: ``python -m benchmarks.sites coverage scales``.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, recall_score, roc_auc_score

from benchmarks.timing import print_table
from morphotex.study.reader_scores import reader_rows
from morphotex.study.site_scores import mean_metric
from morphotex.tasks.classify.task import Classification
from morphotex.tasks.grade.scores import PLACES, GradeScores
from morphotex.tasks.regress.agreement import intraclass_correlation

STUDIES = 200
#: Patients, samples of each, the share that is ill, and how far apart the classes lie.
DESIGNS = [(40, 1, 0.5, 1.5), (40, 3, 0.5, 3.5), (150, 1, 0.1, 1.5), (150, 1, 0.3, 3.5), (150, 3, 0.3, 1.5)]
TASK = Classification(positive="ill")
NAMES = np.array(["well", "ill"])


def simulated(rng: np.random.Generator, patients: int, each: int, share: float, gap: float) -> pd.DataFrame:
    """Return a model's outcomes and a weaker reader's calls. Both find the same patients hard."""
    group = np.arange(patients).repeat(each)
    ill = (rng.random(patients) < share)[group]
    hard = rng.normal(size=patients)[group]
    model, reader = (
        skill * gap * (ill - 0.5) + 0.7 * hard + 0.7 * rng.normal(size=len(group)) for skill in (1, 0.75)
    )
    probability = 1 / (1 + np.exp(-model))
    answers = {"label": NAMES[1 * ill], "predicted": NAMES[1 * (model > 0)], "call": NAMES[1 * (reader > 0)]}
    return pd.DataFrame(answers | {"group": group, "p_ill": probability, "p_well": 1 - probability})


def truths(population: pd.DataFrame) -> dict[str, float]:
    ill, model, reader = (population[name] == "ill" for name in ("label", "predicted", "call"))
    accuracies = [balanced_accuracy_score(ill, answers) for answers in (model, reader)]
    return {
        "site": accuracies[0],
        "mean of sites": accuracies[0],
        "mean AUC": roc_auc_score(ill, population["p_ill"]),
        "reader": accuracies[1],
        "kappa": cohen_kappa_score(model, reader),
        "difference": accuracies[0] - accuracies[1],
        "in sensitivity": recall_score(ill, model) - recall_score(ill, reader),
    }


def intervals(outcomes: pd.DataFrame) -> dict[str, tuple[float, float]]:
    sites = [TASK.scores(own).supported() for _, own in outcomes.groupby(outcomes["group"] % 3)]
    main, auc = ([site[name] for site in sites if name in site] for name in ("balanced_accuracy", "auc"))
    calls = outcomes["call"].to_numpy(str)
    reader, sensitivity, kappa = reader_rows(
        TASK, None, outcomes, calls, ["balanced_accuracy", "sensitivity"]
    )
    metrics = {"site": main[0], "mean of sites": mean_metric(main), "mean AUC": mean_metric(auc)}
    return (
        {name: (metric.low, metric.high) for name, metric in metrics.items()}
        | {name: (row["low"], row["high"]) for name, row in (("reader", reader), ("kappa", kappa))}
        | {
            name: (row["difference_low"], row["difference_high"])
            for name, row in (("difference", reader), ("in sensitivity", sensitivity))
        }
    )


def coverage() -> None:
    rng, rows = np.random.default_rng(0), []
    for design in DESIGNS:
        truth, held = truths(simulated(rng, 500_000, *design[1:])), defaultdict(list)
        for _ in range(STUDIES):
            for name, (low, high) in intervals(simulated(rng, *design)).items():
                held[name] += [] if np.isnan(low) else [low <= truth[name] <= high]
        rows.append([*map(str, design), *(f"{100 * np.mean(held[name]):.0f}" for name in truth)])
    print_table(["patients", "samples each", "ill", "gap", *truth], rows)


def measured(rng: np.random.Generator, patients: int, each: int, error: float) -> pd.DataFrame:
    """Return two skewed measurements with long-tailed errors, one with an offset, and their grades."""
    group = np.arange(patients).repeat(each)
    truth, shared = rng.gamma(4, 0.5, patients)[group], rng.standard_t(6, patients)[group]
    first, second = (
        truth + error * (rng.standard_t(6, len(group)) + offset * (1 + shared)) for offset in (0, 0.5)
    )
    places = [np.clip(values.round(), 0, 4) for values in (first, second)]
    return pd.DataFrame(
        dict(zip(PLACES, places * 2, strict=True)) | {"group": group, "a": first, "b": second}
    )


def scales() -> None:
    rng, rows = np.random.default_rng(0), []
    for design in [(30, 1, 0.15), (30, 3, 0.6), (150, 1, 0.6), (150, 3, 0.15)]:
        whole = measured(rng, 500_000, *design[1:])
        # In the limit, the ICC of two raters is Lin's concordance.
        icc = (
            2
            * whole["a"].cov(whole["b"])
            / (whole["a"].var() + whole["b"].var() + (whole["a"] - whole["b"]).mean() ** 2)
        )
        kappa, held = cohen_kappa_score(whole[PLACES[0]], whole[PLACES[1]], weights="quadratic"), []
        for _ in range(STUDIES):
            own = measured(rng, *design)
            found = (
                intraclass_correlation(*own[["a", "b"]].to_numpy().T, own["group"]),
                GradeScores(own).main(),
            )
            held.append([m.low <= truth <= m.high for m, truth in zip(found, (icc, kappa), strict=True)])
        rows.append([*map(str, design), *(f"{100 * share:.0f}" for share in np.mean(held, axis=0))])
    print_table(["patients", "samples each", "error", "ICC", "quadratic kappa"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("coverage", "scales"):
        {"coverage": coverage, "scales": scales}[part]()
