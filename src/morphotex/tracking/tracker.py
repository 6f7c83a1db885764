"""The MLflow store of a workspace: its own SQLite file, or a team's server. It imports MLflow late."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

from filelock import FileLock

from morphotex.errors import VerificationError, WorkspaceError, without_secrets
from morphotex.scratch import lasting_scratch_folder, scratch_folder
from morphotex.tracking.database import (
    LOCAL_TAG,
    artifact_root,
    create_database,
    database_uri,
    follow_move,
    read_only,
)
from morphotex.tracking.failures import RefusalError, reaching
from morphotex.writing import is_writable

Found = TypeVar("Found")
#: MLflow's ``ViewType.ALL``: a search finds what was deleted too.
WITH_DELETED = 3
_DATABASE_SERVERS = ("postgresql", "mysql", "mssql")


def if_present(get: Callable[[], Found]) -> Found | None:
    """Return what ``get`` returns, or ``None`` when MLflow has no such thing."""
    try:
        return get()
    except RefusalError as refusal:
        if refusal.is_absent:
            return None
        raise


def every_page(search: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
    """Yield all results of one of MLflow's searches."""
    token = None
    while True:
        page = search(*arguments, page_token=token, **options)
        yield from page
        if not (token := page.token):
            return


def is_deleted(run: Any) -> bool:
    """Tell a run that was deleted in MLflow. It can be restored until ``mlflow gc`` removes it."""
    return bool(run.info.lifecycle_stage != "active")


class _Client:
    """`MlflowClient`, with every call inside `reaching`."""

    def __init__(self, uri: str) -> None:
        from mlflow import MlflowClient

        self._uri, self._client = uri, MlflowClient(uri, uri)

    def __getattr__(self, name: str) -> Any:
        return reaching(self._uri)(getattr(self._client, name))


