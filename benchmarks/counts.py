"""The chain's counts by class, beside those of always giving the training mean.

``python -m benchmarks.counts bccd consep`` runs those parts; other words are overrides.
"""

import sys
import time

import pandas as pd

from benchmarks.timing import real_data
from tests.studies import cross_validated

#: Each part's data set, overrides and data options.
PARTS = {
    "bccd": ("bccd", ["data=bccd"], {}),
    "consep": (
        "consep_cells",
        ["data.classes={1:other,2:inflammatory,3:epithelial,4:spindle}", "evaluation.folds=3"],
        {
            "labels": "labels.csv",
            "group": "field_id",
            "masks": "instances/{stem}.png",
            "mask_classes": "types/{stem}.png",
        },
    ),
}


def measure(name, overrides):
    folder, own, options = PARTS[name]
    start = time.process_time()
    result = cross_validated(
        real_data(folder), "task=instances", "compute.workers=1", *own, *overrides, **options
    )
    print(
        f"\n{name}: {result.recipe}, {len(result.outcomes)} images, {time.process_time() - start:.0f} s of "
        "one core"
    )
    metrics = pd.DataFrame(map(vars, result.metrics.values()), index=list(result.metrics))
    print(metrics[["value", "low", "high", "chance"]].round(3).to_string())


if __name__ == "__main__":
    for part in [word for word in sys.argv[1:] if word in PARTS] or PARTS:
        measure(part, [word for word in sys.argv[1:] if word not in PARTS])
