"""Put a model in service only when the evidence supports it, and undo that."""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Literal

from morphotex.errors import ConfigError, InputError
from morphotex.progress import Progress
from morphotex.study.gate import Check
from morphotex.tracking.history import Decision, History
from morphotex.tracking.registry import Version
from morphotex.workflows._evidence import Evidence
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
        Where the challenger's training data has moved, in case the champion must answer for it.
    force
        Override the evidence, giving a ``reason``. A model that is not the one scored is never promoted.
    dry_run
        Say what would happen, and record nothing.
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
    challenger, history = place.registry.version(name, version), place.registry.history(name)
    evidence = Evidence(place, challenger, overrides, test, options, data, progress)
    broken = _broken(place, challenger)
    checks: dict[int | None, list[Check]] = {}
    while True:
        champion = history.champion
        if champion not in checks:
            checks[champion] = [broken] if broken else evidence.checks(champion, forced=force)
        decision = _decide(
            "promote", challenger.number, history, checks[champion], None if broken else reason
        )
        if dry_run:
            outcome = "would be promoted" if decision.promoted else "would be refused"
            return decision.replace(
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
