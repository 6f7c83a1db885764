"""The MLflow store of a workspace: its own SQLite file, or a team's server."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlparse
from urllib.request import url2pathname

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from morphotex.errors import VerificationError, WorkspaceError
from morphotex.writing import whole

Found = TypeVar("Found")


def if_present(get: Callable[[], Found]) -> Found | None:
    """Return what ``get`` returns, or ``None`` when MLflow has no such thing."""
    try:
        return get()
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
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


class Store:
    """Opens MLflow for the workspace at ``root``, whose own files are under ``state``."""

    def __init__(self, root: Path, state: Path) -> None:
        self.root, self.state = root, state
        self.server = os.environ.get("MLFLOW_TRACKING_URI")
        self.database = root / "mlflow.db"
        self.uri = self.server or f"sqlite:///{quote(self.database.as_posix(), safe='/: ')}"

    @property
    def is_empty(self) -> bool:
        """Whether nothing was ever logged. Reading must not leave a store in a folder that had none."""
        return not self.server and not self.database.exists()

    @cached_property
    def client(self) -> MlflowClient:
        self.state.mkdir(parents=True, exist_ok=True)
        # Two processes that create the tables at once both die in the migrations.
        with FileLock(self.state / "store.lock"):
            return MlflowClient(self.uri, self.uri)

    def experiment(self, name: str) -> str:
        """Return the id of the experiment ``name``, making it if need be."""
        if (found := self.client.get_experiment_by_name(name)) is None:
            location = None if self.server else (self.root / "mlruns").as_uri()
            try:
                tags = {"mlflow.experimentKind": "custom_model_development"}
                return str(self.client.create_experiment(name, location, tags))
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
        location = urlparse(self.client.get_run(run_id).info.artifact_uri)
        if location.scheme in ("", "file"):
            path = Path(url2pathname(location.path), name)
        else:
            path = self.state / "downloads" / run_id / name
            if not path.exists():
                self._download(run_id, name, path)
        if not path.exists():
            raise VerificationError(f"The run {run_id} has lost its '{name}'. Restore it from a backup.")
        return path

    def _download(self, run_id: str, name: str, path: Path) -> None:
        with whole(path) as draft:
            scratch = draft.with_name(f"{draft.name}.parts")
            scratch.mkdir()
            Path(self.client.download_artifacts(run_id, name, str(scratch))).replace(draft)
            scratch.rmdir()
