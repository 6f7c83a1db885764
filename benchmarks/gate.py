"""How often the gate promotes, by simulation through the product's own loop, at n = 100.

Two Gaussian classes are seen through two sets of five features, whose noise is correlated 0.5. The champion's
set allows a balanced accuracy of 0.77, and the challenger's some points more or less.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import norm

from morphotex.columns import plain_columns
from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.data.dataset import Dataset, Table
from morphotex.data.sample import Sample
from morphotex.extraction.extractor import Extractor
from morphotex.study.gate import Difference, Gate
from morphotex.study.task import build_task
from morphotex.workflows._prepare import split, suited
from morphotex.workflows.train import Prepared, cross_validate

N, FEATURES, CHAMPION = 100, 5, 0.77
CATALOG = Catalog()
LABELS = np.arange(N) % 2
SAMPLES = tuple(Sample(f"{n:03}", "ab"[label], f"{n:03}", str(n)) for n, label in enumerate(LABELS))


def result(settings, noise, accuracy):
    values = noise + LABELS[:, None] * 2 * norm.ppf(accuracy) / np.sqrt(FEATURES)
    dataset = Dataset("simulated", Path(), "", {}, SAMPLES, table=Table(values, plain_columns(FEATURES)))
    settings = suited(settings, dataset)
    dataset, fold_of = split(dataset, settings, CATALOG)
    return cross_validate(Extractor(CATALOG), Prepared(dataset, settings, fold_of))


def simulate(count):
    (settings,) = resolve(["classifier=min_distance", "task.importance=none"], CATALOG)
    gate, task, outcomes = Gate(), build_task(settings.recipe, CATALOG), {}
    for seed in range(count):
        first, second = np.random.default_rng(seed).normal(size=(2, N, FEATURES))
        champion = result(settings, first, CHAMPION)
        outcomes.setdefault("Pure noise, no champion", []).append(
            gate.above_chance(result(settings, second, 0.5).score).passed
        )
        for name, gain in (("5 points worse", -0.05), ("Equal", 0), ("10 points better", 0.1)):
            challenger = result(settings, first / 2 + second * np.sqrt(0.75), CHAMPION + gain)
            better = gate.better(Difference.between(task, challenger.outcomes, champion.outcomes))
            outcomes.setdefault(name, []).append(better.passed and gate.above_chance(challenger.score).passed)
    return outcomes


if __name__ == "__main__":
    print("| Challenger | Promoted |\n|---|---|")
    for name, passed in simulate(int(sys.argv[1]) if sys.argv[1:] else 500).items():
        print(f"| {name} | {np.mean(passed):.1%} of {len(passed)} |")
