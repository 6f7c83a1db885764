"""Load a saved model by name, version, alias or folder."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from morphotex.errors import InputError, VerificationError
from morphotex.model.bundle import MANIFEST, MARKS, load_bundle
from morphotex.model.model import Model
from morphotex.workflows.workspace import Location, Workspace

if TYPE_CHECKING:
    from morphotex.tracking.registry import Version

#: In an exported folder: where the model came from, and how it scored.
ORIGIN = "origin.json"


@dataclass(frozen=True)
class Saved:
    """A loaded model and which version it is. ``file`` finds the files that were kept with it."""

    model: Model
    name: str
    number: int
    file: Callable[[str], Path]

    def __str__(self) -> str:
        return f"{self.name}/{self.number}"

    def marks(self) -> dict[str, np.ndarray]:
        """Return what the audit needs to recognise the training samples in other data."""
        try:
            with np.load(self.file(MARKS), allow_pickle=False) as archive:
                return dict(archive)
        except (OSError, ValueError, BadZipFile) as error:
            raise VerificationError(f"The {MARKS} of {self} is damaged or missing. Restore it.") from error


def is_export(reference: Location) -> bool:
    return Path(reference, MANIFEST).is_file()


def load_model(reference: Location, *, workspace: Location | None = None) -> Model:
    """Return ``NAME`` (its champion), ``NAME/3``, ``NAME@alias``, or the model in an exported folder."""
    return load_saved(Workspace(workspace), reference).model


def load_saved(workspace: Workspace, reference: Location) -> Saved:
    if is_export(reference):
        return _load_export(workspace, Path(reference))
    if not isinstance(reference, str) or Path(reference).is_absolute():
        raise InputError(f"'{reference}' holds no {MANIFEST}. Give a folder that `morphotex export` wrote.")
    return load_version(workspace, workspace.registry.resolve(reference))


def load_version(workspace: Workspace, version: "Version") -> Saved:
    model = load_bundle(version.bundle, workspace.catalog, version.digest)
    return Saved(model, version.name, version.number, version.run.file)


def _load_export(workspace: Workspace, folder: Path) -> Saved:
    try:
        origin = json.loads((folder / ORIGIN).read_bytes())
        name, number, digest = str(origin["name"]), int(origin["version"]), str(origin["bundle"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise VerificationError(
            f"'{folder / ORIGIN}' is damaged or missing. Export the model again."
        ) from error
    return Saved(load_bundle(folder, workspace.catalog, digest), name, number, folder.joinpath)
