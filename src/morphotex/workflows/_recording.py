"""Keep a result as an MLflow run: its record, tables, report and model."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from morphotex.audit.fingerprints import training_fingerprints
from morphotex.audit.pseudonyms import pseudonymised
from morphotex.config.settings import Settings
from morphotex.data.dataset import Dataset
from morphotex.data.kept_samples import SAMPLES, KeptSamples
from morphotex.extraction.extractor import Extractor
from morphotex.io.own_outputs import is_own_output
from morphotex.model.bundle import FINGERPRINTS, save_bundle
from morphotex.model.self_test import save_self_test
from morphotex.report.page import write_report
from morphotex.study.pairing import sample_table
from morphotex.study.record import Record, RunKind
from morphotex.study.result import Result
from morphotex.tracking.liveness import name_version
from morphotex.tracking.pyfunc import save_pyfunc
from morphotex.tracking.registry import MODEL
from morphotex.tracking.runs import (
    FILES,
    FOLDS,
    OUTCOMES,
    PREDICTIONS,
    RECORD,
    REPORT,
    SELF_TEST,
    Run,
    checksum,
    log_run,
    mark_reading_outputs,
)
from morphotex.workflows.loading import PINNED_PREFIX, load_saved
from morphotex.workflows.workspace import Workspace
from morphotex.writing import to_json, write_table


def record_run(
    workspace: Workspace,
    extractor: Extractor,
    run_id: str,
    result: Result,
    settings: Settings,
    *,
    kind: RunKind,
    name: str,
    of: int | None = None,
) -> Run:
    """Log ``result`` in an open run. Unless it is ``of`` an existing version, register its model last."""
    with workspace.scratch() as scratch:
        artifacts, digest = scratch / "artifacts", None
        artifacts.mkdir()
        patients, pseudonyms = pseudonymised(result.dataset.images, workspace.root, training=of is None)
        if of is None:
            digest, costs = _save_model(result, scratch / "bundle", artifacts)
            fingerprints = _fingerprints(workspace, extractor, result) | patients
            np.savez_compressed(artifacts / FINGERPRINTS, allow_pickle=False, **fingerprints)
            result = replace(result, costs=costs | result.costs)
        (artifacts / FILES).write_text(json.dumps(dict(result.dataset.files)), encoding="utf-8")
        if not result.dataset.table:
            KeptSamples.of(result.dataset, workspace.root).save(artifacts / SAMPLES)
        _save_tables(result, pseudonyms, artifacts)
        record = Record.of(result, settings, kind=kind, name=name, commit=workspace.commit())
        sealed = [artifacts / each for each in (FILES, SAMPLES, FOLDS, OUTCOMES, FINGERPRINTS, SELF_TEST)]
        record = record.replace(checksums={file.name: checksum(file) for file in sealed if file.exists()})
        (artifacts / RECORD).write_text(to_json(record.to_json()), encoding="utf-8")
        write_report(result, record, run_id, artifacts / REPORT)
        if _reads_own_outputs(result.dataset):
            mark_reading_outputs(workspace.tracker, run_id, record)
        log_run(workspace.tracker, run_id, record, result.trials, artifacts)
        if digest:
            description = f"{result.model.recipe}: {record.main_metric} {record.score}"
            of = workspace.registry.register(name, run_id, digest, checksum(artifacts / RECORD), description)
    assert of is not None
    name_version(workspace.tracker, run_id, of)
    return Run(workspace.tracker, run_id, of)


def _reads_own_outputs(dataset: Dataset) -> bool:
    # Our outputs are no part of a data folder, so those that an option led to are listed as outside it.
    return any(map(is_own_output, dataset.outside.values()))


def _save_model(result: Result, bundle: Path, artifacts: Path) -> tuple[str, dict[str, float]]:
    digest = save_bundle(result.model, bundle)
    save_pyfunc(result.model, bundle, artifacts / MODEL)
    save_self_test(result.model, result.dataset, artifacts / SELF_TEST)
    size = sum(file.stat().st_size for file in bundle.iterdir())
    return digest, {"predict_ms": _milliseconds_per_prediction(result), "model_bytes": size}


def _fingerprints(workspace: Workspace, extractor: Extractor, result: Result) -> dict[str, np.ndarray]:
    own, pipeline = training_fingerprints(extractor, result.dataset.images), result.model.pipeline
    pinned = load_saved(workspace, pipeline.segmenter.model).fingerprints if pipeline.pinned else {}
    return own | {PINNED_PREFIX + key: value for key, value in pinned.items()}


def _milliseconds_per_prediction(result: Result) -> float:
    model, dataset, start = result.model, result.dataset, time.thread_time()
    if dataset.table:
        model.predict_rows(dataset.table.values[:1])
    else:
        list(model.predict_cases([model.lone_case("", dataset.images.samples[0].image)], workers=1))
    return (time.thread_time() - start) * 1000


def _save_tables(result: Result, pseudonyms: dict[str, str], artifacts: Path) -> None:
    write_table(sample_table(result.dataset, result.fold_of), artifacts / FOLDS)
    write_table(result.outcomes, artifacts / OUTCOMES)
    groups = [pseudonyms.get(group, group) for group in result.outcomes["group"]]
    write_table(result.outcomes.assign(group=groups), artifacts / PREDICTIONS)
    searches = {"final": result.trials} | {str(n): fold.trials for n, fold in enumerate(result.folds)}
    trials = [
        {"search": name, "trial": t.number, "state": t.state, "score": t.score, "cause": t.cause} | t.params
        for name, tried in searches.items()
        for t in tried
    ]
    if trials:
        write_table(pd.DataFrame(trials), artifacts / "trials.csv")
    for exhibit in result.exhibits:
        write_table(exhibit.table, artifacts / f"{exhibit.name}.csv")
