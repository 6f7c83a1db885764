"""The MLflow store of a workspace: its own SQLite file, or a team's server."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from morphotex.errors import VerificationError, WorkspaceError, without_secrets
from morphotex.tracking.database import LOCAL_TAG, artifact_root, create_database, database_uri, follow_move

Found = TypeVar("Found")
_SERVERS = ("http", "https", "postgresql", "mysql", "mssql")
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
_ANSWERS = (*_ABSENT, "RESOURCE_ALREADY_EXISTS")


def if_present(get: Callable[[], Found]) -> Found | None:
    """Return what ``get`` returns, or ``None`` when MLflow has no such thing."""
    try:
        return get()
    except MlflowException as error:
        if error.error_code in _ABSENT:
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


@contextmanager
def _reaching(uri: str) -> Iterator[None]:
    """Turn a failure of the store itself into one message, free of credentials."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        if getattr(error, "error_code", None) in _ANSWERS:
            raise
        cause = without_secrets(" ".join(str(error).split()))[:300]
        raise WorkspaceError(
            f"The MLflow store at {without_secrets(uri)} failed: {cause.rstrip('.')}. "
            "Check the server or the disk, then run the same command again; finished work is kept."
        ) from None


class _Client:
    """`MlflowClient`, with every call inside `_reaching`."""

    def __init__(self, uri: str) -> None:
        self._uri, self._client = uri, MlflowClient(uri, uri)

    def __getattr__(self, name: str) -> Any:
        return _reaching(self._uri)(getattr(self._client, name))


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
        return self.database is not None and not self.database.exists()

    @cached_property
    def client(self) -> Any:
        if not self.database and urlparse(self.uri).scheme.partition("+")[0] not in _SERVERS:
            raise WorkspaceError(
                f"MLFLOW_TRACKING_URI cannot be '{without_secrets(self.uri)}'. Give a server's address or a "
                "database's, such as sqlite:///mlflow.db, or unset it."
            )
        with _reaching(self.uri), self.lock():
            if self.database:
                if not self.database.exists():
                    create_database(self.database)
                follow_move(self.database)
            return _Client(self.uri)

    def lock(self) -> FileLock:
        """Keep apart this machine's writers, for the steps in which MLflow lets them collide."""
        folder = self.database.with_name(self.state.name) if self.database else self.state
        return FileLock(folder / "store.lock", is_singleton=True)

    def experiment(self, name: str) -> str:
        """Return the id of the experiment ``name``, making it if need be."""
        if (found := self.client.get_experiment_by_name(name)) is None:
            tags = {"mlflow.experimentKind": "custom_model_development"}
            tags |= {LOCAL_TAG: "true"} if self.database else {}
            try:
                return str(
                    self.client.create_experiment(name, self.database and artifact_root(self.database), tags)
                )
            except MlflowException:
                if (found := self.client.get_experiment_by_name(name)) is None:
                    raise
        if found.lifecycle_stage != "active":
            raise WorkspaceError(
                f"The MLflow experiment '{name}' was deleted. Choose another --name, or restore it with "
                f"`mlflow experiments restore -x {found.experiment_id}`."
            )
        return str(found.experiment_id)

    def artifact(self, run_id: str, name: str) -> Path:
        """Return a run's file or folder, downloading it if it is on a server."""
        run = if_present(lambda: self.client.get_run(run_id))
        path = self.state / "downloads" / run_id / name
        if run and (location := urlparse(run.info.artifact_uri)).scheme in ("", "file"):
            path = Path(url2pathname(location.path), name)
        elif run and not path.exists():
            if_present(lambda: self._download(run_id, name, path))
        if not path.exists():
            raise VerificationError(f"The run {run_id} has lost its '{name}'. Restore it from a backup.")
        return path

    def _download(self, run_id: str, name: str, path: Path) -> None:
        folder = Path(name).parent.as_posix()
        if name not in {
            entry.path for entry in self.client.list_artifacts(run_id, None if folder == "." else folder)
        }:
            return
        with _reaching(self.uri):
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=self.state / "downloads") as scratch:
                fetched = Path(self.client.download_artifacts(run_id, name, scratch))
                with self.lock():
                    if not path.exists():
                        fetched.replace(path)
