"""Load a saved model by name, version, alias or folder."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.errors import InputError, MorphotexError, VerificationError
from morphotex.extraction.extractor import Extractor
from morphotex.model.bundle import FINGERPRINTS, MANIFEST, load_bundle
from morphotex.model.model import Model
from morphotex.workflows.workspace import Location, Workspace

if TYPE_CHECKING:
    from morphotex.tracking.registry import Version
    from morphotex.tracking.runs import Run

#: In an exported folder: where the model came from, and how it scored.
ORIGIN = "origin.json"
#: Prefixes the stored fingerprints of the model that ``segment=model`` names.
PINNED_PREFIX = "finder."


@dataclass(frozen=True)
class Saved:
    """A loaded model, which version it is, and what is known of its training data."""

    model: Model
    name: str
    number: int
    workspace: Workspace
    #: Finds the fingerprints of its training samples. An export has none, away from its run.
    fingerprints_file: Callable[[], Path | None]
    #: Gives the label and group columns that its training data was read with.
    columns: Callable[[], dict[str, str]]
    #: Gives the version of its training data.
    data_version: Callable[[], str]
    #: The run that trained it. An export has none.
    run: "Run | None" = None

    def __str__(self) -> str:
        return f"{self.name}/{self.number}"

    @cached_property
    def fingerprints(self) -> dict[str, np.ndarray]:
        """What the audit needs to recognise the training samples, a pinned model's among them."""
        try:
            if not (file := self.fingerprints_file()):
                return {}
            with np.load(file, allow_pickle=False) as archive:
                return dict(archive)
        except (OSError, ValueError, BadZipFile) as error:
            raise VerificationError(
                f"The {FINGERPRINTS} of {self} is damaged or missing. Restore it."
            ) from error

    def seen(self, extractor: Extractor, dataset: Dataset) -> dict[int, str]:
        """Return the rows that this model, or the one that finds its objects, is known to be trained on."""
        from morphotex.audit.fingerprints import seen_before
        from morphotex.audit.pseudonyms import secret_of

        seen: dict[int, str] = {}
        for stored in self._each_models_fingerprints():
            seen |= seen_before(extractor, dataset.images, stored, secret_of(stored, self.workspace.root))
        if not dataset.has_cases:
            return seen
        owners = [row for row, case in enumerate(dataset.samples) for _ in case.members]
        return {owners[image]: how for image, how in sorted(seen.items(), reverse=True)}

    def unchecked(self, dataset: Dataset) -> str | None:
        """Return which overlap with ``dataset`` `seen` would miss, and how to mend that."""
        from morphotex.audit.pseudonyms import secret_of
        from morphotex.audit.secret import SECRETS
        from morphotex.data.dicom_patients import read_identifiers

        if not self.fingerprints:
            return (
                f"This data cannot be checked for overlap with the training data of {self}, as an export "
                "holds no trace of its samples or patients. Any that are in both make the score too good. "
                "Make sure that there are none, or evaluate in the workspace that trained the model."
            )
        keyed = [stored for stored in self._each_models_fingerprints() if "secret" in stored]
        if not all(secret_of(stored, self.workspace.root) for stored in keyed) and read_identifiers(
            dataset.images
        ):
            return (
                f"This data cannot be checked for the DICOM patients that {self} was trained on, as this "
                f"workspace lacks the secret of their pseudonyms. Copy the folder '{SECRETS}' from the "
                "workspace that trained it into this one, beside any files that are there."
            )
        return None

    def _each_models_fingerprints(self) -> list[dict[str, np.ndarray]]:
        own = self.fingerprints
        pinned = {key.removeprefix(PINNED_PREFIX): own[key] for key in own if key.startswith(PINNED_PREFIX)}
        return [stored for stored in (pinned, own) if stored]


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
    run = version.run
    return Saved(
        *(model, version.name, version.number, workspace),
        fingerprints_file=lambda: run.file(FINGERPRINTS),
        columns=lambda: (
            run.record.columns
            | run.record.data_options.model_dump(include={"site", "reader"}, exclude_none=True)
        ),
        data_version=lambda: run.record.data.version,
        run=run,
    )


def _origin(folder: Path) -> dict[str, Any]:
    try:
        origin = json.loads((folder / ORIGIN).read_bytes())
        kinds = {"name": str, "version": int, "bundle": str, "columns": dict, "run_id": str, "data": dict}
        return {key: kind(origin[key]) for key, kind in kinds.items()}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise VerificationError(
            f"'{folder / ORIGIN}' is damaged or missing. Export the model again."
        ) from error


def _load_export(workspace: Workspace, folder: Path) -> Saved:
    origin = _origin(folder)
    model = load_bundle(folder, workspace.catalog, origin["bundle"])
    return Saved(
        *(model, origin["name"], origin["version"], workspace),
        fingerprints_file=lambda: _fingerprints_of_export(workspace, folder, origin),
        columns=lambda: origin["columns"],
        data_version=lambda: origin["data"].get("version"),
    )


def _fingerprints_of_export(workspace: Workspace, folder: Path, origin: dict[str, Any]) -> Path | None:
    """Find those that an export of format 1 holds, or else those of its run, if this workspace has it."""
    if (folder / FINGERPRINTS).exists():
        return folder / FINGERPRINTS
    if not workspace.has_runs:
        return None
    try:
        run = workspace.registry.resolve(f"{origin['name']}/{origin['version']}").run
    except MorphotexError:
        return None
    return run.file(FINGERPRINTS) if run.run_id == origin["run_id"] else None
