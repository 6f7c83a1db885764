"""`predict` with a model that counts objects: write each image's outlines, overlay and measurements."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from morphotex.io.image_ref import ImageRef
from morphotex.model.cases import Case
from morphotex.model.model import Model
from morphotex.model.prediction import Prediction
from morphotex.segmentation.measures import measure_objects
from morphotex.workflows._object_files import object_files, outline_contents
from morphotex.workflows.outputs import Outputs

_COLUMNS = ("sample", "object", "class", "probability", "top", "left", "bottom", "right")


def predict_objects(
    model: Model, cases: Sequence[Case], folder: Path | None, outputs: Outputs
) -> list[Prediction]:
    """Answer for each. ``folder`` gets the files, ``objects.csv`` and, for cases, ``images.csv``."""
    if folder is None:
        return list(model.predict_cases(cases))
    refs = {name: ref for case in cases for name, ref in case.images}
    files = {
        name: {kind: folder / file for kind, file in own.items() if kind != "mask"}
        for name, own in zip(refs, object_files(list(refs)), strict=True)
    }
    outputs.check(
        folder / "objects.csv", folder / "images.csv", *(f for own in files.values() for f in own.values())
    )
    answers, objects, images = [], [], []

    def written(answer: Prediction) -> Prediction:
        paths, table = _write(model, answer, refs[answer.sample], files[answer.sample], outputs)
        objects.append(table)
        return replace(answer, details=answer.details | paths, label_file=None)

    for answer in model.predict_cases(cases):
        if answer.parts:
            answers.append(replace(answer, parts=tuple(map(written, answer.parts))))
            images += [{"case": answer.sample} | part.to_row() for part in answers[-1].parts]
        else:
            answers.append(answer if answer.status == "error" else written(answer))
    filled = [table for table in objects if len(table)]
    outputs.write_table(folder / "objects.csv", pd.concat(filled or [pd.DataFrame(columns=_COLUMNS)]))
    if images:
        outputs.write_table(folder / "images.csv", pd.DataFrame(images).drop(columns="objects"))
    return answers


def _write(
    model: Model, answer: Prediction, ref: ImageRef, files: dict[str, Path], outputs: Outputs
) -> tuple[dict[str, str], pd.DataFrame]:
    """Write one image's files. Return their paths by kind, and a row for each object."""
    image = model.open(ref)
    contents = dict(outline_contents(image.image, model.predictor.outlines(answer)))
    table = pd.DataFrame(answer.details["objects"], columns=_COLUMNS).assign(sample=answer.sample)
    if answer.label_file and (labels := answer.mask) is not None:
        contents["labels"], table = answer.label_file, table.assign(**measure_objects(labels, image.image))
    for kind, content in contents.items():
        outputs.write(files[kind], content)
    return {kind: str(files[kind]) for kind in contents}, table
