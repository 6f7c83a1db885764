"""Store a small workspace and its exported models, made from the embedded samples, when a format is released.

Run `python -m tests.stored.make format-N`. An archive that was released must never be made again.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import morphotex
from morphotex.writing import plain

#: Each model's embedded sample, the step at which samples are taken from it, and its overrides.
MODELS = {
    "standard": ("textures", 12, ()),
    "waste": ("textures", 6, ("experiment=waste",)),
    "rules": ("table", 4, ("classifier=garm", "select=cfs")),
    "segmenter": ("cells", 16, ("task=segment",)),
    "detector": ("lesions", 6, ("task=detect", "detector=hog")),
}


def answers(model, sample, workspace):
    """Return a model's answers for a few inputs of an embedded sample."""
    data = morphotex.load_dataset(None, f"data={sample}", workspace=workspace)
    predictions = (
        model.predict(data.root)[1:9] if data.table else model.predict([s.path for s in data.samples[1::50]])
    )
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
            for p in predictions
        ]
    )


def main(name):
    with TemporaryDirectory() as scratch:
        workspace, expected = Path(scratch, "workspace"), {}
        workspace.mkdir()
        for model, (sample, step, overrides) in MODELS.items():
            data = morphotex.load_dataset(None, f"data={sample}", workspace=workspace)
            few = data.subset(range(0, len(data), step))
            for _ in range(2 if data.table else 1):
                morphotex.train(few, *overrides, "evaluation.folds=2", name=model, workspace=workspace)
                morphotex.promote(model, force=True, reason="a stored example", workspace=workspace)
            morphotex.export(model, Path(scratch, "exported", model), workspace=workspace)
            expected[model] = answers(morphotex.load_model(model, workspace=workspace), sample, workspace)
        shutil.rmtree(workspace / ".morphotex")
        Path(scratch, "expected.json").write_text(json.dumps(expected))
        shutil.make_archive(str(Path(__file__).with_name(name)), "xztar", scratch)


if __name__ == "__main__":
    main(sys.argv[1])
