"""A workspace's own MLflow database: made whole or not at all, and free to move with its folder."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from morphotex.errors import WorkspaceError
from morphotex.scratch import scratch_folder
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


def artifact_root(file: Path) -> Path:
    return file.with_name("mlruns")


def read_only(file: Path) -> closing[sqlite3.Connection]:
    """Open a file that exists, for queries alone. SQLite still undoes a write that a crash cut short."""
    database = sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, timeout=60)
    database.execute("PRAGMA query_only = ON")
    return closing(database)


def blank_database() -> Path:
    """Return where an empty store of the installed MLflow is kept."""
    import mlflow

    return user_cache_path("morphotex") / f"mlflow-{mlflow.__version__}.db"


def create_database(file: Path) -> None:
    """Copy an empty store into place: MLflow's migrations take seconds, and must not be cut short."""
    from mlflow import MlflowClient

    blank, is_kept = blank_database(), False
    with suppress(sqlite3.Error):
        is_kept = is_ours(blank)
    if is_kept:
        copy_database(blank, file)
        return
    with scratch_folder(file.parent) as scratch:
        fresh = scratch / file.name
        client = MlflowClient(database_uri(fresh), database_uri(fresh))
        client.set_experiment_tag(_DEFAULT_EXPERIMENT, LOCAL_TAG, "true")
        with suppress(WorkspaceError, sqlite3.Error):  # Keeping it only saves time.
            copy_database(fresh, blank)
        copy_database(fresh, file)


def is_ours(file: Path) -> bool:
    """Tell a store that Morphotex made from one that it has only added experiments to."""
    query = "SELECT 1 FROM sqlite_master WHERE name = 'experiment_tags'"
    tagged = "SELECT 1 FROM experiment_tags WHERE experiment_id = ? AND key = ?"
    with read_only(file) as database:
        return bool(
            database.execute(query).fetchone()
            and database.execute(tagged, (_DEFAULT_EXPERIMENT, LOCAL_TAG)).fetchone()
        )


def copy_database(source: Path, target: Path) -> None:
    with (
        read_only(source) as database,
        atomic_write(target) as draft,
        closing(sqlite3.connect(draft)) as copy,
    ):
        database.backup(copy)


def follow_move(file: Path) -> None:
    """Point the stored locations, which MLflow keeps absolute, at the folder where the database is now."""
    query = (
        "SELECT DISTINCT artifact_location FROM experiments "
        "JOIN experiment_tags USING (experiment_id) WHERE key = ?"
    )
    now = artifact_root(file).as_uri()
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        for (then,) in database.execute(query, (LOCAL_TAG,)).fetchall():
            for table, column in _LOCATIONS.items() if then != now else ():
                database.execute(
                    f"UPDATE {table} SET {column} = :now || substr({column}, length(:then) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:then) + 1) = :then || '/'",
                    {"now": now, "then": then},
                )
