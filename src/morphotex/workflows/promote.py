"""Put a model in service only when the evidence supports it, and undo that."""

import getpass
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from morphotex.config.settings import FOLDS_ONLY, LOCAL
from morphotex.errors import ConfigError, InputError, MorphotexError, abridge
from morphotex.progress import Progress
from morphotex.study.gate import Check, Difference, Gate
from morphotex.study.loop import build_task
from morphotex.tracking.history import Decision, History
from morphotex.tracking.registry import Version
from morphotex.workflows import datasets, evaluate
from morphotex.workflows.loading import load_version
from morphotex.workflows.pinning import pinned
from morphotex.workflows.restoring import original_folds
from morphotex.workflows.train import cross_validate
from morphotex.workflows.verify import stored_links
from morphotex.workflows.workspace import Location, Workspace

_LONGEST_REASON = 400


def promote(
    name: str,
    version: int | None = None,
    *overrides: str,
    test: Location | None = None,
    data: Location | None = None,
    force: bool = False,
    reason: str | None = None,
    dry_run: bool = False,
    workspace: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Decision:
    """Make a version, by default the newest, the champion if it passes the gate. A refusal is not an error.

    Parameters
    ----------
    overrides
        Such as ``"promotion.confidence=0.95"``.
    test
        Labelled data, read with ``options``, on which to compare both saved models.
    data
        Where the challenger's training data has moved, in case the champion must be trained on it.
    force
        Override the evidence, giving a ``reason``. A model that does not load is never promoted.
    dry_run
        Say what would happen, and record nothing.
    """
    if force != bool(reason and reason.strip()) or len(reason or "") > _LONGEST_REASON:
        raise ConfigError(
            f"--force and --reason TEXT go together; the text may have {_LONGEST_REASON} characters."
        )
    if options and test is None:
        raise ConfigError(
            f"--{min(options).replace('_', '-')} says how to read the test data. Add --test PATH."
        )
    place = Workspace(workspace)
    challenger, history = place.registry.version(name, version), place.registry.history(name)
    trial = _Trial(place, challenger, overrides, test, options, data, progress)
    broken = _broken(place, challenger)
    checks: dict[int | None, list[Check]] = {}
    while True:
        champion = history.champion
        if champion not in checks:
            checks[champion] = [broken] if broken else trial.checks(champion, forced=force)
        decision = _decide(
            "promote", challenger.number, history, checks[champion], None if broken else reason
        )
        if dry_run:
            outcome = "would be promoted" if decision.promoted else "would be refused"
            return decision.but(
                promoted=False, champion=champion, reason=f"Dry run: it {outcome}. {decision.reason}"
            )
        # If someone else decided first, the challenger must face whoever is champion now.
        if history.append(decision):
            return decision


def rollback(name: str, *, reason: str | None = None, workspace: Location | None = None) -> Decision:
    """Restore the champion before the present one. Repeating it goes further back."""
    place = Workspace(workspace)
    history = place.registry.history(name)
    champion = history.champion
    if not (earlier := history.predecessors()):
        raise InputError(
            f"'{name}' has no earlier champion to restore. `morphotex models {name}` shows its history."
        )
    version = place.registry.version(name, earlier[-1])
    restored = Check(
        "earlier_champion", True, f"It was the champion before. {(reason or '')[:_LONGEST_REASON]}".strip()
    )
    check = _broken(place, version) or restored
    while history.champion == champion:
        if history.append(decision := _decide("rollback", version.number, history, [check], None)):
            return decision
    raise InputError(
        f"The champion of '{name}' has just changed to version {history.champion}. Look again first."
    )


def _broken(workspace: Workspace, version: Version) -> Check | None:
    last = stored_links(workspace, version)[-1]
    return None if last.intact else Check("loads", False, last.message)


def _decide(
    action: Literal["promote", "rollback"],
    version: int,
    history: History,
    checks: Sequence[Check],
    forced: str | None,
) -> Decision:
    failed = [check for check in checks if not check.passed]
    promoted = (not failed or bool(forced)) and version != history.champion
    reason = " ".join(check.reason for check in failed or checks[-1:])
    user = "unknown"
    with suppress(KeyError, OSError):  # A container's user may have no name.
        user = getpass.getuser()
    return Decision(
        action=action,
        version=version,
        passed=promoted,
        promoted=promoted,
        previous=history.champion,
        champion=version if promoted else history.champion,
        reason=f"Forced: {forced.rstrip('.')}. {reason}" if promoted and forced else reason,
        forced=forced,
        checks=[asdict(check) for check in checks],
        time=datetime.now(UTC).isoformat(timespec="microseconds"),
        user=user,
    )


@dataclass(frozen=True)
class _Trial:
    """Gathers the evidence on one challenger."""

    workspace: Workspace
    challenger: Version
    overrides: Sequence[str]
    test: Location | None
    options: Mapping[str, Any]
    moved_to: Location | None
    progress: Progress | None

    def checks(self, champion: int | None, *, forced: bool) -> list[Check]:
        if champion == self.challenger.number:
            return [Check("better", False, "It is already the champion.")]
        record = self.challenger.run.record
        settings = datasets.settings_for(self.workspace, self.test, self.overrides)[0]
        if idle := set(settings.stated) - {"promotion", "data", "compute"}:
            raise ConfigError(f"`promote` cannot change '{min(idle)}'. Remove that override, or train again.")
        inherited = "promotion" in record.settings.stated and "promotion" not in settings.stated
        gate: Gate = self.workspace.catalog.build(
            "promotion", (record.settings if inherited else settings).promotion
        )
        shortcuts = [finding["message"] for finding in record.findings if finding["kind"] == "shortcut"]
        checks = [gate.no_shortcut(shortcuts), gate.above_chance(record.score)]
        rival = None if champion is None else self.workspace.registry.version(self.challenger.name, champion)
        if self.test is None:
            checks += gate.floors_met({name: record.estimate(name) for name in record.metrics})
            if rival is None or not all(check.passed for check in checks):
                return checks  # Comparing may mean training again, and could not change the outcome.
        try:
            return checks + (self._on_test_data(gate, rival) if self.test else [self._on_folds(gate, rival)])
        except MorphotexError as error:
            if not forced or self.test:
                raise
            return [*checks, Check("better", False, f"It could not be compared with the champion. {error}")]

    def _on_test_data(self, gate: Gate, rival: Version | None) -> list[Check]:
        saved = [load_version(self.workspace, version) for version in (self.challenger, rival) if version]
        models = [each.model for each in saved]
        if unlike := self._unlike(rival):
            return [unlike]
        settings = evaluate.settings_for_test(self.workspace, models[0], self.test, self.overrides)
        with evaluate.held_out_data(
            self.workspace, saved[0], settings, self.test, self.options, self.progress
        ) as store:
            for each in saved:
                evaluate.refuse_overlap(each, store)
            if (wanted := set(models[-1].head.classes())) and wanted != set(store.dataset.classes):
                whose = "champion's" if rival else "model's"
                raise InputError(
                    f"The test data must hold the {whose} classes, and no others:"
                    f" {abridge(sorted(wanted), 20)}."
                )
            own, *others = evaluate.score_models(models, store)
        task = build_task(own.recipe, self.workspace.catalog)
        if not others:
            return [*gate.floors_met(own.metrics), gate.above_chance(own.score, "Its score on the test data")]
        return [
            *gate.floors_met(own.metrics),
            gate.better(Difference.between(task, own.outcomes, others[0].outcomes)),
        ]

    def _on_folds(self, gate: Gate, rival: Version | None) -> Check:
        assert rival is not None
        own, other = self.challenger.run.record, rival.run.record
        if unlike := self._unlike(rival):
            return unlike
        recipe = other.settings.recipe.but(seed=own.settings.recipe.seed)
        if own.shares_folds_with(other):
            outcomes = rival.run.outcomes
        elif recipe == own.settings.recipe and not own.shares_data_with(other):
            return gate.holds_up(own.score, other.score)
        else:
            settings = own.settings.but(recipe=recipe, compute=LOCAL, evaluation=FOLDS_ONLY)
            folds = original_folds(
                self.workspace, self.challenger.run, settings, self.progress, self.moved_to
            )
            with folds as (store, fold_of):
                with_finder, _ = pinned(self.workspace, store, recipe)
                outcomes = cross_validate(with_finder, settings, fold_of).outcomes
        task = build_task(own.settings.recipe, self.workspace.catalog)
        return gate.better(Difference.between(task, self.challenger.run.outcomes, outcomes))

    def _unlike(self, rival: Version | None) -> Check | None:
        own, other = self.challenger.run.record, rival.run.record if rival else self.challenger.run.record
        if own.main_metric != other.main_metric or own.reads_table != other.reads_table:
            return Check(
                "better", False, "It does another job than the champion, so they cannot be compared."
            )
        if own.settings.recipe.task.name == "classify" and (
            lost := other.data["classes"].keys() - own.data["classes"]
        ):
            return Check("better", False, f"It does not know the champion's class {abridge(sorted(lost))}.")
        return None
