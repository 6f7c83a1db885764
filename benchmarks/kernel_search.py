"""A search of 40 trials x 5 folds on KTH-TIPS: Morphotex's own loop against Optuna with `cross_val_score`.

Both sides get the same features (computed beforehand), folds, ranges and sampler. Morphotex prunes by
default, so it is timed both ways. It stops libsvm at a tolerance of 0.01, and the peer at its default, 0.001.
The RVM's peer runs a few widths, and its time is scaled to 40 trials.
"""

from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import optuna
from fastrvm import RVC
from scipy.spatial.distance import pdist
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from benchmarks.timing import Row, cpu_seconds, print_rows, real_data
from morphotex.folds import inner_splits
from morphotex.learners import RVMClassifier
from morphotex.study.search import Search
from morphotex.study.trainer import Trainer
from morphotex.workflows._prepare import running
from morphotex.workflows.reading import read, settings_for
from morphotex.workflows.workspace import Workspace

TRIALS, FOLDS = 40, 5
DESCRIPTORS = {
    "LBP": ["descriptor=lbp", "descriptor.mapping=raw", "descriptor.radius=1"],
    "LTrP": ["descriptor=ltrp"],
}
PEER_WIDTHS = (0.5, 1, 2)


class Problem:
    """One recipe on the data, as Morphotex's search sees it and as plain arrays."""

    def __init__(self, extractor, dataset, recipe):
        self.trainer, self.recipe = Trainer.of(extractor, dataset, recipe), recipe
        self.X, self.y = np.sqrt(extractor.extract(dataset, recipe).outputs[0], dtype=float), dataset.labels
        self.folds = inner_splits(self.y, dataset.groups, FOLDS, recipe.seed)
        self.median = np.median(pdist(self.X))

    def gamma(self, width):
        return 0.5 / (width * self.median) ** 2

    def score(self, model):
        return cross_val_score(model, self.X, self.y, cv=self.folds, scoring="balanced_accuracy").mean()

    def our_search(self, search):
        _, trials = search.run(self.trainer, self.recipe, np.arange(len(self.y)))
        return max(trial.score for trial in trials if trial.state == "complete")

    def peer_search(self):
        def objective(trial):
            cost = trial.suggest_float("C", 0.1, 1000, log=True)
            return self.score(SVC(C=cost, gamma=self.gamma(trial.suggest_float("width", 0.25, 4, log=True))))

        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(objective, TRIALS)
        return study.best_value


@contextmanager
def problem(*overrides):
    with TemporaryDirectory() as scratch:
        place, data = Workspace(scratch), real_data("kth_tips")
        (settings,) = settings_for(place, data, overrides, tune=True)
        dataset = read(place, settings, data, {})
        with running(place, settings, None) as extractor:
            yield Problem(extractor, dataset, settings.recipe)


def timed(job, repeats=1):
    """Return the CPU seconds of ``job`` and its answer."""
    answers = []
    return cpu_seconds(lambda: answers.append(job()), repeats=repeats, warm_up=False), answers[0]


def compared(job, task, peer, peer_seconds, target, agreement, repeats):
    search = Search(trials=TRIALS, folds=FOLDS)
    task.our_search(replace(search, trials=1))  # Imports and compiles.
    for prune, suffix in ((True, ""), (False, ", no pruning")):
        seconds, best = timed(lambda prune=prune: task.our_search(replace(search, prune=prune)), repeats)
        name = f"{job} search, {task.X.shape[1]} features{suffix}"
        yield Row(name, peer, peer_seconds, seconds, target, f"{agreement}; our best {best:.3f}")


def svm_rows():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for overrides, target in zip(DESCRIPTORS.values(), (3.5, 9), strict=True):
        with problem("classifier=svm", *overrides) as task:
            seconds, best = timed(task.peer_search)
            yield from compared(
                "SVM", task, "Optuna, cross_val_score", seconds, target, f"peer's best {best:.3f}", 3
            )


def rvm_rows():
    with problem("classifier=rvm", *DESCRIPTORS["LBP"]) as task:
        gammas = [task.gamma(width) for width in PEER_WIDTHS]
        seconds, peer = timed(lambda: [task.score(RVC(gamma=gamma, max_iter=100)) for gamma in gammas])
        ours = [task.score(RVMClassifier(gamma=gamma)) for gamma in gammas]
        pairs = ", ".join(f"{a:.3f} / {b:.3f}" for a, b in zip(peer, ours, strict=True))
        label = f"fastrvm, cap 100, scaled from {len(gammas)} trials"
        agreement = f"peer / ours at widths {PEER_WIDTHS}: {pairs}"
        yield from compared("RVM", task, label, seconds * TRIALS / len(gammas), 15, agreement, 1)


def rows():
    yield from svm_rows()
    yield from rvm_rows()


if __name__ == "__main__":
    print_rows(rows())
