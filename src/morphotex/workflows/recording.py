"""Keep a result as an MLflow run: its record, tables, report and model."""

import json
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from morphotex.config.settings import Settings
from morphotex.model.bundle import MARKS, save_bundle
from morphotex.model.features import FeatureStore
from morphotex.model.probe import save_probe
from morphotex.report.page import write_report
from morphotex.study.audit import training_marks
from morphotex.study.record import Record
from morphotex.study.result import Result
from morphotex.tracking.liveness import name_version
from morphotex.tracking.pyfunc import save_pyfunc
from morphotex.tracking.registry import MODEL
from morphotex.tracking.runs import (
    FILES,
    FOLDS,
    OUTCOMES,
    PREDICTIONS,
    PROBE,
    RECORD,
    REPORT,
    Run,
    checksum,
    log_run,
)
from morphotex.workflows.loading import FINDER, load_saved
from morphotex.workflows.workspace import Workspace
from morphotex.writing import to_json, write_table


def record_run(
    workspace: Workspace,
    run_id: str,
    result: Result,
    settings: Settings,
    store: FeatureStore,
    *,
    kind: str,
    name: str,
    of: int | None = None,
) -> Run:
    """Log ``result`` in an open run. Unless it is ``of`` an existing version, register its model last."""
    with TemporaryDirectory() as scratch:
        artifacts, digest = Path(scratch, "artifacts"), None
        artifacts.mkdir()
        if of is None:
            digest, costs = _save_model(result, store, Path(scratch, "bundle"), artifacts)
            np.savez_compressed(artifacts / MARKS, allow_pickle=False, **_marks(workspace, result, store))
            result = replace(result, costs=costs | result.costs)
        (artifacts / FILES).write_text(json.dumps(dict(result.dataset.files)), encoding="utf-8")
        _save_tables(result, artifacts)
        record = Record.of(result, settings, kind=kind, name=name, commit=workspace.commit())
        sealed = [artifacts / each for each in (FILES, FOLDS, OUTCOMES, MARKS, PROBE)]
        record = record.but(checksums={file.name: checksum(file) for file in sealed if file.exists()})
        (artifacts / RECORD).write_text(to_json(record.model_dump()), encoding="utf-8")
        write_report(result, record, run_id, store, artifacts / REPORT)
        log_run(workspace.store, run_id, record, result.trials, artifacts)
        if digest:
            description = f"{result.model.recipe}: {record.main_metric} {record.score}"
            of = workspace.registry.register(name, run_id, digest, checksum(artifacts / RECORD), description)
    assert of is not None
    name_version(workspace.store, run_id, of)
    return Run(workspace.store, run_id, of)


def _save_model(
    result: Result, store: FeatureStore, bundle: Path, artifacts: Path
) -> tuple[str, dict[str, float]]:
    digest = save_bundle(result.model, bundle)
    save_pyfunc(result.model, bundle, artifacts / MODEL)
    save_probe(result.model, store, artifacts / PROBE)
    size = sum(file.stat().st_size for file in bundle.iterdir())
    return digest, {"predict_ms": _milliseconds_a_prediction(result, store), "model_bytes": size}


def _marks(workspace: Workspace, result: Result, store: FeatureStore) -> dict[str, np.ndarray]:
    stage = result.model.recipe.stage("segment")
    if not (stage and stage.params.get("digest")):
        return training_marks(store)
    finders = load_saved(workspace, stage.params["model"]).marks()
    return training_marks(store) | {FINDER + key: value for key, value in finders.items()}


def _milliseconds_a_prediction(result: Result, store: FeatureStore) -> float:
    model, table, start = result.model, store.dataset.table, time.thread_time()
    if table:
        model.head.answer([[table.values[0]]])
    else:
        list(model.predict_sources([("", store.source(0))], workers=1))
    return (time.thread_time() - start) * 1000


def _save_tables(result: Result, artifacts: Path) -> None:
    dataset = result.dataset
    folds = {"sample": dataset.ids, "label": dataset.labels, "group": dataset.groups, "fold": result.fold_of}
    write_table(pd.DataFrame(folds), artifacts / FOLDS)
    write_table(result.outcomes, artifacts / OUTCOMES)
    write_table(result.outcomes, artifacts / PREDICTIONS)
    searches = {"final": result.trials} | {str(n): fold.trials for n, fold in enumerate(result.folds)}
    trials = [
        {
            "search": name,
            "trial": trial.number,
            "state": trial.state,
            "score": trial.score,
            "cause": trial.cause,
        }
        | trial.params
        for name, tried in searches.items()
        for trial in tried
    ]
    if trials:
        write_table(pd.DataFrame(trials), artifacts / "trials.csv")
    for exhibit in result.exhibits:
        write_table(exhibit.table, artifacts / f"{exhibit.name}.csv")
