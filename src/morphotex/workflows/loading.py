"""Load a saved model by name, version, alias or folder."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.errors import InputError, VerificationError
from morphotex.extraction.extractor import Extractor
from morphotex.model.bundle import FINGERPRINTS, MANIFEST, load_bundle
from morphotex.model.model import Model
from morphotex.workflows.workspace import Location, Workspace

if TYPE_CHECKING:
    from morphotex.tracking.registry import Version

#: In an exported folder: where the model came from, and how it scored.
ORIGIN = "origin.json"
#: Prefixes the stored fingerprints of the model that ``segment=model`` names.
PINNED_PREFIX = "finder."


@dataclass(frozen=True)
class Saved:
    """A loaded model and which version it is. ``file`` finds the files that were kept with it."""

    model: Model
    name: str
    number: int
    file: Callable[[str], Path]
    #: Gives the label and group columns that its training data was read with.
    columns: Callable[[], dict[str, str]]

    def __str__(self) -> str:
        return f"{self.name}/{self.number}"

    def fingerprints(self) -> dict[str, np.ndarray]:
        """Return what the audit needs to recognise the training samples, a pinned model's among them."""
        try:
            with np.load(self.file(FINGERPRINTS), allow_pickle=False) as archive:
                return dict(archive)
        except (OSError, ValueError, BadZipFile) as error:
            raise VerificationError(
                f"The {FINGERPRINTS} of {self} is damaged or missing. Restore it."
            ) from error

    def seen(self, extractor: Extractor, dataset: Dataset) -> dict[int, str]:
        """Return the rows that this model, or the one that finds its objects, was trained on."""
        from morphotex.audit.fingerprints import seen_before

        own = self.fingerprints()
        pinned = {key.removeprefix(PINNED_PREFIX): own[key] for key in own if key.startswith(PINNED_PREFIX)}
        return (seen_before(extractor, dataset, pinned) if pinned else {}) | seen_before(
            extractor, dataset, own
        )


def is_export(workspace: Workspace, reference: Location) -> bool:
    """Tell an exported folder from a model's name. A folder named after its own model hides no champion."""
    if not Path(reference, MANIFEST).is_file():
        return False
    if reference != _origin(Path(reference))["name"] or not workspace.has_runs:
        return True
    registry = workspace.registry
    return reference not in registry.names() or registry.history(str(reference)).champion is None


def load_model(reference: Location, *, workspace: Location | None = None) -> Model:
    """Return ``NAME`` (its champion), ``NAME/3``, ``NAME@alias``, or the model in an exported folder."""
    return load_saved(Workspace(workspace), reference).model


def load_saved(workspace: Workspace, reference: Location) -> Saved:
    if is_export(workspace, reference):
        return _load_export(workspace, Path(reference))
    if not isinstance(reference, str) or Path(reference).is_absolute():
        raise InputError(f"'{reference}' holds no {MANIFEST}. Give a folder that `morphotex export` wrote.")
    return load_version(workspace, workspace.registry.resolve(reference))


def load_version(workspace: Workspace, version: "Version") -> Saved:
    model = load_bundle(version.bundle, workspace.catalog, version.digest)
    return Saved(model, version.name, version.number, version.run.file, lambda: version.run.record.columns)


def _origin(folder: Path) -> dict[str, Any]:
    try:
        origin = json.loads((folder / ORIGIN).read_bytes())
        kinds = {"name": str, "version": int, "bundle": str, "columns": dict}
        return {key: kind(origin[key]) for key, kind in kinds.items()}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise VerificationError(
            f"'{folder / ORIGIN}' is damaged or missing. Export the model again."
        ) from error


def _load_export(workspace: Workspace, folder: Path) -> Saved:
    origin = _origin(folder)
    model = load_bundle(folder, workspace.catalog, origin["bundle"])
    return Saved(model, origin["name"], origin["version"], folder.joinpath, lambda: origin["columns"])