class Tracker:
    """Opens MLflow for the workspace at ``root``, whose own files are under ``state``."""

    def __init__(self, root: Path, state: Path) -> None:
        self.state = state
        self.uri = os.environ.get("MLFLOW_TRACKING_URI") or database_uri(root / "mlflow.db")
        #: The SQLite file, unless the store is a server.
        self.database = None
        if self.uri.startswith("sqlite:///"):
            self.database = Path(unquote(self.uri.removeprefix("sqlite:///"))).resolve()
            self.uri = database_uri(self.database)

    @property
    def is_empty(self) -> bool:
        """Whether nothing was ever logged. Reading must not leave a store in a folder that had none."""
        if self.database is None or not self.database.exists():
            return self.database is not None
        # An empty file beside runs' files has lost its content.
        return not self.database.stat().st_size and not artifact_root(self.database).exists()

    @property
    def is_read_only(self) -> bool:
        return self.database is not None and not all(map(is_writable, (self.database, self.database.parent)))

    def require_writable(self) -> None:
        """Refuse, before the work is done, a command that would have to log it."""
        if self.is_read_only or not is_writable(self.state):
            raise WorkspaceError(
                f"The workspace '{self.state.parent}' or its store is read-only, so nothing can be recorded "
                "in it. Get the rights, or work on a copy."
            )

    @cached_property
    def client(self) -> Any:
        from morphotex.tracking.schema import require_known_schema

        scheme = urlparse(self.uri).scheme.partition("+")[0]
        with reaching(self.uri):
            if self.database:
                self._prepare(self.database)
            elif scheme not in ("http", "https", *_DATABASE_SERVERS):
                raise WorkspaceError(
                    f"MLFLOW_TRACKING_URI cannot be '{without_secrets(self.uri)}'. Give a server's address "
                    "or a database's, such as sqlite:///mlflow.db, or unset it."
                )
            with self.lock():  # The first client makes an empty database's tables, one by one.
                if scheme in _DATABASE_SERVERS:
                    require_known_schema(self.uri)
                return _Client(self.uri)

    def _prepare(self, file: Path) -> None:
        from morphotex.tracking.schema import migrate, outdated_revision

        if self.is_empty:
            with self.lock():
                if self.is_empty:
                    create_database(file)
        if outdated_revision(file):
            with self.lock():
                if revision := outdated_revision(file):
                    migrate(file, revision, self._state_of_store)
        if not self.is_read_only:
            follow_move(file)

    @property
    def _state_of_store(self) -> Path:
        return self.database.with_name(self.state.name) if self.database else self.state

    def lock(self) -> AbstractContextManager[Any]:
        """Keep apart this machine's writers, for the steps in which MLflow lets them collide."""
        file = self._state_of_store / "store.lock"
        return FileLock(file, is_singleton=True) if is_writable(file) else nullcontext()

    def experiment(self, name: str) -> str:
        """Return the id of the experiment ``name``, making it if need be."""
        if (found := self.client.get_experiment_by_name(name)) is None:
            tags = {"mlflow.experimentKind": "custom_model_development"}
            tags |= {LOCAL_TAG: "true"} if self.database else {}
            location = self.database and artifact_root(self.database).as_uri()
            try:
                return str(self.client.create_experiment(name, location, tags))
            except RefusalError:
                if (found := self.client.get_experiment_by_name(name)) is None:
                    raise
        if found.lifecycle_stage != "active":
            raise WorkspaceError(
                f"The experiment '{name}' was deleted in MLflow. Bring it back with "
                f"`{restore_command(name)}`, or train under another --name."
            )
        return str(found.experiment_id)

    def run(self, run_id: str) -> Any:
        """Return MLflow's entry of a run, deleted or not; ``None`` once ``mlflow gc`` has removed it."""
        return if_present(lambda: self.client.get_run(run_id))

    def undelete(self, run: Any) -> None:
        """Restore a deleted run, with its experiment if that was deleted too."""
        if self.client.get_experiment(run.info.experiment_id).lifecycle_stage != "active":
            self.client.restore_experiment(run.info.experiment_id)
        if is_deleted(self.client.get_run(run.info.run_id)):
            self.client.restore_run(run.info.run_id)

    def runs_tagged(self, key: str, value: str | None = None) -> list[str]:
        """Return the id of one run for each value of a tag of ours, or for ``value`` alone."""
        if self.is_empty:
            return []
        if self.database:  # This spares the import of MLflow to commands that need nothing else of it.
            query = (
                "SELECT min(run_uuid) FROM tags WHERE key = ? AND value = coalesce(?, value) GROUP BY value"
            )
            with reaching(self.uri), read_only(self.database) as database:
                return [run_id for (run_id,) in database.execute(query, (key, value))]
        experiments = [
            each.experiment_id for each in every_page(self.client.search_experiments, WITH_DELETED)
        ]
        condition = f"tags.{key} = '{value}'" if value else f"tags.{key} != ''"
        found = every_page(self.client.search_runs, experiments, condition, WITH_DELETED)
        return list({run.data.tags[key]: run.info.run_id for run in found}.values())

    def artifact(self, run_id: str, name: str) -> Path:
        """Return a run's file or folder, downloading it if it is on a server."""
        # A store that was moved and is read-only still names its old place.
        if self.database and (beside := artifact_root(self.database) / run_id / "artifacts" / name).exists():
            return beside
        if (run := self.run(run_id)) is None:
            copies = (*self.champions.glob(f"*/{run_id}"), self.state / "downloads" / run_id)
            if (kept := next((copy / name for copy in copies if (copy / name).exists()), None)) is None:
                raise VerificationError(purged(run_id))
            return kept
        if (location := urlparse(run.info.artifact_uri)).scheme in ("", "file"):
            path = Path(url2pathname(location.path), name)
        else:
            path = self._download(run_id, name)
        if not path.exists():
            raise VerificationError(f"The run {run_id} has lost its '{name}'. Restore it from a backup.")
        return path

    @property
    def champions(self) -> Path:
        """Holds a copy of each champion's files, which serves if its run is removed from MLflow."""
        return self.state / "champions"

    def _download(self, run_id: str, name: str) -> Path:
        if (path := self.state / "downloads" / run_id / name).exists():
            return path
        if not is_writable(path.parent) and (path := _elsewhere() / run_id / name).exists():
            return path
        folder = Path(name).parent.as_posix()
        listed = if_present(lambda: self.client.list_artifacts(run_id, None if folder == "." else folder))
        if name in {entry.path for entry in listed or ()}:
            with reaching(self.uri), scratch_folder(self.state) as scratch:
                fetched = Path(self.client.download_artifacts(run_id, name, str(scratch)))
                path.parent.mkdir(parents=True, exist_ok=True)
                with self.lock():
                    if not path.exists():
                        fetched.replace(path)
        return path


def purged(run_id: str) -> str:
    return (
        f"The run {run_id[:8]} was deleted in MLflow, and removed for good by `mlflow gc`. Restore "
        "the store from a backup, or train again."
    )


def restore_command(reference: str) -> str:
    return shlex.join(["morphotex", "restore", reference])


@cache
def _elsewhere() -> Path:
    """Where a read-only workspace keeps its downloads, until the process ends."""
    return lasting_scratch_folder(_elsewhere)
