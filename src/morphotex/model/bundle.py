"""A saved model: a folder with ``model.json`` and ``arrays.npz``."""

import hashlib
import io
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.descriptors.base import Descriptor
from morphotex.errors import MorphotexError, VerificationError
from morphotex.io.decoding import Decoding
from morphotex.model.model import Model
from morphotex.model.state import State
from morphotex.model.upgrade import from_format_1

FORMAT = 2
MANIFEST = "model.json"
#: Kept beside a bundle: the fingerprints by which the audit recognises its training samples.
FINGERPRINTS = "marks.npz"
_ARRAYS = "arrays.npz"


def save_bundle(model: Model, folder: Path) -> str:
    """Write ``model`` into ``folder``, and return the bundle's hash."""
    state = State(model.catalog)
    content = _pack(model, state)
    arrays = io.BytesIO()
    np.savez(arrays, allow_pickle=False, **state.arrays)
    manifest = {
        "format": FORMAT,
        "morphotex": version("morphotex"),
        "checksum": _checksum(content, arrays.getvalue()),
        "model": content,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _ARRAYS).write_bytes(arrays.getvalue())
    (folder / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
    return str(manifest["checksum"])


def load_bundle(folder: Path, catalog: Catalog, expected_hash: str | None = None) -> Model:
    """Read a saved model, refusing one that is damaged or is not the one that ``expected_hash`` names."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise VerificationError(
                f"The model was saved by Morphotex {manifest['morphotex']} in format {manifest['format']}; "
                f"this release reads formats up to {FORMAT}. Upgrade Morphotex."
            )
        arrays = (folder / _ARRAYS).read_bytes()
        checksum = _checksum(manifest["model"], arrays)
        if checksum != manifest["checksum"] or expected_hash not in (None, checksum):
            raise ValueError("its content does not match its recorded hash")
        with np.load(io.BytesIO(arrays), allow_pickle=False) as archive:
            content = from_format_1(manifest["model"]) if manifest["format"] == 1 else manifest["model"]
            return _unpack(content, State(catalog, dict(archive)))
    except MorphotexError:
        raise
    except (OSError, ValueError, KeyError, TypeError, BadZipFile, RecursionError) as error:
        raise VerificationError(
            f"The model in '{folder}' is damaged or incomplete ({error}). Restore it, or train it again."
        ) from error


def _checksum(content: Any, arrays: bytes) -> str:
    digest = hashlib.sha256(json.dumps(content).encode())
    digest.update(arrays)
    return digest.hexdigest()


def _pretrained(model: Model) -> list[Descriptor]:
    return [stage for stage in model.pipeline.descriptors.values() if stage.fingerprint()]


def _pack(model: Model, state: State) -> dict[str, Any]:
    pinned = model.pipeline.pinned
    return {
        "recipe": model.recipe.model_dump(mode="json"),
        "decoding": state.pack(vars(model.decoding)),
        "needs": model.needs,
        "columns": state.pack(list(model.columns)),
        "weights": [stage.fingerprint() for stage in _pretrained(model)],
        "predictor": state.pack(model.predictor),
        "novelty": state.pack(model.novelty),
        "covariates": state.pack((list(model.covariates), model.covariate_novelty)),
        "reading": model.reading,
        "pinned": pinned and _pack(pinned, state),
    }


def _unpack(content: dict[str, Any], state: State) -> Model:
    recipe, decoding = Recipe.model_validate(content["recipe"]), state.unpack(content["decoding"])
    for stage in recipe.chain("segment") if content["pinned"] else ():
        state.catalog.pinned[stage.params["digest"]] = _unpack(content["pinned"], state)
    model = Model(
        recipe=recipe,
        predictor=state.unpack(content["predictor"]),
        decoding=Decoding(**decoding),
        needs=tuple(content["needs"]),
        columns=state.unpack(content["columns"]),
        catalog=state.catalog,
        novelty=state.unpack(content["novelty"]),
        reading=content["reading"],
    )
    model.covariates, model.covariate_novelty = state.unpack(content["covariates"])
    stages, hashes = _pretrained(model), content["weights"]
    if len(stages) != len(hashes) or not all(s.has_weights(h) for s, h in zip(stages, hashes, strict=True)):
        raise VerificationError(
            "The pretrained weights found here are not those that the model was trained with "
            f"({', '.join(hashes)}). Restore those weights, or train the model again."
        )
    return model
