"""Fill, read and find MLflow runs."""

import hashlib
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlflow.entities import Metric, Param, RunTag, ViewType

from morphotex.errors import InputError, VerificationError, abridge
from morphotex.study.record import FORMAT, Record
from morphotex.study.result import Trial
from morphotex.study.verdict import DO_NOT_RELY, doubts
from morphotex.tracking.inputs import DATA_VERSION_TAG, READS_OUTPUTS_TAG
from morphotex.tracking.inputs import FILES as FILES
from morphotex.tracking.liveness import OWNER_TAG, close_dead_runs
from morphotex.tracking.tracker import WITH_DELETED, Tracker, every_page
from morphotex.writing import plain

if TYPE_CHECKING:
    import pandas as pd

RECORD = "run.json"
PREDICTIONS = "predictions.csv"
OUTCOMES = "outcomes.parquet"
REPORT = "report.html"
FOLDS = "folds.parquet"
SELF_TEST = "probe.npz"
_MOST_TRIAL_RUNS = 200
_DOUBTS_TAG, _NOTE_TAG = "morphotex.doubts", "mlflow.note.content"


def checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@dataclass(frozen=True, repr=False)
class Run:
    """A finished run. ``version`` is the model version that it registered, tested or repeated."""

    tracker: Tracker
    run_id: str
    version: int | None = None

    def __repr__(self) -> str:
        return f"<Run {self.run_id[:8]} of {self.record.name}: {self.record.main_metric} {self.record.score}>"

    def file(self, name: str) -> Path:
        return self.tracker.artifact(self.run_id, name)

    @cached_property
    def record(self) -> Record:
        try:
            content = json.loads(self.file(RECORD).read_bytes())
            if content["format"] > FORMAT:
                raise VerificationError(f"The run {self.run_id} is from a later release. Upgrade Morphotex.")
            return Record.from_json(content)
        except (ValueError, KeyError, TypeError) as error:
            raise VerificationError(f"The {RECORD} of run {self.run_id} is damaged. Restore it.") from error

    @cached_property
    def outcomes(self) -> "pd.DataFrame":
        """The out-of-fold predictions, a row per sample."""
        import pandas as pd

        return pd.read_parquet(self.file(OUTCOMES))

    def folds(self) -> "pd.DataFrame":
        """Return every sample's label, group and fold."""
        import pandas as pd

        return pd.read_parquet(self.file(FOLDS))

    def hashes(self) -> dict[str, str]:
        """Return the MD5 of every file of the data."""
        return dict(json.loads(self.file(FILES).read_bytes()))

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """Each metric's value, interval, n and chance level."""
        return dict(plain(self.record.overall))

    @property
    def report(self) -> Path:
        return self.file(REPORT)

    def to_dict(self) -> dict[str, Any]:
        """Return the run as ``--json`` prints it."""
        record = self.record
        return {
            "run_id": self.run_id,
            "model": {"name": record.name, "version": self.version},
            "data": vars(record.data),
            "verdict": record.verdict,
            "metrics": self.metrics,
            "per_class": plain(record.per_class()),
            "tables": {name: table.rows for name, table in record.tables.items()},
            "params": record.params,
            "summary": record.summary,
            "rules": record.rules,
            "costs": record.costs,
            "findings": [finding.to_dict() for finding in record.findings],
            "predictions": str(self.file(PREDICTIONS)),
            "report": str(self.report),
        }


def doubt_kinds(record: Record) -> list[str]:
    """Return the kinds of finding for which a run's score cannot be relied on."""
    return list(dict.fromkeys(finding.kind for finding in doubts(record.findings)))


def log_run(tracker: Tracker, run_id: str, record: Record, trials: Sequence[Trial], artifacts: Path) -> None:
    """Log a run's numbers and files, and its last search's trials as child runs."""
    numbers = record.summary | record.costs
    for name, estimate in plain(record.metrics).items():
        ends = {} if "." in name else {f"{name}_{end}": estimate[end] for end in ("low", "high")}
        numbers |= {name: estimate["value"]} | ends
    tags = {
        "morphotex.metric": record.main_metric,
        DATA_VERSION_TAG: record.data.version,
        "morphotex.split": record.data.split,
        _DOUBTS_TAG: " ".join(doubt_kinds(record)),
        _NOTE_TAG: record.verdict,
    }
    _log(tracker, run_id, record.params | {"seed": record.settings.recipe.seed}, numbers, tags)
    tracker.client.log_artifacts(run_id, str(artifacts))
    parent = tracker.client.get_run(run_id)
    experiment = parent.info.experiment_id
    inherited = {"mlflow.parentRunId": run_id, OWNER_TAG: parent.data.tags[OWNER_TAG]}
    for trial in trials[:_MOST_TRIAL_RUNS]:
        tags = inherited | {"state": trial.state, "cause": trial.cause or ""}
        child = tracker.client.create_run(experiment, tags=tags, run_name=f"trial {trial.number}").info.run_id
        _log(tracker, child, trial.params, {"inner_score": trial.score}, {})
        tracker.client.set_terminated(child, "FAILED" if trial.cause else "FINISHED")


