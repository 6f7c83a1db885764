"""Build a small workspace with a history, and handle its store as a person would with MLflow's own tools."""

import sqlite3
from contextlib import closing

import mlflow
import mlflow.cli
import pytest

import morphotex
from tests.workflows.test_promote import STRONG, WEAK, clinic, repeat_in_this_process


def promote_twice(root, monkeypatch):
    repeat_in_this_process(monkeypatch)
    clinic(root / "new.csv", 1, n=4)
    for recipe in (WEAK, STRONG, (*STRONG, "seed=1")):
        data = clinic(root / "clinic.csv", 0)
        run = morphotex.train(data, *recipe, "evaluation.folds=2", name="m", label="class", workspace=root)
        assert run.version == 3 or morphotex.promote("m", workspace=root).promoted
    return root


def uri_of(root):
    return f"sqlite:///{root / 'mlflow.db'}"


def client_of(root):
    morphotex.runs(workspace=root)  # It repairs the paths in a store that was copied.
    return mlflow.MlflowClient(uri_of(root), uri_of(root))


def collect_garbage(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", uri_of(root))
        try:
            mlflow.cli.gc.main(["--backend-store-uri", uri_of(root)], standalone_mode=False)
        finally:
            mlflow.set_tracking_uri(None)


def execute(file, script):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(script).fetchall()
