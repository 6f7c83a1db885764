"""How often paired intervals, and the bands of ROC and decision curves, hold the truth, by simulation.

Two models score the same samples. Their scores are normal in each class, so every truth is exact.
The arguments are the number of studies in each setting, and a seed.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

from benchmarks import simulated_studies as learned
from morphotex.study.difference import Difference
from morphotex.tasks.classify.curves import THRESHOLDS, decision_table, net_benefit, sensitivity_band
from morphotex.tasks.classify.scores import ClassScores

#: The patients without and with the disease, and the samples of each.
DESIGNS = {
    "15 and 15": (15, 15, 1),
    "50 and 50": (50, 50, 1),
    "190 and 10": (190, 10, 1),
    "10 and 10 patients of 5": (10, 10, 5),
    "30 and 30 patients of 3": (30, 30, 3),
}
#: The two models' true AUCs.
AREAS = ((0.75, 0.75), (0.85, 0.75), (0.97, 0.93))
#: The correlation of the two models' scores, and that of a patient's samples.
ALIKE, SHARED = 0.6, 0.8
ALARM_RATES = np.array([0.02, 0.1, 0.3, 0.6])
POINTS = np.searchsorted(THRESHOLDS, [0.05, 0.2, 0.5, 0.8])


def simulate(design, distances, count, random):
    """Return which samples are cases, their groups, and probabilities by study, model and sample."""
    controls, ill, size = design
    groups = np.arange((controls + ill) * size) // size
    cases = groups >= controls
    noise = SHARED**0.5 * random.standard_normal((count, 3, controls + ill))[..., groups]
    noise += (1 - SHARED) ** 0.5 * random.standard_normal(noise.shape)
    noise = ALIKE**0.5 * noise[:, :1] + (1 - ALIKE) ** 0.5 * noise[:, 1:]
    return cases, groups, expit(noise + distances[:, None] * (cases - 0.5))


def scored(cases, groups, probability):
    answers = {"label": np.where(cases, "b", "a"), "predicted": np.where(probability > 0.5, "b", "a")}
    return ClassScores(pd.DataFrame(answers | {"group": groups, "p_a": 1 - probability, "p_b": probability}))


def coverage(design, areas, count, seed):
    """Return how often each kind of interval holds its truth; for a band, at its worst point."""
    distances = 2**0.5 * ndtri(areas)
    cases, groups, studies = simulate(design, distances, count, np.random.default_rng(seed))
    rate, cut, own = np.subtract(*ndtr(distances / 2)), logit(THRESHOLDS), distances[0]
    truths = {
        "auc": np.subtract(*areas),
        "balanced_accuracy": rate,
        "sensitivity.b": rate,
        "ROC band": ndtr(own + ndtri(ALARM_RATES)),
        "decision band": net_benefit(ndtr(own / 2 - cut), ndtr(-own / 2 - cut), cases.mean())[POINTS],
    }

    def intervals(study):
        pair = [scored(cases, groups, probability) for probability in study]
        for metric in list(truths)[:3]:
            gap = Difference.of(*pair, metric).summary()
            yield gap["low"], gap["high"]
        yield sensitivity_band(cases, study[0], groups, ALARM_RATES)
        yield (
            decision_table(cases, study[0], groups, np.ones(len(cases)))[["low", "high"]].to_numpy()[POINTS].T
        )

    found = zip(*map(intervals, studies), strict=True)
    return {
        name: np.mean([(low <= truth) & (truth <= high) for low, high in ends], axis=0).min()
        for (name, truth), ends in zip(truths.items(), found, strict=True)
    }


def cross_validated(design, level, count, seed):
    """Do the same for two learners' out-of-fold answers. The truth is that of their final models."""
    both = [learned.simulate(design, 100, level, learner, count, seed) for learner in learned.LEARNERS]
    covered = {}
    for metric in ("auc", "balanced_accuracy"):
        pairs = ([scored(s.y == 1, s.groups, s.probabilities[n, :, 1]) for s in both] for n in range(count))
        gaps = pd.DataFrame(Difference.of(*pair, metric).summary() for pair in pairs)
        truth = both[0].truths[metric] - both[1].truths[metric]
        covered[metric] = np.mean((gaps["low"] <= truth) & (truth <= gaps["high"]))
    return covered


def main(count=400, seed=1):
    rows = {
        (design, str(areas)): coverage(DESIGNS[design], areas, count, (seed, number))
        for number, (design, areas) in enumerate(product(DESIGNS, AREAS))
    }
    rows |= {
        (f"Cross-validated: {design}", f"level {level}"): cross_validated(design, level, count // 2, seed)
        for design, level in product(("Two equal classes", "A rare class", "Patients"), (1, 2))
    }
    table = 100 * pd.DataFrame(rows).T
    print(table.round(1).to_string(), table.agg(["min", "mean"]).round(1).to_string(), sep="\n\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
