"""Write a model as a folder that predicts with no workspace and no MLflow."""

import shutil
from pathlib import Path

from morphotex.errors import InputError
from morphotex.model.bundle import FINGERPRINTS
from morphotex.workflows.loading import ORIGIN, load_version
from morphotex.workflows.outputs import Outputs
from morphotex.workflows.workspace import Location, Workspace
from morphotex.writing import atomic_write, copy_files, to_json


def export(model: str, folder: Location, *, workspace: Location | None = None) -> dict[str, object]:
    """Copy a registered model into a new or empty folder, and return what its ``origin.json`` says."""
    place, target = Workspace(workspace), Path(folder).resolve()
    Outputs(place).check_place(Path(folder))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"'{folder}' already holds something. Export into a new or empty folder.")
    version = place.registry.resolve(model)
    saved, run = load_version(place, version), version.run
    origin = {
        "name": version.name,
        "version": version.number,
        "bundle": version.digest,
        "columns": run.record.columns,
        "run_id": run.run_id,
        "data": vars(run.record.data),
        "metrics": run.metrics,
        "verdict": run.record.verdict,
    }
    with atomic_write(target) as draft:
        copy_files(version.bundle, draft)
        shutil.copyfile(saved.file(FINGERPRINTS), draft / FINGERPRINTS)
        (draft / ORIGIN).write_text(to_json(origin), encoding="utf-8")
        if target.exists():
            target.rmdir()
    return origin
