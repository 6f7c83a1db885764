"""Open and close runs so that none is left open, whatever ends its process.

An open run is tagged with the name of a file that its process keeps locked. The system drops the lock when
the process dies, so a file that can be locked belongs to dead runs.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from morphotex.errors import WorkspaceError
from morphotex.tracking.tracker import Tracker, every_page
from morphotex.writing import is_writable

OWNER_TAG = "morphotex.owner"


def _folder(tracker: Tracker) -> Path:
    # A workspace may be pointed at a server today and at its own database tomorrow.
    return (
        tracker.state
        / "open"
        / ("local" if tracker.database else hashlib.sha256(tracker.uri.encode()).hexdigest()[:12])
    )


@contextmanager
def open_run(tracker: Tracker, name: str, kind: str, title: str) -> Iterator[str]:
    """Give the id of a new run, which ends as finished, failed or killed with the block."""
    tracker.require_writable()
    close_dead_runs(tracker)
    owner = _folder(tracker) / uuid4().hex
    tags = {"morphotex.kind": kind, "morphotex.name": name, "mlflow.source.name": f"morphotex {kind}"}
    with FileLock(owner.with_suffix(".lock")):
        owner.touch()
        run_id = tracker.client.create_run(
            tracker.experiment(name), tags=tags | {OWNER_TAG: owner.name}, run_name=title
        ).info.run_id
        try:
            yield run_id
        except BaseException as error:
            with suppress(WorkspaceError):  # With the store out of reach, a later command closes the run.
                _close(tracker, owner, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        tracker.client.set_terminated(run_id)
        owner.unlink()
    owner.with_suffix(".lock").unlink(missing_ok=True)


def close_dead_runs(tracker: Tracker) -> None:
    """Mark as killed the runs whose process is gone."""
    if tracker.is_empty or tracker.is_read_only or not is_writable(_folder(tracker)):
        return
    for owner in _folder(tracker).glob("?" * 32):
        with suppress(Timeout), FileLock(owner.with_suffix(".lock"), blocking=False):
            _close(tracker, owner, "KILLED")


def registered_version(tracker: Tracker, run_id: str) -> int | None:
    """Return the model version that a run registered, if it got that far."""
    versions = tracker.client.search_model_versions(f"run_id = '{run_id}'")
    return min((int(version.version) for version in versions), default=None)


def name_version(tracker: Tracker, run_id: str, version: int) -> None:
    """Say which model version a run registered, tested or repeated."""
    tracker.client.set_tag(run_id, "morphotex.version", version)


def _close(tracker: Tracker, owner: Path, status: str) -> None:
    experiments = [found.experiment_id for found in every_page(tracker.client.search_experiments)]
    still_open = f"tags.{OWNER_TAG} = '{owner.name}' AND attributes.status = 'RUNNING'"
    for run in list(every_page(tracker.client.search_runs, experiments, still_open)):
        # Registering is a run's last step, so one that has a version is whole.
        if version := registered_version(tracker, run.info.run_id):
            name_version(tracker, run.info.run_id, version)
        tracker.client.set_terminated(run.info.run_id, "FINISHED" if version else status)
    owner.unlink(missing_ok=True)
