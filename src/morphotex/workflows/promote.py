"""Put a model in service only when the evidence supports it, and undo that."""

import getpass
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Literal

from morphotex.errors import ConfigError, InputError, MorphotexError, VerificationError, abridge
from morphotex.progress import Progress
from morphotex.study.gate import Check
from morphotex.tracking.history import Decision, History
from morphotex.tracking.recovery import keep_champion
from morphotex.tracking.registry import Registry, Version
from morphotex.workflows._evidence import Evidence
from morphotex.workflows.verify import stored_links
from morphotex.workflows.workspace import Location, Workspace

_LONGEST_REASON = 400
_log = logging.getLogger(__name__)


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
        Where the challenger's training data has moved, in case the champion must answer for it.
    force
        Override the evidence, giving a ``reason``. A model that is not the one scored is never promoted.
    dry_run
        Say what would happen, and move no champion. Only a comparison on ``test`` is recorded, as a try.
    """
    if force != bool(reason and reason.strip()) or len(reason or "") > _LONGEST_REASON:
        raise ConfigError(
            f"--force and --reason TEXT go together; the text may have {_LONGEST_REASON} characters."
        )
    if (options := {name: value for name, value in options.items() if value is not None}) and test is None:
        raise ConfigError(
            f"--{min(options).replace('_', '-')} says how to read the test data. Add --test PATH."
        )
    place = Workspace(workspace)
    if not dry_run:
        place.tracker.require_writable()
    challenger, history = place.registry.version(name, version), place.registry.history(name)
    evidence = Evidence(place, challenger, overrides, test, options, data, progress)
    broken = _broken(place, challenger)
    checks: dict[int | None, list[Check]] = {}
    while True:
        champion = history.champion
        if champion not in checks:
            checks[champion] = [broken] if broken else _judged(place, evidence, champion, force)
        decision = decide("promote", challenger.number, history, checks[champion], None if broken else reason)
        if dry_run:
            outcome = "would be promoted" if decision.promoted else "would be refused"
            decision = decision.replace(
                promoted=False, champion=champion, reason=f"Dry run: it {outcome}. {decision.reason}"
            )
            # A look at test data is a try, whether or not it is acted on.
            if place.tracker.is_read_only or not any(check.test for check in checks[champion]):
                return decision
        # If someone else decided first, the challenger must face whoever is champion now.
        if record(place.registry, history, decision):
            return decision


def rollback(name: str, *, reason: str | None = None, workspace: Location | None = None) -> Decision:
    """Restore the champion before the present one. Repeating it goes further back."""
    place = Workspace(workspace)
    place.tracker.require_writable()
    history = place.registry.history(name)
    champion = history.champion
    version, deleted = _earlier_champion(place.registry, history)
    passed_over = f", and those since were deleted in MLflow ({abridge(deleted)})" if deleted else ""
    why = f"It was the champion before{passed_over}. {(reason or '')[:_LONGEST_REASON]}"
    check = _broken(place, version) or Check("earlier_champion", True, why.strip())
    while history.champion == champion:
        if record(
            place.registry, history, decision := decide("rollback", version.number, history, [check], None)
        ):
            return decision
    raise InputError(
        f"The champion of '{name}' has just changed to version {history.champion}. Look again first."
    )


def record(registry: Registry, history: History, decision: Decision) -> bool:
    """Add a decision to the history, unless another came first."""
    if (written := history.append(decision)) and decision.promoted:
        try:
            keep_champion(registry, history.name)
        except MorphotexError as error:  # The promotion stands.
            _log.warning("No spare copy of the champion was kept. %s", error)
    return written


def _earlier_champion(registry: Registry, history: History) -> tuple[Version, list[int]]:
    """Return the last earlier champion that is still there, and the later ones that are not."""
    name, deleted = history.name, list[int]()
    for number in reversed(history.predecessors()):
        if (version := registry.find(name, number)) and registry.tracker.run(version.run.run_id):
            return version, deleted
        deleted.append(number)
    by_name = (
        "Put a version in service by its number, with `morphotex promote NAME VERSION --force --reason TEXT`."
    )
    if history.is_lost:
        raise InputError(f"The promotion history of '{name}' was removed by `mlflow gc`. {by_name}")
    if deleted:
        version = registry.find(name, deleted[0])
        cause = version.deletion() if version else registry.why_not(name, deleted[0])
        raise InputError(f"The champion before was version {deleted[0]}. {cause} {by_name}")
    raise InputError(
        f"'{name}' has no earlier champion to restore. `morphotex models {name}` shows its history."
    )


def _judged(workspace: Workspace, evidence: Evidence, champion: int | None, forced: bool) -> list[Check]:
    """A champion that is lost cannot be beaten, so only force replaces it."""
    try:
        if champion is not None:
            _ = workspace.registry.version(evidence.challenger.name, champion).run.record
    except (InputError, VerificationError) as error:
        reason = f"It cannot be compared with the champion, so only --force promotes it. {error}"
        return [*evidence.checks(None, forced=forced), Check("better", False, reason)]
    return evidence.checks(champion, forced=forced)


def _broken(workspace: Workspace, version: Version) -> Check | None:
    last = stored_links(workspace, version)[-1]
    return None if last.intact else Check("loads", False, last.message)


def decide(
    action: Literal["promote", "rollback"],
    version: int,
    history: History,
    checks: Sequence[Check],
    forced: str | None,
) -> Decision:
    """Return the entry for the history that follows from the checks."""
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
