"""How often the 95% interval holds the final model's true score, and how wide it is, by simulation.

The arguments are the number of studies in each setting, and a seed. The constants were chosen on seed 1.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.simulated_studies import settings, simulate
from morphotex.study.intervals import estimates
from morphotex.tasks.classify.scores import ClassScores

METRICS = ("balanced_accuracy", "auc", "accuracy", "macro_f1", "mcc", "brier")
#: Fewer than a run takes, to save time. That only adds noise to the ends.
DRAWS = 400


def intervals(y, groups, probabilities):
    columns = {f"p_{k}": column for k, column in enumerate(probabilities.T)}
    answers = {"label": y.astype(str), "predicted": probabilities.argmax(axis=1).astype(str)}
    scores = ClassScores(pd.DataFrame(answers | columns))

    def bounds(weights, pseudo):
        return {name: ends for name, ends in scores.bounds(weights, pseudo).items() if name in METRICS}

    return estimates(bounds, y, groups, {}, draws=DRAWS)


def measured(setting, count, seed):
    """Yield, for each metric, how often its interval holds the truth or lies above it, and its mean width."""
    studies = simulate(*setting, count, seed)
    found = [intervals(studies.y, studies.groups, each) for each in studies.probabilities]
    for name in METRICS:
        low, high = np.array([(each[name].low, each[name].high) for each in found]).T
        defined = np.isfinite(low + studies.truths[name])
        low, high, truth = low[defined], high[defined], studies.truths[name][defined]
        covered, above = np.mean((low <= truth) & (truth <= high)), np.mean(low > truth)
        yield {"metric": name, "covered": covered, "above": above, "width": np.mean(high - low)}


def main(count=70, seed=3):
    table = pd.DataFrame(
        dict(zip(("design", "n", "level"), setting, strict=False)) | row
        for number, setting in enumerate(settings())
        for row in measured(setting, count, (seed, number))
    )
    main_two = table[table["metric"].isin(METRICS[:2])]
    summaries = {
        "Coverage": table.groupby("metric")["covered"].agg(["min", "mean"]),
        "Noise above chance": main_two[main_two["level"] == 0]
        .groupby("metric")["above"]
        .agg(["max", "mean"]),
        "Coverage by design": table.pivot_table("covered", ["design", "n"], "metric"),
        "Mean width": main_two[main_two["level"] > 0].pivot_table(
            "width", "design", ["metric", "level", "n"]
        ),
    }
    for title, summary in summaries.items():
        print(title, summary.round(3).to_string(), sep="\n", end="\n\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
