"""Look at a database's schema before MLflow opens it, as MLflow migrates an older one in place, unasked."""

import logging
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import mlflow
import sqlalchemy
from mlflow.store.db.utils import _get_alembic_config

from morphotex.errors import WorkspaceError, without_secrets
from morphotex.scratch import scratch_folder
from morphotex.tracking.database import blank_database, copy_database, database_uri, is_ours, read_only
from morphotex.tracking.failures import damaged
from morphotex.writing import is_writable

_REVISION = "SELECT version_num FROM alembic_version"
_log = logging.getLogger(__name__)


def require_known_schema(uri: str) -> None:
    """Refuse a database server's store, unless it is empty or has the schema of the installed MLflow."""
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        tables = sqlalchemy.inspect(connection).get_table_names()
        revision = connection.exec_driver_sql(_REVISION).scalar() if "alembic_version" in tables else None
    if tables and not _is_current(revision):
        raise _refusal(uri, revision)


def outdated_revision(file: Path) -> str | None:
    """Return the revision of a file of ours that needs migrating. Refuse any other that is not current."""
    uri = database_uri(file)
    with read_only(file) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        (revision,) = ("alembic_version" in tables and database.execute(_REVISION).fetchone()) or (None,)
    if not tables:
        raise damaged(uri, "it is empty")
    if _is_current(revision):
        return None
    if revision in _revisions() and is_ours(file) and is_writable(file):
        return str(revision)
    raise _refusal(uri, revision)


def migrate(file: Path, revision: str, state: Path) -> None:
    """Keep a copy, migrate another, and take that one's content in a single transaction."""
    backup = state / "backups" / f"{file.stem}-{revision}{file.suffix}"
    copy_database(file, backup)
    with scratch_folder(state) as scratch:
        copy_database(file, draft := scratch / file.name)
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", database_uri(draft)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise WorkspaceError(
                f"'{file}' could not be migrated to MLflow {mlflow.__version__}, and is unchanged: {cause}"
            )
        with read_only(draft) as migrated, closing(sqlite3.connect(file, timeout=60)) as database:
            migrated.backup(database)
    _log.warning(
        "Migrated '%s' to MLflow %s. The copy from before is '%s'.", file, mlflow.__version__, backup
    )


def _is_current(revision: str | None) -> bool:
    # The blank store answers at once, whereas MLflow loads every migration script to say.
    with suppress(sqlite3.Error), read_only(blank_database()) as blank:
        if (revision,) == blank.execute(_REVISION).fetchone():
            return True
    return revision == _revisions()[0]


def _revisions() -> list[str]:
    """Return the revisions that the installed MLflow knows, newest first."""
    from alembic.script import ScriptDirectory

    return [
        script.revision for script in ScriptDirectory.from_config(_get_alembic_config("")).walk_revisions()
    ]


def _refusal(uri: str, revision: str | None) -> WorkspaceError:
    shown, installed = without_secrets(uri), f"MLflow {mlflow.__version__}"
    elsewhere = "Work in another folder, or name another store in MLFLOW_TRACKING_URI."
    if revision in _revisions():
        problem = f"has the schema of an earlier release than {installed}"
        elsewhere += (
            f" To share this one, back it up and run `mlflow db upgrade {shown}`; earlier releases of MLflow"
            " then cannot open it."
        )
    elif revision:
        problem = f"has a schema that {installed} does not know, as from a later release"
        elsewhere += " If this one is yours, upgrade Morphotex and MLflow."
    else:
        problem = "holds tables that are not those of an MLflow store"
    return WorkspaceError(f"The database at {shown} {problem}, and was left untouched. {elsewhere}")
