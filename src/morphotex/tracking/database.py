"""A workspace's own MLflow database: made whole or not at all, and free to move with its folder."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from mlflow import MlflowClient

from morphotex.writing import whole

#: Marks the experiments whose files lie in ``mlruns`` beside the database.
LOCAL_TAG = "morphotex.local"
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
    """Make the tables elsewhere and move them in: a kill during MLflow's migrations leaves a broken store."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, whole(file) as draft:
        fresh = Path(scratch, file.name)
        MlflowClient(database_uri(fresh), database_uri(fresh)).search_experiments(max_results=1)
        with closing(sqlite3.connect(fresh)) as source, closing(sqlite3.connect(draft)) as target:
            source.backup(target)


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