def mark_reading_outputs(tracker: Tracker, run_id: str, record: Record) -> None:
    """Say that a run read files that Morphotex wrote, so that nothing writes over them."""
    tracker.client.set_tag(run_id, READS_OUTPUTS_TAG, record.data.version)


def _log(
    tracker: Tracker,
    run_id: str,
    params: Mapping[str, Any],
    numbers: Mapping[str, Any],
    tags: Mapping[str, str],
) -> None:
    now = int(time.time() * 1000)
    tracker.client.log_batch(
        run_id,
        metrics=[Metric(_key(name), value, now, 0) for name, value in numbers.items() if value is not None],
        params=[Param(_key(name), str(value)[:6000]) for name, value in params.items()],
        tags=[RunTag(name, value) for name, value in tags.items()],
    )


def _key(name: str) -> str:
    """Spell a name, which may hold a user's class, with the characters that MLflow allows."""
    return re.sub(r"[^\w .-]", lambda found: f"_{ord(found[0]):x}", name)[:250]


def _search(tracker: Tracker, view: int = ViewType.ACTIVE_ONLY) -> Iterator[Any]:
    if tracker.is_empty:
        return
    close_dead_runs(tracker)
    experiments = [found.experiment_id for found in every_page(tracker.client.search_experiments, view)]
    yield from every_page(tracker.client.search_runs, experiments, "tags.morphotex.kind != ''", view)


def registered_runs(tracker: Tracker, name: str) -> dict[int, Any]:
    """Return, by version, MLflow's entries of the runs that registered a model ``name``, deleted or not."""
    runs: dict[int, Any] = {}
    for run in reversed(list(_search(tracker, WITH_DELETED))):
        tags, number = run.data.tags, _version(run)
        if number and tags.get("morphotex.name") == name and tags["morphotex.kind"] in ("train", "tune"):
            if number in runs:  # The model was deleted, and a new one of its name began again at 1.
                runs.clear()
            runs[number] = run
    return runs


def list_runs(tracker: Tracker) -> list[dict[str, Any]]:
    """Return a summary of each run, newest first."""
    listed = []
    for run in _search(tracker):
        tags, numbers, metric = run.data.tags, run.data.metrics, run.data.tags.get("morphotex.metric")
        started = datetime.fromtimestamp(run.info.start_time / 1000, UTC)
        listed.append(
            {
                "run_id": run.info.run_id,
                "kind": tags["morphotex.kind"],
                "status": run.info.status.lower(),
                "started": started.isoformat(timespec="seconds"),
                "model": {"name": tags.get("morphotex.name"), "version": _version(run)},
                "recipe": run.info.run_name,
                "data": {"version": tags.get(DATA_VERSION_TAG), "split": tags.get("morphotex.split")},
                "metric": metric,
                "value": numbers.get(metric),
                "low": numbers.get(f"{metric}_low"),
                "high": numbers.get(f"{metric}_high"),
                "doubts": _listed_doubts(tracker, run),
            }
        )
    return listed


def _listed_doubts(tracker: Tracker, run: Any) -> list[str]:
    tags = run.data.tags
    # Format 1 had no tag for them, and reading every run's record would be slow.
    if _DOUBTS_TAG not in tags and DO_NOT_RELY in tags.get(_NOTE_TAG, ""):
        return doubt_kinds(Run(tracker, run.info.run_id).record)
    return list(tags.get(_DOUBTS_TAG, "").split())


def find_run(tracker: Tracker, reference: str) -> Run:
    """Return the finished run whose id is, or begins with, ``reference``."""
    close_dead_runs(tracker)
    exact = None if tracker.is_empty else tracker.run(reference)
    found = [exact] if exact else [run for run in _search(tracker) if run.info.run_id.startswith(reference)]
    if len(found) != 1:
        problem = f"could be {abridge(run.info.run_id for run in found)}" if found else "is not a run here"
        raise InputError(f"'{reference}' {problem}. `morphotex runs` lists them.")
    (run,) = found
    if "morphotex.metric" not in run.data.tags or run.info.status != "FINISHED":
        raise InputError(f"The run '{reference}' has no result. `morphotex runs` lists those that have.")
    return Run(tracker, run.info.run_id, _version(run))


def _version(run: Any) -> int | None:
    number = run.data.tags.get("morphotex.version", "")
    return int(number) if number.isdecimal() else None
