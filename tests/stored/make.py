"""Store a small workspace and its exported models, made from the embedded samples, when a format is released.

Run `python -m tests.stored.make format-N` on the released commit. A released archive is never made again.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import morphotex
from morphotex.cli import run
from morphotex.writing import plain

FIRST_PATIENTS, LAST_PATIENTS = np.s_[:48:3], np.s_[-48::2]

#: For each kind of archive: each model's embedded sample, the rows taken from it, and its overrides.
ARCHIVES = {
    "": {
        "standard": ("textures", np.s_[::12], ()),
        "waste": ("textures", np.s_[::6], ("experiment=waste",)),
        "rules": ("table", np.s_[::4], ("classifier=garm", "select=cfs")),
        "segmenter": ("cells", np.s_[::16], ("task=segment",)),
        "detector": ("lesions", np.s_[::6], ("task=detect", "detector=hog")),
    },
    "-init": {
        "nuclei": ("cells", FIRST_PATIENTS, ("task=segment", "segment=bayes")),
        "pinned": ("cells", LAST_PATIENTS, ("segment=model", "segment.model=nuclei/1", "descriptor=shape")),
        "dinov2": ("textures", np.s_[::24], ("descriptor=dinov2",)),
        "trees": ("table", np.s_[::4], ("classifier=trees", "task.sensitivity=0.9", "clean=kmeans")),
        "own": ("textures", np.s_[::8], ("descriptor=[contrast,dense_sift]", "descriptor.words=8")),
        "edited": ("textures", np.s_[::8], ("descriptor=lbp", "classifier=svm")),
    },
}

#: What a user added to the workspace that `init` made.
OWN_FILES = {
    "contrast.py": """
import numpy as np
from morphotex.columns import block
from morphotex.descriptors import Descriptor
from morphotex.pixels import to_grey

class Contrast(Descriptor):
    def describe(self, image, mask=None):
        return np.quantile(to_grey(image), [0.1, 0.5, 0.9])

    def columns(self):
        return block("contrast", "numeric", ["low", "median", "high"])
""",
    "conf/descriptor/contrast.yaml": "contrast:\n  _target_: contrast.Contrast\n",
    "conf/classifier/trees.yaml": "_target_: sklearn.ensemble.ExtraTreesClassifier\nn_estimators: 5\n",
    "conf/classifier/svm.yaml": "_target_: morphotex.learners.SVMClassifier\nC: 30\n",
}


def answers(model, sample, workspace, *, foreign=False):
    """Return a model's answers for a few inputs of an embedded sample, and for ``foreign`` ones."""
    data = morphotex.load_dataset(None, f"data={sample}", workspace=workspace)
    if data.table:
        predictions = model.predict(data.root)[1:9]
        predictions += (
            model.predict(pd.read_csv(data.root).select_dtypes("number")[:2] * 9) if foreign else []
        )
    else:
        predictions = model.predict([s.path for s in data.samples[1::50]])
        noise = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
        predictions += model.predict([noise, noise[..., 0] // 16 + 100, b"no image"]) if foreign else []
    return plain(
        [
            {
                "predicted": p.predicted,
                "numbers": [
                    *p.probabilities.values(),
                    *(n for box in p.details.get("boxes", ()) for n in box.values()),
                ],
            }
            | ({} if p.mask is None else {"numbers": [p.mask.mean()]})
            | ({"status": p.status} if foreign else {})
            for p in predictions
        ]
    )


def training_data(sample, rows, workspace):
    """Return part of an embedded sample, in the order of its patients."""
    data = morphotex.load_dataset(None, f"data={sample}", workspace=workspace)
    order = np.argsort(data.groups, kind="stable") if rows in (FIRST_PATIENTS, LAST_PATIENTS) else None
    return data.subset(range(len(data))[rows] if order is None else sorted(order[rows]))


def make(name, kind):
    with TemporaryDirectory() as scratch:
        workspace, expected = Path(scratch, "workspace"), {}
        workspace.mkdir()
        if kind:
            assert run(["init", str(workspace)]) == 0
            shutil.copy(Path(__file__).parents[2] / "params.yaml", workspace)
            for file, text in OWN_FILES.items():
                (workspace / file).write_text(text)
        for model, (sample, rows, overrides) in ARCHIVES[kind].items():
            few = training_data(sample, rows, workspace)
            for _ in range(2 if model == "rules" else 1):
                morphotex.train(few, *overrides, "evaluation.folds=2", name=model, workspace=workspace)
                morphotex.promote(model, force=True, reason="a stored example", workspace=workspace)
            morphotex.export(model, Path(scratch, "exported", model), workspace=workspace)
            saved = morphotex.load_model(model, workspace=workspace)
            expected[model] = answers(saved, sample, workspace, foreign=bool(kind))
        for folder in (".morphotex", "__pycache__", ".git/hooks"):
            shutil.rmtree(workspace / folder, ignore_errors=True)
        Path(scratch, "expected.json").write_text(json.dumps(expected))
        shutil.make_archive(str(Path(__file__).with_name(name + kind)), "xztar", scratch)


if __name__ == "__main__":
    for kind in ARCHIVES:
        if not Path(__file__).with_name(f"{sys.argv[1]}{kind}.tar.xz").exists():
            make(sys.argv[1], kind)
