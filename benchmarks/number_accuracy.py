"""Numbers and grades on public data, with each regressor. The argument is a workspace to cache in."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.studies import cross_validated

HERLEV = (
    "task.order=[normal_superficiel,normal_intermediate,normal_columnar,"
    "light_dysplastic,moderate_dysplastic,severe_dysplastic,carcinoma_in_situ]"
)
SETS = {
    "knee_kl": (["task=grade"], {"labels": "labels.csv", "label": "kl_grade"}),
    "herlev": (["task=grade", HERLEV], {}),
    "ham10000": (["task=regress"], {"labels": "labels.csv", "label": "age", "group": "lesion_id"}),
}


def main(workspace):
    for name, (overrides, options) in SETS.items():
        for regressor in ("kernel_ridge", "rvm"):
            data, chosen = Path(os.environ["MORPHOTEX_TEST_DATA"], name), f"regressor={regressor}"
            result = cross_validated(
                data, *overrides, chosen, "task.importance=none", workspace=workspace, **options
            )
            score, coverage = result.score, result.metrics["coverage"].value
            print(
                f"{name} {regressor}: {result.main_metric} {score}, chance {score.chance:.2f}, covers "
                f"{coverage:.0%}"
            )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else scratch)
