"""A few inputs with a model's answers at training time, to show later that the saved model repeats them."""

import json
import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.config.catalog import Catalog
from morphotex.data.dataset import Dataset
from morphotex.errors import MorphotexError, VerificationError
from morphotex.image import Image, LabelMap
from morphotex.io.decoding import SCALED
from morphotex.io.image_ref import ImageRef
from morphotex.model.bundle import load_bundle
from morphotex.model.cases import Case
from morphotex.model.model import Model
from morphotex.planes import Planes
from morphotex.writing import plain

_INPUTS = 3
_LONGEST_SIDE, _BLOCK = 512, 48
# Another processor's BLAS sums in another order.
_TOLERANCE = 1e-3
#: Wording may change between releases, and images that matter equally may change places.
_NOT_COMPARED = ("decision", "deciding_images")


def save_self_test(model: Model, dataset: Dataset, file: Path) -> None:
    """Keep some training inputs, as bare pixels or values, with the model's answers for them."""
    rows = np.unique(np.linspace(0, len(dataset) - 1, _INPUTS).astype(int))
    inputs: dict[str, Any] = {"rows": dataset.table.values[rows]} if dataset.table else {}
    if dataset.covariates:
        inputs["covariates"] = dataset.covariates.values[rows]
    for row in () if dataset.table else rows:
        members = dataset.samples[row].members[:_INPUTS]
        for name, sample in {f"{row}.{n}": m for n, m in enumerate(members)}.items() or [
            (row, dataset.samples[row])
        ]:
            image, mask = sample.image.open(dataset.decoding)
            part = _part(image, mask)
            inputs[f"image{name}"] = (image.standard() if model.decoding.is_plain else image.array)[
                part
            ].copy()
            if mask is not None:
                inputs[f"mask{name}"] = mask.array[part].copy()
            if not image.is_volume and max(image.shape) > _LONGEST_SIDE:
                inputs["thinned"] = True
    np.savez(file, answers=json.dumps(_answers(model, inputs)), **inputs)


def _part(image: Image, mask: LabelMap | None) -> tuple[slice, ...]:
    """Return every nth pixel of a picture, or a block of a volume round its object."""
    if image.is_volume:
        return tuple(
            slice(max(at - _BLOCK // 2, 0), at + _BLOCK // 2) for at in Planes.of(image, mask).through
        )
    return (slice(None, None, -(-max(image.shape) // _LONGEST_SIDE)),) * 2


def run_self_test(model: Model, file: Path) -> None:
    """Raise `VerificationError` unless the model gives the recorded answers."""
    with np.load(file, allow_pickle=False) as archive:
        inputs = dict(archive)
    if not _alike(json.loads(inputs.pop("answers").item()), _answers(model, inputs)):
        raise VerificationError("The saved model does not repeat the predictions recorded at training.")


def _answers(model: Model, inputs: dict[str, np.ndarray]) -> Any:
    if "rows" in inputs:
        predictions = model.predict_rows(inputs["rows"])
    else:
        if "thinned" in inputs and model.novelty:  # Else each would be enlarged to the training images' size.
            model = replace(model, novelty=model.novelty.at_any_size())
        masks = {key: LabelMap.of_regions(mask) for key, mask in inputs.items() if key.startswith("mask")}
        refs = [
            (key, ImageRef(image, masks.get(key.replace("image", "mask"))))
            for key, image in inputs.items()
            if key.startswith("image")
        ]
        cases = groupby(refs, lambda named: named[0].partition(".")[0])
        values = inputs.get("covariates", [None] * len(refs))
        gathered = [Case(name, [*images], row) for (name, images), row in zip(cases, values, strict=False)]
        predictions = list(_for_arrays(model).predict_cases(gathered, workers=1))
    return plain(
        [
            {key: value for key, value in answer.to_dict().items() if key not in _NOT_COMPARED}
            | {"message": None, "mask": None if answer.mask is None else answer.mask.mean()}
            for answer in predictions
        ]
    )


def _for_arrays(model: Model) -> Model:
    """The inputs are cut out already, and have no spacing. Plain pictures are in the standard form."""
    decoding = SCALED if model.decoding.is_plain else replace(model.decoding, spacing_varies=False)
    return replace(model, decoding=decoding, needs=tuple(need for need in model.needs if need != "region"))


def _alike(recorded: Any, found: Any) -> bool:
    if isinstance(recorded, dict) and isinstance(found, dict):
        return all(key in found and _alike(value, found[key]) for key, value in recorded.items())
    if isinstance(recorded, list) and isinstance(found, list):
        return len(recorded) == len(found) and all(map(_alike, recorded, found))
    if isinstance(recorded, float) and isinstance(found, float):
        return bool(np.isclose(recorded, found, rtol=_TOLERANCE, atol=_TOLERANCE))
    return bool(recorded == found)


if __name__ == "__main__":
    bundle, inputs_file, workspace, expected_hash = sys.argv[1:]
    try:
        run_self_test(load_bundle(Path(bundle), Catalog(Path(workspace)), expected_hash), Path(inputs_file))
    except MorphotexError as error:
        sys.exit(str(error))
