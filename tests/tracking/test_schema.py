"""A store of another MLflow release is left as it is, unless Morphotex made it."""

import shutil
from pathlib import Path

import pytest
import sqlalchemy
from alembic import command
from mlflow.store.db.utils import _get_alembic_config

import morphotex
from tests.data.files import contents
from tests.tracking.stores import execute, uri_of
from tests.tracking.test_team import database_port  # noqa: F401

COMMANDS = [("runs",), ("models",), ("ui",), ("predict", "m", "new.csv"), ("restore", "m")]
#: How many of MLflow's migrations are undone. They include new tables, which make MLflow migrate unasked.
STEPS = 6


def downgrade(uri):
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    tables, config = set(sqlalchemy.inspect(engine).get_table_names()), _get_alembic_config(uri)
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.downgrade(config, f"-{STEPS}")
    assert set(sqlalchemy.inspect(engine).get_table_names()) < tables


@pytest.fixture(scope="module")
def earlier(promoted_twice, tmp_path_factory):
    root = shutil.copytree(promoted_twice, tmp_path_factory.mktemp("earlier") / "workspace")
    downgrade(uri_of(root))
    return root


@pytest.mark.parametrize(
    ("change", "words", "by_address"),
    [
        ("DELETE FROM experiment_tags WHERE experiment_id = 0", "an earlier release", False),
        ("DELETE FROM experiment_tags WHERE experiment_id = 0", "an earlier release", True),
        ("UPDATE alembic_version SET version_num = 'ffffffffffff'", "a later release", False),
        ("DROP TABLE alembic_version", "not those of an MLflow store", True),
    ],
)
def test_a_foreign_file_is_left_untouched(earlier, workspace, cli, monkeypatch, change, words, by_address):
    file = workspace / ("theirs.db" if by_address else "mlflow.db")
    execute(shutil.copy(earlier / "mlflow.db", file), change)
    if by_address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///theirs.db")
    before = file.read_bytes()
    for arguments in [*COMMANDS, ("train", "--data", earlier / "clinic.csv", "--label", "class")]:
        failure = cli(*arguments, status=2).err
        assert (words in failure, "left untouched" in failure) == (True, True)
    assert (list(workspace.glob("[!.]*")), file.read_bytes() == before) == ([file], True)


def test_a_foreign_postgresql_store_is_left_untouched(database_port, workspace, cli, monkeypatch):  # noqa: F811
    database = f"postgresql+psycopg2://mlflow:s3cret@127.0.0.1:{database_port}/mlflow"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database)
    assert cli("runs", "--json") == []  # An empty database is set up.
    downgrade(database)
    engine = sqlalchemy.create_engine(database, poolclass=sqlalchemy.NullPool)
    tables = sqlalchemy.inspect(engine).get_table_names()
    for arguments in COMMANDS:
        failure = cli(*arguments, status=2).err
        assert ("left untouched" in failure, "s3cret" in failure) == (True, False)
    assert sqlalchemy.inspect(engine).get_table_names() == tables


def test_our_own_store_is_copied_and_then_migrated(earlier, promoted_twice, workspace, caplog):
    shutil.copytree(earlier, workspace, dirs_exist_ok=True)
    assert morphotex.models() == morphotex.models(workspace=promoted_twice)
    (copy,) = Path(".morphotex/backups").iterdir()
    assert str(copy) in caplog.text
    for query in ("SELECT * FROM alembic_version", "SELECT * FROM runs"):
        assert execute(copy, query) == execute(earlier / "mlflow.db", query) != execute("mlflow.db", query)
    assert morphotex.load_model("m").predict("new.csv")[1].predicted == "ill"


@pytest.mark.parametrize("share", [0, 0.00005, 0.5, 0.99])
def test_a_truncated_database_is_called_damaged_and_left_as_it_is(served, cli, share):
    content = (file := served / "mlflow.db").read_bytes()
    file.write_bytes(content[: int(share * len(content))])
    before = contents(served)
    for arguments in COMMANDS:
        failure = cli(*arguments, status=2).err
        assert (failure.count("\n"), "damaged or incomplete. Restore it" in failure) == (1, True), failure
    assert contents(served) == before
