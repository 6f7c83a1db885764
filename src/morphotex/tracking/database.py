"""A workspace's own MLflow database: made whole or not at all, and free to move with its folder."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import mlflow
from platformdirs import user_cache_path

from morphotex.errors import WorkspaceError
from morphotex.writing import atomic_write

#: Marks the experiments whose files lie in ``mlruns`` beside the database.
LOCAL_TAG = "morphotex.local"
_DEFAULT_EXPERIMENT = "0"
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def database_uri(file: Path) -> str:
    return f"sqlite:///{quote(file.as_posix(), safe='/: ')}"


def artifact_root(file: Path) -> str:
    return file.with_name("mlruns").as_uri()


def create_database(file: Path) -> None:
    """Copy an empty store into place: MLflow's migrations take seconds, and must not be cut short."""
    blank = user_cache_path("morphotex") / f"mlflow-{mlflow.__version__}.db"
    try:
        _copy(blank, file)
    except sqlite3.Error:
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            fresh = Path(scratch, file.name)
            client = mlflow.MlflowClient(database_uri(fresh), database_uri(fresh))
            client.set_experiment_tag(_DEFAULT_EXPERIMENT, LOCAL_TAG, "true")
            with suppress(WorkspaceError, sqlite3.Error):  # Keeping it only saves time.
                _copy(fresh, blank)
            _copy(fresh, file)


def _copy(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as database:
        database.execute("SELECT 1 FROM alembic_version")
        with atomic_write(target) as draft, closing(sqlite3.connect(draft)) as copy:
            database.backup(copy)


def follow_move(file: Path) -> None:
    """Point the stored locations, which MLflow keeps absolute, at the folder where the database is now."""
    query = (
        "SELECT DISTINCT artifact_location FROM experiments "
        "JOIN experiment_tags USING (experiment_id) WHERE key = ?"
    )
    now = artifact_root(file)
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        for (then,) in database.execute(query, (LOCAL_TAG,)).fetchall():
            for table, column in _LOCATIONS.items() if then != now else ():
                database.execute(
                    f"UPDATE {table} SET {column} = :now || substr({column}, length(:then) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:then) + 1) = :then || '/'",
                    {"now": now, "then": then},
                )
