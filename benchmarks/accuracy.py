"""Score the default beside a typical script and frozen DINOv2, on the same folds of real image tasks.

Each figure is balanced accuracy over the pooled folds of stratified, grouped 5-fold cross-validation,
averaged over the repeats. Everything is scaled and tuned on training folds alone.
"""

import argparse
import hashlib
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage import data as photographs
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from benchmarks import rivals
from benchmarks.image_tasks import FURTHER, MAIN, UNSEEN
from benchmarks.timing import Row, cpu_seconds, print_rows
from morphotex.data.dataset import Dataset
from morphotex.data.sample import Sample
from morphotex.descriptors import DeepEmbedding, Standard
from morphotex.executors.local import Threads
from morphotex.extraction.extractor import Extractor
from morphotex.folds import splits
from morphotex.io.decoding import Decoding
from morphotex.pixels import Region
from morphotex.study.evaluation import CrossValidation
from morphotex.study.loop import study
from morphotex.study.trainer import Trainer
from morphotex.workflows.reading import settings_for
from morphotex.workflows.workspace import Workspace

RECIPES = {
    "default": [],
    "joined": ["descriptor=[standard,dinov2]"],
    "best": ["experiment=best"],
    "best_int8": ["experiment=best", "descriptor.precision=int8"],
    "auto": ["experiment=auto"],
}
METHODS = ("script", "dinov2", *RECIPES)
TASKS = MAIN | UNSEEN | FURTHER
_MASK_GREYS = np.array([0, 128, 255], np.uint8)
_LEGEND = ((0, Region.BACKGROUND), (0x808080, Region.CYTOPLASM), (0xFFFFFF, Region.NUCLEUS))


def _written(folder, image):
    """Return a PNG of ``image``, and its hash."""
    path = folder / f"{hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()}.png"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path, compress_level=1)
    return path, hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()


def as_dataset(workspace, task):
    """Hand the images to Morphotex as files, with the task's own groups."""
    folder, samples = workspace.root / "images", []
    for row, image in enumerate(task.images):
        path, digest = _written(folder, image)
        mask = (None, "") if task.masks is None else _written(folder, _MASK_GREYS[task.masks[row]])
        samples.append(Sample(f"{row:05}", str(task.labels[row]), str(task.groups[row]), digest, path, *mask))
    return Dataset(task.source, folder, "", {}, tuple(samples), decoding=Decoding(None, _LEGEND))


def _recipe(workspace, *overrides, tune=False):
    return settings_for(workspace, None, [*overrides, "task.importance=none"], tune=tune)[0].recipe


def _rival(predictions, X, task, fold_of):
    tested = [(task.labels[test], predictions(X, task, train, test)) for train, test in splits(fold_of)]
    return balanced_accuracy_score(*map(np.concatenate, zip(*tested, strict=True)))


def scorer(method, task, workspace, workers):
    """Return the function from each sample's fold to the method's score."""
    if method == "script":
        X = np.array(list(map(rivals.script_features, task.images, task.masks or [None] * len(task.images))))
        return partial(_rival, rivals.svm_predictions, X, task)
    dataset, extractor = (
        as_dataset(workspace, task),
        Extractor(workspace.catalog, workspace.cache, Threads(workers)),
    )
    if method == "dinov2":
        (X,) = extractor.extract(dataset, _recipe(workspace, "descriptor=dinov2")).outputs
        return partial(_rival, rivals.logistic_predictions, X, task)
    recipe = _recipe(workspace, *RECIPES[method], tune=method == "auto")
    return lambda fold_of: (
        study(Trainer.of(extractor, dataset, recipe), recipe, CrossValidation(), fold_of).score.value
    )


def print_scores(methods, names, repeats, workspace, workers):
    print("| Task | n | " + " | ".join(methods) + " |\n" + "|---" * (len(methods) + 2) + "|")
    scores = {}
    for name in names:
        task = TASKS[name]()
        scorers = (scorer(method, task, workspace, workers) for method in methods)
        means = [100 * np.mean([score(fold_of) for fold_of in task.repeats(repeats)]) for score in scorers]
        print(f"| {name} | {len(task.images)} | " + " | ".join(f"{m:.1f}" for m in means) + " |", flush=True)
        scores[name] = means
        for tasks in (MAIN, UNSEEN):
            if name in tasks and tasks.keys() <= scores.keys():
                overall = np.mean([scores[each] for each in tasks], axis=0)
                print("| **Mean** | | " + " | ".join(f"**{m:.1f}**" for m in overall) + " |")


def rows():
    image = np.ascontiguousarray(photographs.astronaut()[::2, ::2])
    ours = cpu_seconds(lambda: Standard().describe(image), repeats=20)
    job = "Default features, 256 x 256 colour"
    yield Row(job, "a typical script", cpu_seconds(lambda: rivals.script_features(image)), ours, target=1)
    network = DeepEmbedding(device="cpu")
    yield Row(job, "DINOv2-small", cpu_seconds(lambda: network.describe(image)), ours, target=6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--tasks", nargs="+", default=[""], help="Only tasks whose names hold one of these.")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--keep", type=Path, help="A folder in which features are kept between runs.")
    given = parser.parse_args()
    names = [name for name in TASKS if any(part in name for part in given.tasks)]
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        print_scores(given.methods, names, given.repeats, Workspace(given.keep or scratch), given.workers)
    print()
    print_rows(rows())


if __name__ == "__main__":
    main()
