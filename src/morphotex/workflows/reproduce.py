"""Repeat a run from its recorded recipe, data version and folds."""

from dataclasses import dataclass
from typing import Any

from morphotex.config.settings import LOCAL
from morphotex.errors import InputError
from morphotex.progress import Progress
from morphotex.study.stale import same_outcomes
from morphotex.tracking.runs import Run
from morphotex.workflows._pinning import pinned
from morphotex.workflows._prepare import running
from morphotex.workflows._restoring import original_folds
from morphotex.workflows.listing import run_named
from morphotex.workflows.train import Prepared, logged_study
from morphotex.workflows.workspace import Location, Workspace


@dataclass(frozen=True)
class Reproduction:
    """A run, its repetition, and whether their out-of-fold predictions are the same."""

    original: Run
    run: Run
    same: bool

    def changed_packages(self) -> dict[str, str]:
        then, now = self.original.record.environment, self.run.record.environment
        return {
            name: f"{then[name]} then, {now[name]} now"
            for name in then
            if now.get(name, then[name]) != then[name]
        }

    def to_dict(self) -> dict[str, Any]:
        outcome = {
            "reproduced": self.same,
            "original": self.original.run_id,
            "changed": self.changed_packages(),
        }
        return self.run.to_dict() | outcome


def reproduce(
    run: str,
    *,
    data: Location | None = None,
    workspace: Location | None = None,
    progress: Progress | None = None,
) -> Reproduction:
    """Repeat a run as a new one, which registers nothing. ``data`` says where its files have moved."""
    place = Workspace(workspace)
    original = run_named(place, run)
    record = original.record
    if record.kind == "evaluate":
        raise InputError(f"The run '{run}' only tested a saved model. Repeat it with `morphotex evaluate`.")
    settings = record.settings.replace(compute=LOCAL)
    with (
        running(place, settings, progress) as extractor,
        original_folds(place, extractor, original, data) as (dataset, fold_of),
    ):
        pinned(place, extractor, dataset, settings.recipe)
        prepared = Prepared(dataset, settings, fold_of)
        again = logged_study(
            place, extractor, prepared, name=record.name, kind="reproduce", of=original.version
        )
    return Reproduction(original, again, same_outcomes(original.outcomes, again.outcomes))
