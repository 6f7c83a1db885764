"""Rank runs, and give their differences sample by sample wherever they share folds."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from morphotex.errors import InputError
from morphotex.study.difference import Difference
from morphotex.study.result import Exhibit, Plot
from morphotex.study.task import build_task
from morphotex.tracking.runs import Run, doubt_kinds, list_runs
from morphotex.workflows.listing import run_named
from morphotex.workflows.workspace import Location, Workspace
from morphotex.writing import plain

MOST_RUNS = 50


@dataclass(frozen=True)
class Comparison:
    """A leaderboard. A row's ``difference`` is its main metric minus that of the run in ``against``."""

    rows: list[dict[str, Any]]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "paired": len({(row["data"]["version"], row["data"]["split"]) for row in self.rows}) == 1,
            "runs": self.rows,
            "notes": self.notes,
        }

    def exhibit(self) -> Exhibit:
        scores = [
            {"run": f"{row['label']}  {row['recipe']}{' (do not rely)' if row['doubts'] else ''}"}
            | row["score"]
            for row in self.rows
        ]
        metric = " or ".join(dict.fromkeys(row["metric"] for row in self.rows))
        table = pd.DataFrame(scores).rename(columns={"value": metric})
        return Exhibit(
            "comparison", "Runs compared", table, plot=Plot("run", metric, "low", "high", kind="bars")
        )


def compare(*runs: str, workspace: Location | None = None) -> Comparison:
    """Compare the given runs or model versions; by default the newest `MOST_RUNS` that trained one."""
    place = Workspace(workspace)
    trained = [
        run
        for run in list_runs(place.tracker)
        if run["status"] == "finished" and run["kind"] in ("train", "tune")
    ]
    found = [run_named(place, reference) for reference in runs] or [
        Run(place.tracker, run["run_id"], run["model"]["version"]) for run in trained[:MOST_RUNS]
    ]
    if not found:
        raise InputError("There are no runs to compare here. Make some with `morphotex train`.")
    by_folds: dict[tuple[str, ...], list[Run]] = {}
    for run in {run.run_id: run for run in found}.values():
        by_folds.setdefault(
            (run.record.main_metric, run.record.data.version, run.record.data.split), []
        ).append(run)
    tried = Counter(run["data"]["version"] for run in trained)
    differing = _differing(found)
    rows = []
    for alike in by_folds.values():
        ranked = sorted(alike, key=_rank)
        paired = len(by_folds) == 1 or len(alike) > 1
        rows += [
            _row(place, run, ranked[0], differing)
            | {"paired": paired, "tried": tried[run.record.data.version]}
            for run in ranked
        ]
    notes = _notes(rows, len(by_folds))
    if not runs and len(trained) > MOST_RUNS:
        notes.append(
            f"These are the newest {MOST_RUNS} of {len(trained)} runs; name the others to compare them."
        )
    return Comparison(rows, notes)


def _rank(run: Run) -> tuple[bool, float]:
    """A score that cannot be relied on comes last, however high."""
    return bool(doubt_kinds(run.record)), -run.record.score.sign * run.record.score.value


def _settings(run: Run) -> dict[str, Any]:
    return run.record.params | {"seed": run.record.settings.recipe.seed}


def _differing(runs: list[Run]) -> set[str]:
    values: dict[str, set[str]] = {}
    for run in runs:
        for key, value in _settings(run).items():
            values.setdefault(key, set()).add(repr(value))
    return {key for key, seen in values.items() if len(seen) > 1}


def _row(workspace: Workspace, run: Run, leader: Run, differing: set[str]) -> dict[str, Any]:
    record, difference = run.record, None
    if run is not leader:
        gap = Difference.between(
            build_task(record.settings.recipe, workspace.catalog), run.outcomes, leader.outcomes
        )
        difference = dict(zip(("value", "low", "high"), (gap.value, *gap.bounds(0.025)), strict=True))
    return {
        "run_id": run.run_id,
        "label": f"{record.name}/{run.version}",
        "model": {"name": record.name, "version": run.version},
        "recipe": record.settings.title,
        "data": vars(record.data),
        "metric": record.main_metric,
        "score": plain(record.score),
        "doubts": doubt_kinds(record),
        "against": leader.run_id if difference else None,
        "difference": difference,
        "costs": record.costs,
        "settings": {key: value for key, value in _settings(run).items() if key in differing},
    }


def _notes(rows: list[dict[str, Any]], splits: int) -> list[str]:
    notes = []
    if splits > 1:
        notes.append(
            f"These runs used {splits} different data versions or splits. Across those they are "
            "unpaired, and their scores do not rank them. "
            "Each difference is from the best run on the same folds."
        )
    for version, tried in {row["data"]["version"]: row["tried"] for row in rows}.items():
        if tried > 1:
            notes.append(
                f"{tried} runs have been tried on data version {version[:8]}. The best of many is partly "
                "luck: confirm it with `promote --test`, or let `tune` choose inside the folds."
            )
    return notes
