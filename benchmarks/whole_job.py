"""`morphotex tune` in a new workspace against a hand-written script.

Both have the same features, folds, budget and cores. Times are those of the whole process, with kernels
already compiled. The RVM peer takes minutes, so its row is measured only with --rvm.
"""

import sys
from tempfile import TemporaryDirectory

from benchmarks.processes import morphotex, script, timed
from benchmarks.timing import Row, print_rows, real_data

FEATURES = ("descriptor=lbp", "descriptor.mapping=raw", "descriptor.points=8", "descriptor.radius=1")


def row(kind, trials, folds, target):
    data = real_data("kth_tips")
    budget = (f"classifier={kind}", f"search.trials={trials}", f"search.folds={folds}")
    with TemporaryDirectory() as ours, TemporaryDirectory() as theirs:
        seconds, run = morphotex("tune", "--data", data, *FEATURES, *budget, cwd=ours)
        peer, score = timed(
            *script("tune_by_hand"), data, run["predictions"], kind, trials, folds, cwd=theirs
        )
    agreement = (
        f"balanced accuracy {float(score.split()[-1]):.3f} /"
        f" {run['metrics']['balanced_accuracy']['value']:.3f}"
    )
    job = f"`tune`, {kind.upper()}, 729 images, {trials} trials x {folds} folds"
    return Row(job, "a hand-written script", peer, seconds, target, agreement)


def rows():
    with TemporaryDirectory() as scratch:
        morphotex("train", "data=textures", *FEATURES, "classifier=svm,rvm", cwd=scratch)
    yield row("svm", 20, 3, 2)
    yield row("svm", 40, 5, 2)
    if "--rvm" in sys.argv:
        yield row("rvm", 20, 3, 10)


if __name__ == "__main__":
    print_rows(rows())
