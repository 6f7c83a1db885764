"""Answer for files, and write the answers down."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from morphotex.errors import InputError, abridge
from morphotex.io.masks import encode_mask
from morphotex.model.inputs import image_refs
from morphotex.model.prediction import Prediction
from morphotex.workflows._picture_names import PictureNames
from morphotex.workflows.loading import load_saved
from morphotex.workflows.workspace import Workspace
from morphotex.writing import TABLE_SUFFIXES, atomic_write, check_table_path, write_table


def predict_files(
    workspace: Workspace,
    reference: str,
    paths: Sequence[Path],
    *,
    out: Path | None,
    masks: str | None,
    regions: Path | None,
    explain: bool = False,
) -> list[Prediction]:
    """Return a prediction for each image or row. Masks are written under ``out`` or dropped, never held."""
    if out and out.resolve() in {path.resolve() for path in paths}:
        raise InputError(f"--out '{out}' would overwrite an input. Choose another name.")
    table, folder = _destinations(out, "explanations" if explain else "masks")
    explainer = None
    if explain:
        from morphotex.workflows.explain import Explainer

        explainer = Explainer(workspace, reference)
    model = explainer.model if explainer else load_saved(workspace, reference).model
    if model.columns:
        answer = explainer.rows if explainer else model.predict
        predictions = [prediction for path in paths for prediction in _rows(answer, path)]
    elif explainer:
        named = image_refs(paths, masks, regions)
        predictions = list(explainer.images(named, folder or workspace.root / "explanations"))
    else:
        predictions = _without_masks(model.predict_images(image_refs(paths, masks, regions)), folder)
    if not predictions:
        raise InputError(f"There is nothing to predict in {abridge(paths)}. Give images, or folders of them.")
    if table:
        import pandas as pd

        write_table(pd.DataFrame([prediction.to_row() for prediction in predictions]), table)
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


def _without_masks(predictions: Iterable[Prediction], folder: Path | None) -> list[Prediction]:
    kept, names = [], PictureNames("mask")
    for prediction in predictions:
        if prediction.label_map and folder:
            name = names.new(prediction.sample)
            with atomic_write(folder / name) as draft:
                draft.write_bytes(encode_mask(prediction.label_map))
            prediction = replace(prediction, details=prediction.details | {"mask": str(folder / name)})
        kept.append(replace(prediction, label_map=None))
    return kept
