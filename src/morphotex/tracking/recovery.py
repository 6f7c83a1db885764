"""Undo what a person deleted in MLflow, as far as a model's runs allow."""

import json
import shutil
from pathlib import Path
from typing import Any

from morphotex.hashing import value_hash
from morphotex.model.bundle import MANIFEST
from morphotex.tracking.history import LEDGER_TAG, find_ledger, new_ledger
from morphotex.tracking.liveness import name_version
from morphotex.tracking.registry import BUNDLE, Registry, Version
from morphotex.tracking.runs import RECORD, Run, checksum
from morphotex.writing import atomic_write, copy_files


def register_again(registry: Registry, name: str, run_id: str) -> int:
    """Make a run's model the next version of ``name``. Its hashes are taken anew from its files."""
    run = Run(registry.tracker, run_id)
    digest = json.loads((run.file(BUNDLE) / MANIFEST).read_bytes())["checksum"]
    description = f"{run.record.settings.title}: {run.record.main_metric} {run.record.score}"
    number = registry.register(name, run_id, digest, checksum(run.file(RECORD)), description)
    name_version(registry.tracker, run_id, number)
    return number


def rebuild_model(registry: Registry, name: str, runs: dict[int, Any]) -> None:
    """Give a model that was deleted its history, and each of its versions the number that it had."""
    tracker, client = registry.tracker, registry.tracker.client
    with tracker.lock():
        tags = {LEDGER_TAG: find_ledger(tracker, name) or new_ledger(tracker, name)}
        if registry.entry(name):  # Only its tag was deleted.
            client.set_registered_model_tag(name, LEDGER_TAG, tags[LEDGER_TAG])
            return
        client.create_registered_model(name, tags)
        for number in range(1, max(runs) + 1):
            if number in runs:
                register_again(registry, name, runs[number].info.run_id)
            else:  # MLflow numbers versions itself, and never gives a number twice.
                source = f"runs:/{runs[max(runs)].info.run_id}/gone"
                gap = client.create_model_version(name, source, runs[max(runs)].info.run_id)
                client.delete_model_version(name, gap.version)


def keep_champion(registry: Registry, name: str) -> None:
    """Copy the files that the champion serves and is compared by, in place of the last champion's."""
    folder = registry.tracker.champions / value_hash(name)
    with registry.tracker.lock():
        champion = registry.resolve(name)
        if not (kept := folder / champion.run.run_id).exists():
            with atomic_write(kept) as draft:
                _copy(champion, draft)
        for other in set(folder.iterdir()) - {kept}:
            shutil.rmtree(other, ignore_errors=True)


def _copy(version: Version, folder: Path) -> None:
    copy_files(version.bundle, folder / BUNDLE)
    for name in (RECORD, *version.run.record.checksums):
        shutil.copyfile(version.run.file(name), folder / Path(name).name)
