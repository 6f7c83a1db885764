"""Rank runs, and give their differences sample by sample wherever they answered the same samples."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from morphotex.errors import InputError
from morphotex.study.difference import Difference
from morphotex.study.result import Exhibit, Plot
from morphotex.study.same_samples import Match
from morphotex.tracking.runs import Run, doubt_kinds, list_runs
from morphotex.workflows._entrants import Entrant, entrants
from morphotex.workflows.listing import run_named
from morphotex.workflows.workspace import Location, Workspace
from morphotex.writing import plain

if TYPE_CHECKING:
    from morphotex.plotting import Drawing

MOST_RUNS = 50
_MOST_REASONS = 5


@dataclass(frozen=True)
class Comparison:
    """A leaderboard. A row's ``difference`` is its metric minus that of the run in ``against``."""

    rows: list[dict[str, Any]]
    notes: list[str]
    files: list[Path] = field(default_factory=list)

    @property
    def metric(self) -> str:
        return " or ".join(dict.fromkeys(row["metric"] for row in self.rows))

    def to_dict(self) -> dict[str, Any]:
        return {
            "paired": sum(row["against"] is None for row in self.rows) == 1,
            "runs": self.rows,
            "notes": self.notes,
            "files": plain(self.files),
        }

    def table(self) -> pd.DataFrame:
        """Return a row for each run: its score, and its paired difference from the best."""
        names, rows = {row["run_id"]: row["name"] for row in self.rows}, []
        for row in self.rows:
            gap = row["difference"] or dict.fromkeys(("value", "low", "high", "p"))
            rows.append(
                {"run": row["name"], "run_id": row["run_id"], "metric": row["metric"]}
                | {key: row["score"][key] for key in ("value", "low", "high", "n", "chance")}
                | {"against": names.get(row["against"]), "shared": row["shared"], "difference": gap["value"]}
                | {"difference_low": gap["low"], "difference_high": gap["high"], "p": gap["p"]}
            )
        return pd.DataFrame(rows).astype({"shared": "Int64"})

    def drawing(self) -> "Drawing":
        """Return the plot of the scores."""
        from morphotex.report.exhibit_plots import exhibit_plot

        table, plot = self.table(), Plot("run", self.metric, "low", "high", kind="bars")
        scores = Exhibit("scores", "Runs compared", table.rename(columns={"value": self.metric}), plot=plot)
        return replace(exhibit_plot(scores), table=table)


def compare(
    *runs: str,
    metric: str | None = None,
    out: Location | None = None,
    positive: str | None = None,
    by_name: bool = False,
    workspace: Location | None = None,
) -> Comparison:
    """Compare the given runs or model versions; by default the newest `MOST_RUNS` that trained one.

    Parameters
    ----------
    metric
        Such as ``"auc"`` or ``"sensitivity.malignant"``; by default each run's main one.
    out
        A folder for the figures, each as SVG and CSV.
    positive
        The class of the curves and of ``"sensitivity"``; by default that which the runs were trained with.
    by_name
        Pair samples that have the same name, even if their content differs.
    """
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
    found = list({run.run_id: run for run in found}.values())
    entered = entrants(found, place.catalog, metric, positive, every=bool(runs))
    boards, notes = _boards(entered, by_name)
    tried = Counter(run["data"]["version"] for run in trained)
    rows = [
        _row(entrant, board[0][0], match)
        | {"paired": len(boards) == 1 or len(board) > 1, "tried": tried[entrant.record.data.version]}
        for board in boards
        for entrant, match in board
    ]
    notes += _luck_notes(rows)
    if len(entered) < len(found):
        notes.append(f"Left out {len(found) - len(entered)} of {len(found)} runs, which have no {metric}.")
    if not runs and len(trained) > MOST_RUNS:
        notes.append(
            f"These are the newest {MOST_RUNS} of {len(trained)} runs; name the others to compare them."
        )
    comparison = Comparison(rows, notes)
    if out is None:
        return comparison
    from morphotex.workflows._figures import write_figures

    # In the order given, so that a run keeps its colour whatever the metric.
    files, said = write_figures(place, Path(out), entered, comparison.drawing())
    return Comparison(rows, notes + said, files)


def _boards(entered: list[Entrant], by_name: bool) -> tuple[list[list[tuple[Entrant, Match]]], list[str]]:
    """Put each run under the best that it can be paired with, and say what is not plain about that."""
    boards: list[list[tuple[Entrant, Match]]] = []
    notes, reasons = list[str](), list[str]()
    for entrant in sorted(entered, key=_rank):
        refusals = []
        for board in boards:
            leader = board[0][0]
            if match := entrant.match(leader, by_name=by_name):
                board.append((entrant, match))
                notes += filter(None, [_pairing_note(entrant, leader, match)])
                break
            refusals.append(f"{entrant.label} and {leader.label} are unpaired. {match.note}")
        else:
            boards.append([(entrant, Match())])
            reasons += refusals
    if reasons:
        reasons[_MOST_REASONS:] = ["Unpaired runs' scores do not rank them."]
    boards.sort(key=lambda board: min(entered.index(entrant) for entrant, _ in board))
    return boards, notes + reasons


def _rank(entrant: Entrant) -> tuple[bool, float]:
    """A score that cannot be relied on comes last, however high."""
    score = entrant.score
    return bool(doubt_kinds(entrant.record)), np.nan_to_num(-score.sign * score.value, nan=np.inf)


def _pairing_note(entrant: Entrant, leader: Entrant, match: Match) -> str | None:
    sizes = len(entrant.run.outcomes), len(leader.run.outcomes)
    pair = f"{entrant.label} and {leader.label} are paired on"
    if len(match) == max(sizes):
        return f"{pair} all {len(match)} samples. {match.note}" if match.note else None
    return (
        f"{pair} {len(match)} shared samples, of {sizes[0]} and {sizes[1]}. The difference is on those; "
        f"each score and curve is on its run's own. {match.note}"
    ).strip()


def _row(entrant: Entrant, leader: Entrant, match: Match) -> dict[str, Any]:
    record, difference = entrant.record, None
    if match:
        own, other = match.aligned(entrant.run.outcomes, leader.run.outcomes)
        difference = Difference.of(
            entrant.task.scores(own), leader.task.scores(other), entrant.metric
        ).summary()
    return {
        "run_id": entrant.run.run_id,
        "label": entrant.label,
        "name": entrant.name,
        "model": {"name": record.name, "version": entrant.run.version},
        "recipe": record.settings.title,
        "data": vars(record.data),
        "metric": entrant.metric,
        "score": plain(entrant.score),
        "doubts": doubt_kinds(record),
        "against": leader.run.run_id if match else None,
        "difference": plain(difference),
        "shared": len(match) or None,
        "costs": record.costs,
        "settings": entrant.settings,
        "differs": entrant.differs,
    }


def _luck_notes(rows: list[dict[str, Any]]) -> list[str]:
    return [
        f"{tried} runs have been tried on data version {version[:8]}. The best of many is partly "
        "luck: confirm it with `promote --test`, or let `tune` choose inside the folds."
        for version, tried in {row["data"]["version"]: row["tried"] for row in rows}.items()
        if tried > 1
    ]
