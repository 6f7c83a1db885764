"""A saved model: a folder with ``model.json`` and ``arrays.npz``."""

import hashlib
import io
import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from morphotex.data.dataset import Decoding
from morphotex.errors import MorphotexError, VerificationError
from morphotex.model.catalog import Catalog
from morphotex.model.model import Model
from morphotex.model.recipe import Recipe
from morphotex.model.state import State

FORMAT = 1
MANIFEST = "model.json"
#: Kept beside a bundle: what the audit needs to recognise its training samples.
MARKS = "marks.npz"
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
            return _unpack(manifest["model"], State(catalog, dict(archive)))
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


def _fingerprints(model: Model) -> list[str]:
    return [stage.fingerprint() for stage in model.imaging.descriptors if hasattr(stage, "fingerprint")]


def _pack(model: Model, state: State) -> dict[str, Any]:
    return {
        "recipe": model.recipe.model_dump(mode="json"),
        "decoding": state.pack(asdict(model.decoding)),
        "needs": model.needs,
        "columns": state.pack(list(model.columns)),
        "fingerprints": _fingerprints(model),
        "head": state.pack(model.head),
        "novelty": state.pack(model.novelty),
        "finder": model.finder and _pack(model.finder, state),
    }


def _unpack(content: dict[str, Any], state: State) -> Model:
    model = Model(
        recipe=Recipe.model_validate(content["recipe"]),
        head=state.unpack(content["head"]),
        decoding=Decoding(**state.unpack(content["decoding"])),
        needs=tuple(content["needs"]),
        columns=state.unpack(content["columns"]),
        finder=content["finder"] and _unpack(content["finder"], state),
        catalog=state.catalog,
        novelty=state.unpack(content["novelty"]),
    )
    if _fingerprints(model) != content["fingerprints"]:
        raise VerificationError(
            "The pretrained weights found here are not those that the model was trained with "
            f"({', '.join(content['fingerprints'])}). Restore those weights, or train the model again."
        )
    return model
