"""Peak memory and CPU time of two outer folds at once, on synthetic features in twelve blocks.

    python -m benchmarks.kernel_memory CLASSIFIER ROWS FEATURES

The peak is that of the whole process, so each size needs its own run. Unix only.
"""

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from morphotex.columns import Column
from morphotex.config.settings import resolve
from morphotex.data.dataset import Dataset, Table
from morphotex.data.sample import Sample
from morphotex.executors.local import thread_map
from morphotex.extraction.extractor import Extractor
from morphotex.folds import splits
from morphotex.study.trainer import Trainer
from morphotex.workflows.workspace import Workspace

CLASSES, BLOCKS, FOLDS = 4, 12, 5


def synthetic(rows, features):
    """Return overlapping classes in ten hidden dimensions, seen through many noisy features."""
    rng = np.random.default_rng(0)
    y = rng.integers(CLASSES, size=rows)
    hidden = (rng.normal(size=(rows, 10)) + 3 * np.eye(CLASSES, 10)[y]).astype(np.float32)
    values = hidden @ rng.standard_normal((10, features), np.float32)
    for row in values:
        row += rng.standard_normal(features, np.float32)
    columns = [Column(f"x{i}", f"block{i * BLOCKS // features}") for i in range(features)]
    samples = tuple(Sample(str(i), str(label), str(i // 2), str(i)) for i, label in enumerate(y))
    return Dataset("synthetic", Path(), "", {}, samples, table=Table(values, columns))


def main(classifier, rows, features):
    with TemporaryDirectory() as scratch:
        catalog = Workspace(scratch).catalog
        recipe = resolve([f"classifier={classifier}"], catalog, tune=False)[0].recipe.with_chain(
            "descriptor", []
        )
    trainer = Trainer.of(Extractor(catalog), synthetic(rows, features), recipe)

    def accuracy(split):
        outcomes = trainer.outcomes(trainer.fit(recipe, split[0]), split[1])
        return (outcomes["label"] == outcomes["predicted"]).mean()

    start = time.process_time()
    with threadpool_limits(1):
        scores = list(thread_map(accuracy, list(splits(np.arange(rows) // 2 % FOLDS))[:2], workers=2))
    seconds = (time.process_time() - start) / 2
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{classifier}, {rows:,} x {features:,}: peak {peak / 1e9:.2f} GB, "
        f"{seconds:.0f} CPU seconds a fold, accuracy {np.mean(scores):.3f}"
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
