"""Answer for files, and write the answers down."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from morphotex.errors import InputError, abridge
from morphotex.model.inputs import image_sources
from morphotex.model.prediction import Prediction
from morphotex.workflows.loading import load_model
from morphotex.workflows.picture_names import PictureNames
from morphotex.writing import TABLE_SUFFIXES, check_table_path, whole, write_table


def predict_files(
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

        explainer = Explainer(reference)
    model = explainer.model if explainer else load_model(reference)
    if model.columns:
        answer = explainer.rows if explainer else model.predict
        predictions = [prediction for path in paths for prediction in _rows(answer, path)]
    elif explainer:
        named = image_sources(paths, masks, regions)
        predictions = list(explainer.images(named, folder or Path("explanations")))
    else:
        predictions = _without_masks(model.predict_sources(image_sources(paths, masks, regions)), folder)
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
        if prediction.mask is not None and folder:
            from morphotex.data.masks import encode_mask

            name = names.new(prediction.sample)
            with whole(folder / name) as draft:
                draft.write_bytes(encode_mask(prediction.mask, nuclear="nuclei" in prediction.details))
            prediction = replace(prediction, details=prediction.details | {"mask": str(folder / name)})
        kept.append(replace(prediction, mask=None))
    return kept
