"""Answer for files, and write the answers down."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from morphotex.errors import InputError, abridge
from morphotex.io.masks import encode_mask
from morphotex.model.cases import Case
from morphotex.model.inputs import Named, given_folder
from morphotex.model.model import Model
from morphotex.model.prediction import Prediction
from morphotex.workflows._picture_names import picture_files
from morphotex.workflows.loading import load_saved
from morphotex.workflows.outputs import Outputs
from morphotex.workflows.workspace import Workspace
from morphotex.writing import TABLE_SUFFIXES, check_table_path


def predict_files(
    workspace: Workspace,
    reference: str,
    paths: Sequence[Path],
    *,
    out: Path | None,
    masks: str | None,
    regions: Path | None,
    explain: bool = False,
    labels: Path | None = None,
    encoding: str | None = None,
    channel_pattern: str | None = None,
    roi: str | None = None,
    **options: Any,
) -> list[Prediction]:
    """Return a prediction for each image or row. Masks are written under ``out`` or dropped, never held."""
    table = _destinations(out, "")[0]
    outputs = Outputs(workspace, [*paths, regions, labels])
    outputs.check(table)
    explainer = None
    if explain:
        from morphotex.workflows.explain import Explainer

        explainer = Explainer(workspace, reference)
    model = explainer.model if explainer else load_saved(workspace, reference).model
    counts = model.predictor.adds_up
    folder = _destinations(out, "explanations" if explain else "objects" if counts else "masks")[1]
    if model.columns:
        answer = partial(explainer.rows if explainer else model.predict, encoding=encoding)
        predictions = [prediction for path in paths for prediction in _rows(answer, path)]
    else:
        named = model.images(paths, masks, regions, encoding, channel_pattern, roi)
        outputs.protect(_files(named) if explain or folder else ())
        cases = model.gather(named, given_folder(paths), labels, encoding=encoding, **options)
        if explainer:
            predictions = list(explainer.images(cases, folder or workspace.root / "explanations", outputs))
        elif counts:
            from morphotex.workflows._counting import predict_objects

            predictions = predict_objects(model, cases, folder, outputs)
        else:
            predictions = list(_without_masks(model, cases, folder, outputs))
    if not predictions:
        raise InputError(f"There is nothing to predict in {abridge(paths)}. Give images, or folders of them.")
    if table:
        import pandas as pd

        rows = pd.DataFrame([prediction.to_row() for prediction in predictions])
        # The objects have a table of their own; a list of them would not fit a spreadsheet's cell.
        outputs.write_table(table, rows.drop(columns=["objects"] * counts, errors="ignore"))
    return predictions


def _rows(answer: Callable[[Path], Iterable[Prediction]], table: Path) -> list[Prediction]:
    """A table that cannot be read fails alone."""
    try:
        return list(answer(table))
    except InputError as error:
        return [Prediction(str(table), status="error", message=str(error))]


def _destinations(out: Path | None, pictures: str) -> tuple[Path | None, Path | None]:
    """Return where the rows and the ``pictures`` go. A name with no suffix is a folder for both."""
    if out is None:
        return None, None
    if out.suffix.lower() not in TABLE_SUFFIXES and (out.is_dir() or not out.suffix):
        return out / "predictions.csv", out
    check_table_path(out)
    return out, out.with_name(f"{out.stem}_{pictures}")


def _without_masks(
    model: Model, cases: list[Case], folder: Path | None, outputs: Outputs
) -> Iterator[Prediction]:
    files = (
        picture_files(folder, (case.name for case in cases), "mask")
        if folder and model.predictor.locates
        else []
    )
    outputs.check(*files)
    for prediction, file in zip_longest(model.predict_cases(cases), files):
        if prediction.label_map and file:
            outputs.write(file, encode_mask(prediction.label_map))
            prediction = replace(prediction, details=prediction.details | {"mask": str(file)})
        yield replace(prediction, label_map=None)


def _files(named: Named) -> Iterator[Path]:
    """Yield the images and masks that are read."""
    for _, ref in named:
        yield from (
            file
            for file in (ref.image, ref.mask, *ref.other_masks, *dict(ref.files))
            if isinstance(file, Path)
        )
