"""Whether probabilities mean what they say, and whether `unfamiliar` goes with a model's errors.

Name parts to run only those: ``python -m benchmarks.answers prevalence``. Name sets to use only those.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import morphotex
from benchmarks.leaks import options
from benchmarks.timing import real_data
from morphotex.folds import assign_folds
from morphotex.model.predictors.features import Observed
from morphotex.study.trainer import Trainer
from tests.model.test_prevalence import answered, patients
from tests.studies import cross_validated, opened, save_image

CLASSIFIERS = (
    "kernel_ridge rbf_network svm rvm knn logistic forest naive_bayes min_distance oner garm rough_set"
)
QUICK = ("task.importance=none", "evaluation.folds=2")
#: Each set's folder and overrides, and the class that is left out of training.
SETS = {
    "wbc": (("wbc_segmentation", "data=wbc"), "eosinophil"),
    "malaria": (("malaria",), None),
    "all_smears": (("all_smears",), "Pro"),
    "herlev": (("herlev",), "normal_superficiel"),
}
MANY_CLASSES = (
    "wbc_segmentation/Dataset 1",
    "herlev",
    "kth_tips",
    "medical_waste",
    "all_smears",
    "ham10000",
    "busi",
)
_MOST_OF_A_CLASS, _MOST_TESTED = 45, 30


def prevalence_rows(scratch, _):
    """At 5% prevalence: the mean probability on 4,000 new rows, and the Brier score over its baseline's."""
    patients(1000).to_csv(scratch / "rare.csv", index=False)
    new = patients(4000, seed=1)
    for name in CLASSIFIERS.split():
        row = {"classifier": name}
        for title, prevalence in (("unadjusted", "unadjusted"), ("default", "null")):
            model = cross_validated(
                scratch / "rare.csv", *QUICK, f"classifier={name}", f"task.prevalence={prevalence}"
            ).model
            given = answered(model, new)["p_cancer"]
            brier = np.mean((given - (new["label"] == "cancer")) ** 2) / (0.05 * 0.95)
            row[title] = f"{given.mean():.3f}, {brier:.2f}"
        yield row


def unfamiliar_rows(scratch, names):
    """Train on 12-bit copies of a set, less one class, and answer for what was held out."""
    rng, sets = np.random.default_rng(0), {}
    for name, ((folder, *overrides), _) in SETS.items():
        sets[name] = morphotex.load_dataset(real_data(folder), *overrides)
    formless = [np.full((120, 120, 3), level, np.uint8) for level in (0, 128, 255)]
    formless.append(rng.integers(256, size=(120, 120, 3), dtype=np.uint8))
    for name in names or SETS:
        data, unseen = sets[name], SETS[name][1]
        members = {label: rng.permutation(np.flatnonzero(data.labels == label)) for label in data.classes}
        most = min(_MOST_OF_A_CLASS, 150 // len(members) + 15)
        rows = np.concatenate(
            [own[:most] for label, own in members.items() if label != unseen and len(own) > 9]
        )
        tested = assign_folds(data.labels[rows], data.groups[rows], 4, 0) == 0
        deep = {}
        strangers = list(members.get(unseen, [])[:22])
        for row in (*rows, *strangers):
            pixels = data.pixels(row)
            deep[row] = (
                ((pixels + rng.uniform(-0.5, 0.5, pixels.shape)) * 4095 / 255).clip(0, 4095).astype(np.uint16)
            )
        for row in rows[~tested]:
            save_image(scratch / name / data.labels[row] / f"{rng.bytes(6).hex()}.png", deep[row][..., ::-1])
        model = cross_validated(scratch / name, *QUICK).model
        test = rng.permutation(rows[tested])[:_MOST_TESTED]
        truth = data.labels[test]
        inputs = {
            "Own, held out": ([deep[row] for row in test], truth),
            "8-bit export": ([data.pixels(row) for row in test], truth),
            "Enlarged twice": ([cv2.resize(deep[row], None, fx=2, fy=2) for row in test], truth),
            "Unseen class": ([deep[row] for row in strangers], unseen),
            "Other sets": (
                [sets[o].pixels(row) for o in sets if o != name for row in range(0, 160, 40)],
                None,
            ),
            "Blank, noise": (formless, None),
        }
        for kind, (images, labels) in inputs.items():
            if answers := model.predict(images):
                flagged = np.array([answer.status != "ok" for answer in answers])
                wrong = np.array([answer.predicted for answer in answers]) != labels
                counts = {"unfamiliar": flagged, "ok": ~flagged}
                yield {"set": name, "input": kind} | {
                    f"wrong, of {status}": f"{wrong[own].sum()} of {own.sum()}"
                    for status, own in counts.items()
                }


def unseen_rows(scratch, _):
    """Leave each class out in turn, with a third of the other groups, and judge by the model's features."""
    for name in MANY_CLASSES:
        with opened(real_data(name), workspace=scratch, **options(name)) as (_, extractor, data, settings):
            trainer, counts = Trainer.of(extractor, data, settings.recipe), np.zeros((3, 2))
            tested = assign_folds(data.labels, data.groups, 3, 0) == 0
            for unseen in data.classes:
                known = data.labels != unseen
                part = trainer.part(settings.recipe, np.flatnonzero(known & ~tested))
                predictor = trainer.predictor(settings.recipe).fit(*part)
                predictor.learn_novelty(*part)
                rows = np.flatnonzero(tested | ~known)
                observed = [Observed([[output[row] for output in part.inputs.outputs]]) for row in rows]
                answers = predictor.predict(observed)
                flagged = np.array(list(map(bool, predictor.doubts(observed, answers))))
                right = np.array([answer.predicted for answer in answers]) == data.labels[rows]
                kinds = right, known[rows] & ~right, ~known[rows]
                counts += [(flagged[kind].sum(), kind.sum()) for kind in kinds]
        titles = "flagged, of right answers", "of wrong answers", "of the unseen class"
        yield {"set": name} | {
            title: f"{n:.0f} of {of:.0f}" for title, (n, of) in zip(titles, counts, strict=True)
        }


PARTS = {"prevalence": prevalence_rows, "unfamiliar": unfamiliar_rows, "unseen": unseen_rows}

if __name__ == "__main__":
    for part in [word for word in sys.argv[1:] if word in PARTS] or PARTS:
        with TemporaryDirectory() as folder:
            for row in PARTS[part](Path(folder), [word for word in sys.argv[1:] if word in SETS]):
                print(*(f"{title}: {cell}" for title, cell in row.items()), sep=" | ", flush=True)
