"""How often the gate promotes, by simulation with the product's own folds, models and gate, at n = 100.

Two Gaussian classes are seen through sets of five features, whose noise is correlated 0.5 with the
champion's. Its set allows a balanced accuracy of 0.77, and a challenger's some points more or less.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from morphotex.columns import plain_columns
from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.data.dataset import Dataset, Table
from morphotex.data.sample import Sample
from morphotex.extraction.extractor import Extractor
from morphotex.folds import splits
from morphotex.study.gate import Gate
from morphotex.study.loop import named_outcomes
from morphotex.study.pairing import Changes, Pairing
from morphotex.study.trainer import Trainer
from morphotex.workflows._prepare import split, suited

N, MORE, FEATURES, CHAMPION, TRIES = 100, 25, 5, 0.77, 10
CATALOG = Catalog()
(SETTINGS,) = resolve(["classifier=min_distance"], CATALOG)
LABELS = np.arange(N + MORE) % 2
SAMPLES = tuple(Sample(f"{n:03}", "ab"[label], f"{n:03}", str(n)) for n, label in enumerate(LABELS))


class Run:
    """The out-of-fold outcomes of the first rows of ``noise``, with a signal that allows ``accuracy``."""

    def __init__(self, noise, accuracy, rows=N):
        values = noise + LABELS[:, None] * 2 * norm.ppf(accuracy) / np.sqrt(FEATURES)
        self.data = Dataset(
            "simulated", Path(), "", {}, SAMPLES, table=Table(values, plain_columns(FEATURES))
        )
        settings = suited(SETTINGS, self.data, Catalog())
        self.recipe, self.trainer = (
            settings.recipe,
            Trainer.of(Extractor(CATALOG), self.data, settings.recipe),
        )
        own, fold_of = split(self.data.subset(range(rows)), settings, CATALOG)
        folds = pd.concat([self.answers(train, test) for train, test in splits(fold_of)])
        self.outcomes = named_outcomes(own, fold_of, folds.sort_index())

    def answers(self, train, test):
        return self.trainer.outcomes(self.trainer.fit(self.recipe, train), test)


def trial(seed):
    random, gate = np.random.default_rng(seed), Gate()
    noise = random.normal(size=(N + MORE, FEATURES))
    champion = Run(noise, CHAMPION)
    task = champion.trainer.task

    def passes(gain, tries=1):
        challenger = Run(noise / 2 + random.normal(size=noise.shape) * np.sqrt(0.75), CHAMPION + gain)
        return gate.beats(
            task, Pairing.of((challenger.outcomes, champion.outcomes)), Changes(N), tries
        ).passed

    yield "5 points worse", passes(-0.05)
    yield "Equal, at the first try", (first := passes(0))
    yield "Any of ten equal ones, tried in turn", first or any(passes(0, n) for n in range(2, TRIES + 1))
    yield "10 points better, at the first try", passes(0.1)
    again = Run(noise, CHAMPION, N + MORE).outcomes
    saved = champion.answers(np.arange(N), np.arange(N, N + MORE))
    pairing = Pairing.of((again[:N], champion.outcomes), new=(again[N:], saved))
    changes = Changes(N, new=MORE, same_decisions=True, same_recipe=True)
    yield "A retraining with a quarter more data", gate.beats(task, pairing, changes).passed


if __name__ == "__main__":
    found = defaultdict(list)
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 500):
        for name, passed in trial(seed):
            found[name].append(passed)
    print("| Challenger | Promoted |\n|---|---|")
    for name, passed in found.items():
        print(f"| {name} | {np.mean(passed):.1%} of {len(passed)} |")
