"""A model's promotion history: an append-only log from which its champion follows.

MLflow's aliases are blind overwrites with no past. A run's parameters, though, can be written only once, and
the database enforces that. So each model has a ledger run whose parameter ``decision.N`` is its Nth decision.
Of two writers of the same N exactly one succeeds, even from different machines, and that one write is the
promotion. The alias follows; if a crash comes between the two, the next reader moves it.
"""

from functools import partial
from typing import Any, Literal

from morphotex.config.recipe import PlainData
from morphotex.tracking.failures import RefusalError
from morphotex.tracking.tracker import WITH_DELETED, Tracker, every_page, if_present, is_deleted

CHAMPION = "champion"
LEDGER_TAG = "morphotex.history"
_LONGEST_ENTRY = 6000
_EXPERIMENT = "Morphotex promotion history"


class Decision(PlainData):
    """One entry. ``previous`` is the champion before it, and ``champion`` the one after."""

    format: int = 1
    action: Literal["promote", "rollback"]
    version: int
    #: Whether the gate said yes; in a dry run it can while nothing is promoted.
    passed: bool
    promoted: bool
    previous: int | None
    champion: int | None
    reason: str
    forced: str | None = None
    checks: list[dict[str, Any]] = []
    time: str
    user: str


def new_ledger(tracker: Tracker, name: str) -> str:
    """Return the id of an empty ledger run."""
    if (found := tracker.client.get_experiment_by_name(_EXPERIMENT)) and found.lifecycle_stage != "active":
        tracker.client.restore_experiment(found.experiment_id)
    run_id = tracker.client.create_run(tracker.experiment(_EXPERIMENT), run_name=name).info.run_id
    tracker.client.set_terminated(run_id)
    return str(run_id)


def find_ledger(tracker: Tracker, name: str) -> str | None:
    """Return the newest ledger that a model of this name has had, deleted or not."""
    found = tracker.client.get_experiment_by_name(_EXPERIMENT)
    runs = every_page(tracker.client.search_runs, [found.experiment_id], "", WITH_DELETED) if found else ()
    return next((run.info.run_id for run in runs if run.info.run_name == name), None)


class History:
    """The decisions about one registered model, and its champion, as they stood when last read.

    Attributes
    ----------
    champion : int or None
        The version that has the alias. If the alias was deleted, the ``recorded_champion`` of the log.
    is_lost : bool
        Whether ``mlflow gc`` has removed the ledger. The next decision starts a new one.
    """

    def __init__(self, tracker: Tracker, name: str, ledger: str) -> None:
        self.tracker, self.client, self.name, self.ledger = tracker, tracker.client, name, ledger
        self.read()

    def read(self) -> None:
        """Read the log, first finishing a decision whose alias was not yet moved."""
        moved = None
        while True:
            run = self.tracker.run(self.ledger)
            self.is_lost, entries = run is None, run.data.params if run else {}
            count = sum(key.startswith("decision.") for key in entries)
            self.decisions = [Decision.model_validate_json(entries[f"decision.{n}"]) for n in range(count)]
            last = max((n for n, decision in enumerate(self.decisions) if decision.promoted), default=None)
            self.recorded_champion = None if last is None else self.decisions[last].champion
            # Having moved the alias, look again: a later decision may have been applied just before.
            if last == moved or (moved is None and f"applied.{last}" in entries):
                break
            if self.tracker.is_read_only:
                self.champion = self.recorded_champion
                return
            version = str(self.recorded_champion)
            if_present(partial(self.client.set_registered_model_alias, self.name, CHAMPION, version))
            self._write(f"applied.{last}", "true")
            moved = last
        alias = self.client.get_registered_model(self.name).aliases.get(CHAMPION)
        self.champion = self.recorded_champion if alias is None else int(alias)

    def append(self, decision: Decision) -> bool:
        """Add a decision, unless another was added since the last reading; either way, read again."""
        if self.is_lost:
            self._start_again()
        written = self._write(f"decision.{len(self.decisions)}", _fitted(decision))
        self.read()
        return written

    def predecessors(self) -> list[int]:
        """Return the champions that rollbacks would restore, the next one last."""
        stack: list[int] = []
        for decision in self.decisions:
            if decision.promoted and decision.action == "rollback":
                while stack and stack.pop() != decision.version:  # It passed over those that were deleted.
                    pass
            elif decision.promoted and decision.previous is not None:
                stack.append(decision.previous)
        return stack

    def _start_again(self) -> None:
        with self.tracker.lock():
            if (ledger := self.client.get_registered_model(self.name).tags[LEDGER_TAG]) == self.ledger:
                ledger = new_ledger(self.tracker, self.name)
                self.client.set_registered_model_tag(self.name, LEDGER_TAG, ledger)
        self.ledger = ledger

    def _write(self, key: str, value: str) -> bool:
        if is_deleted(run := self.client.get_run(self.ledger)):
            self.tracker.undelete(run)
        try:
            self.client.log_param(self.ledger, key, value)
        except RefusalError:
            if key not in self.client.get_run(self.ledger).data.params:
                raise
            return False
        return True


def _fitted(decision: Decision) -> str:
    """Return JSON that MLflow will not cut short, which would leave the history unreadable for good."""
    checks = sorted(decision.checks, key=lambda check: check["passed"])
    while len(text := decision.model_dump_json()) > _LONGEST_ENTRY:
        checks = checks[:-1]
        decision = decision.replace(checks=checks, reason=decision.reason[: 1500 if checks else 500])
    return text
