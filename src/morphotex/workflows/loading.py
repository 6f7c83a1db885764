"""Load a saved model by name, version, alias or folder."""

from pathlib import Path

from morphotex.errors import InputError
from morphotex.model.bundle import MANIFEST, load_bundle
from morphotex.model.model import Model
from morphotex.workflows.workspace import Location, Workspace


def is_export(reference: Location) -> bool:
    return Path(reference, MANIFEST).is_file()


def load_model(reference: Location, *, workspace: Location | None = None) -> Model:
    """Return ``NAME`` (its champion), ``NAME/3``, ``NAME@alias``, or the model in an exported folder."""
    place = Workspace(workspace)
    if is_export(reference):
        return load_bundle(Path(reference), place.catalog)
    if not isinstance(reference, str) or Path(reference).is_absolute():
        raise InputError(f"'{reference}' holds no {MANIFEST}. Give a folder that `morphotex export` wrote.")
    version = place.registry.resolve(reference)
    return load_bundle(version.bundle, place.catalog, version.digest)
