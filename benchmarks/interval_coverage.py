"""How often the 95% interval holds the true score, by simulation through the product's own loop.

Classes are Gaussian in ten features, and the classifier is the default. The truth is the balanced accuracy of
the final model on 3,000 fresh samples. With groups, a patient has one class and five samples that share 80%
of their variance.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from morphotex.columns import plain_columns
from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.data.dataset import Dataset, Table
from morphotex.data.sample import Sample
from morphotex.extraction.extractor import Extractor
from morphotex.workflows._prepare import split, suited
from morphotex.workflows.train import Prepared, cross_validate

FEATURES, FRESH, GROUP_SIZE, SHARED = 10, 3000, 5, 0.8
CATALOG = Catalog()
#: The classes of successive patients, and the distance between class means.
DESIGNS = {"two classes, 2:1, overlapping": ((0, 0, 1), 1.8), "three classes, well apart": ((0, 1, 2), 4.0)}


def draw(y, patients, distance, shared, rng):
    noise = np.sqrt(shared) * rng.normal(size=(patients.max() + 1, FEATURES))[patients]
    noise += np.sqrt(1 - shared) * rng.normal(size=noise.shape)
    return noise + np.eye(FEATURES)[y] * distance / np.sqrt(2)


def trial(settings, n, grouped, design, seed):
    """Return the reported estimate, and the true score of the model that came with it."""
    (cycle, distance), rng = design, np.random.default_rng(seed)
    patients = np.arange(n) // (GROUP_SIZE if grouped else 1)
    y = np.take(cycle, patients, mode="wrap")
    table = Table(draw(y, patients, distance, SHARED * grouped, rng), plain_columns(FEATURES))
    samples = tuple(Sample(f"{row:03}", str(y[row]), f"p{patients[row]:03}", str(row)) for row in range(n))
    dataset = Dataset("simulated", Path(), "", {}, samples, table=table)
    settings = suited(settings, dataset)
    dataset, fold_of = split(dataset, settings, CATALOG)
    result = cross_validate(Extractor(CATALOG), Prepared(dataset, settings, fold_of))
    truth, predictor = np.arange(FRESH) % (max(cycle) + 1), result.model.predictor
    fresh = predictor.pipeline_.encoded(draw(truth, np.arange(FRESH), distance, 0, rng))
    predicted = predictor.decide(predictor.probabilities(fresh))
    return result.score, np.mean(predicted == truth.astype(str))


def main(count):
    (settings,) = resolve(["task.importance=none"], CATALOG)
    print("| Classes | n | Groups | Mean truth | Covered | Mean width |\n|---|---|---|---|---|---|")
    for number, (name, n, grouped) in enumerate(product(DESIGNS, (30, 100, 400), (False, True))):
        trials = [trial(settings, n, grouped, DESIGNS[name], (number, seed)) for seed in range(count)]
        low, high, truth = np.array([(score.low, score.high, truth) for score, truth in trials]).T
        covered = np.mean((low <= truth) & (truth <= high))
        cells = (name, n, n // GROUP_SIZE if grouped else "none", f"{truth.mean():.2f}", f"{covered:.1%}")
        print("|", *(f"{cell} |" for cell in cells), f"{np.mean(high - low):.2f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
