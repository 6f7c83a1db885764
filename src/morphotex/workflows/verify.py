"""Check the chain from a model version back to the images that it was trained on."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

from morphotex.config.settings import LOCAL
from morphotex.data.kept_samples import SAMPLES
from morphotex.data.versions.snapshot import folder_version
from morphotex.errors import MorphotexError, VerificationError
from morphotex.model.bundle import FINGERPRINTS
from morphotex.tracking.registry import Version
from morphotex.tracking.runs import FILES, FOLDS, OUTCOMES, RECORD, SELF_TEST, checksum
from morphotex.workflows._prepare import running
from morphotex.workflows._restoring import RunData
from morphotex.workflows.loading import is_export, load_saved, load_version
from morphotex.workflows.workspace import Location, Workspace


@dataclass(frozen=True)
class Link:
    """One link of the chain, and what was found."""

    name: str
    intact: bool
    message: str


def verify(model: Location, *, data: Location | None = None, workspace: Location | None = None) -> list[Link]:
    """Return the links in order, up to the first that is broken. ``data`` says where the images are now."""
    place = Workspace(workspace)
    if is_export(place, model):
        return _follow({"bundle": lambda: f"The folder holds {load_saved(place, model)} as it was exported."})
    version = place.registry.resolve(str(model))
    return _follow(_stored_links(place, version) | {"images": lambda: _images(place, version, data)})


def stored_links(workspace: Workspace, version: Version) -> list[Link]:
    """Check all that the registry holds of a version, without looking for its images."""
    return _follow(_stored_links(workspace, version))


def _follow(checks: dict[str, Callable[[], str]]) -> list[Link]:
    links = []
    for name, check in checks.items():
        try:
            links.append(Link(name, True, check()))
        except MorphotexError as error:
            return [*links, Link(name, False, str(error))]
    return links


def _stored_links(workspace: Workspace, version: Version) -> dict[str, Callable[[], str]]:
    def unchanged(*names: str) -> None:
        for name in names:
            expected = version.record_digest if name == RECORD else version.run.record.checksums[name]
            if checksum(version.run.file(name)) != expected:
                raise VerificationError(f"The run's {name} was changed after training. Restore it.")

    def bundle() -> str:
        load_version(workspace, version)
        return f"The saved model has the hash that was registered, {version.digest[:12]}."

    def run() -> str:
        if deletion := version.deletion():
            raise VerificationError(deletion)
        unchanged(RECORD, OUTCOMES, FINGERPRINTS, SELF_TEST)
        return f"The record and the predictions of run {version.run.run_id[:8]} are unchanged."

    def recipe() -> str:
        for finding in version.run.record.findings:
            if finding.kind == "stale_features":
                raise VerificationError(finding.message)
        _repeat_in_fresh_process(workspace, version)
        return f"{version.run.record.settings.recipe} loads in a fresh process and repeats its predictions."

    def folds() -> str:
        unchanged(FOLDS, *version.run.record.checksums.keys() & {SAMPLES})
        return f"Each sample's label, group and fold are those of split {version.run.record.data.split[:12]}."

    def hashes() -> str:
        unchanged(FILES)
        files, recorded = version.run.hashes(), version.run.record.data.version
        if recorded not in (folder_version(files), *files.values()):
            raise VerificationError(f"The run's file hashes do not add up to its data version, {recorded}.")
        return f"The hashes of {len(files)} files add up to data version {recorded}."

    return {"bundle": bundle, "run": run, "recipe": recipe, "folds": folds, "hashes": hashes}


def _repeat_in_fresh_process(workspace: Workspace, version: Version) -> None:
    arguments = [version.bundle, version.run.file(SELF_TEST), workspace.root, version.digest]
    # -P keeps the current folder's modules from shadowing installed ones.
    command = [sys.executable, "-P", "-m", "morphotex.model.self_test", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"It ended with status {done.returncode}."
        raise VerificationError(f"{version} fails in a fresh process. {cause}")


def _images(workspace: Workspace, version: Version, moved_to: Location | None) -> str:
    data = RunData(workspace, version.run, moved_to)
    with (
        running(workspace, version.run.record.settings.replace(compute=LOCAL), None) as extractor,
        data.with_folds(extractor),
    ):
        if not data.changes:
            return "The files and their labels are unchanged."
    return (
        f"The data is no longer as it was ({data.changes}), but the run's samples and labels can be restored."
    )
