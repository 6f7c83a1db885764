"""A few inputs with a model's answers at training time, to show later that the saved model repeats them."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.errors import MorphotexError, VerificationError
from morphotex.model.bundle import load_bundle
from morphotex.model.catalog import Catalog
from morphotex.model.features import FeatureStore
from morphotex.model.model import Model
from morphotex.model.source import Source
from morphotex.writing import plain

_INPUTS = 3
_LONGEST_SIDE = 512
# Another processor's BLAS sums in another order.
_TOLERANCE = 1e-3


def save_probe(model: Model, store: FeatureStore, file: Path) -> None:
    """Keep some training inputs, as bare pixels or values, with the model's answers for them."""
    dataset = store.dataset
    rows = np.unique(np.linspace(0, len(dataset) - 1, _INPUTS).astype(int))
    inputs: dict[str, Any] = {"rows": dataset.table.values[rows]} if dataset.table else {}
    for row in () if dataset.table else rows:
        image, mask = store.source(row).open(dataset.decoding)
        step = -(-max(image.shape[:2]) // _LONGEST_SIDE)
        inputs[f"image{row}"] = image[::step, ::step]
        if mask is not None:
            inputs[f"mask{row}"] = mask[::step, ::step]
    np.savez(file, answers=json.dumps(_answers(model, inputs)), **inputs)


def repeat_probe(model: Model, file: Path) -> None:
    """Raise `VerificationError` unless the model gives the recorded answers."""
    with np.load(file, allow_pickle=False) as archive:
        inputs = dict(archive)
    if not _alike(json.loads(inputs.pop("answers").item()), _answers(model, inputs)):
        raise VerificationError("The saved model does not repeat the predictions recorded at training.")


def _answers(model: Model, inputs: dict[str, np.ndarray]) -> Any:
    if "rows" in inputs:
        predictions = model.head.answer([[row] for row in inputs["rows"]])
    else:
        sources = [
            (key, Source(image, inputs.get(key.replace("image", "mask")), (0, 0, len(image), len(image[0]))))
            for key, image in inputs.items()
            if key.startswith("image")
        ]
        predictions = list(model.unscaled.predict_sources(sources, workers=1))
    # Wording may change between releases; the answers may not.
    return plain(
        [
            replace(answer, message=None).to_dict()
            | {"mask": None if answer.mask is None else answer.mask.mean()}
            for answer in predictions
        ]
    )


def _alike(recorded: Any, found: Any) -> bool:
    if isinstance(recorded, dict) and isinstance(found, dict):
        return all(key in found and _alike(value, found[key]) for key, value in recorded.items())
    if isinstance(recorded, list) and isinstance(found, list):
        return len(recorded) == len(found) and all(map(_alike, recorded, found))
    if isinstance(recorded, float) and isinstance(found, float):
        return bool(np.isclose(recorded, found, rtol=_TOLERANCE, atol=_TOLERANCE))
    return bool(recorded == found)


if __name__ == "__main__":
    bundle, probe, workspace, expected_hash = sys.argv[1:]
    try:
        repeat_probe(load_bundle(Path(bundle), Catalog(Path(workspace)), expected_hash), Path(probe))
    except MorphotexError as error:
        sys.exit(str(error))
